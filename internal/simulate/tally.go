package simulate

import (
	"math"

	"github.com/allot/allot/events"
)

// slowdownFloor is the least run time, in milliseconds, that a slowdown is divided by. It keeps very short jobs from dominating the mean.
const slowdownFloor = 10_000

// tally accumulates the figures of a set of jobs.
type tally struct {
	jobs, dropped, stillWaiting, preemptions, overruns int
	// waits has every job that waited for room, whether or not it started.
	waits waits
	// real and simulated have those of them whose real wait is known.
	real, simulated waits
	// slowdowns is a sum of whole millionths, so that it does not depend on the order of addition.
	slowdowns float64
	used      gauges
	// lost is the use of each resource by allocations that were then preempted, in the units of a gauge's area.
	lost map[string]float64
}

func newTally() *tally { return &tally{used: gauges{}, lost: map[string]float64{}} }

// tallies has a tally for each key that has been asked for.
type tallies[K comparable] map[K]*tally

func (t tallies[K]) of(key K) *tally {
	if t[key] == nil {
		t[key] = newTally()
	}
	return t[key]
}

// waits sums up some waits, in milliseconds.
type waits struct {
	count        int
	sum, longest events.Time
}

func (w *waits) add(wait events.Time) {
	w.count, w.sum, w.longest = w.count+1, w.sum+wait, max(w.longest, wait)
}

func (w *waits) mean() float64 { return ratio(seconds(w.sum), float64(w.count)) }

// add counts a job.
func (t *tally) add(f *fate) {
	if f.started {
		t.jobs++
	} else {
		t.dropped++
	}
	if f.started && f.stillWaits {
		t.stillWaiting++
	}
	if !f.counts {
		return
	}
	t.waits.add(f.wait)
	t.slowdowns += math.Round(f.slowdown * 1e6)
	if f.real != nil {
		t.real.add(*f.real)
		t.simulated.add(f.wait)
	}
}
