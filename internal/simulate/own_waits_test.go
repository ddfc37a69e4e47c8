package simulate

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal/logfile"
	"github.com/allot/allot/internal/simulate/trace"
	"github.com/allot/allot/snapshot"
	"github.com/allot/allot/test/workload"
)

var (
	firstSeed = flag.Uint64("first-seed", 0, "the first seed of the random logs")
	seeds     = flag.Uint64("seeds", 40, "how many random logs to simulate")
)

// witness decides a log, and times each request's wait from the allocator's state, with no code of the simulation's.
type witness struct {
	cluster *allocator.Allocator
	log     []events.Message
	// times has the log's own time at each input.
	times   []events.Time
	waits   map[events.RequestID]events.Time
	ends    map[events.RequestID]events.Outcome
	waiting []events.RequestID
	facts   map[events.Kind]int
}

func newWitness(facts map[events.Kind]int) *witness {
	return &witness{cluster: allocator.New(), waits: map[events.RequestID]events.Time{}, ends: map[events.RequestID]events.Outcome{}, facts: facts}
}

func (w *witness) step(in events.Input) []events.Decision {
	before := w.cluster.Position().Time
	decisions := w.cluster.Step(in)
	now := w.cluster.Position().Time
	for _, id := range w.waiting {
		w.waits[id] += now - before
	}
	for _, d := range decisions {
		w.facts[d.Fact.Kind()]++
		switch f := d.Fact.(type) {
		case *events.Accepted:
			w.waits[f.Request] = 0
			delete(w.ends, f.Request)
		case *events.Finished:
			w.ends[f.Request] = f.Outcome
		}
	}
	w.times, w.waiting = append(w.times, now), nil
	image, running := w.cluster.Image(), map[events.RequestID]int{}
	for _, a := range image.Allocations {
		running[a.Request]++
	}
	for _, r := range image.Requests {
		a, n := &r.Accepted, running[r.Accepted.Request]
		if !a.Blocked && !r.Progress.Cancelling && n+int(r.Progress.Ended) < a.Count && (n == 0 || !a.Gang) && (a.MaxRunning == 0 || n < a.MaxRunning) {
			w.waiting = append(w.waiting, a.Request)
		}
	}
	return decisions
}

// read reads the log as a file, from a checkpoint after some of its inputs.
func (w *witness) read(t *testing.T, trimmed int, period trace.Period) *trace.Trace {
	var file bytes.Buffer
	if trimmed > 0 {
		cluster := allocator.New()
		for _, m := range w.log[:trimmed] {
			cluster.Step(m.Decode())
		}
		c := &snapshot.Checkpoint{Image: cluster.Image()}
		c.Position.Input, c.Position.N = cluster.Position().Seq, cluster.Position().N
		check(t, logfile.WriteOpening(&file, c))
	}
	for _, m := range w.log[trimmed:] {
		check(t, logfile.Write(&file, m))
	}
	read, err := trace.Read("-", &file, nil, period)
	check(t, err)
	return read
}

// checkWaits simulates the log from a moment to its end, and compares every request.
func (w *witness) checkWaits(t *testing.T, name string, from events.Time) {
	t.Helper()
	read := w.read(t, 0, trace.Period{From: from, To: w.times[len(w.times)-1]})
	for _, r := range play(t, read, Options{Requests: slices.Sorted(maps.Keys(w.waits))}).Requests {
		real, outcome := seconds(w.waits[r.Request]), w.ends[r.Request]
		if r.RealOutcome == trace.Rejected { // its id was forgotten, and used again
			continue
		}
		if r.Wait != real || *r.RealWait != real || r.Outcome != r.RealOutcome || outcome != "" && r.Outcome != outcome {
			t.Errorf("%s, from %d: %s waited %v s and was %q, but the simulation gives %+v, with a real wait of %v s", name, from, r.Request, real, outcome, r, *r.RealWait)
			return
		}
	}
}

// A checkpoint lacks all but the latest of the waits before it, so the real figures here are the reader's own.
func TestATrimmedLogRepeatsItself(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		w := newWitness(map[events.Kind]int{})
		w.log = workload.Generate(seed, w.step)
		read := w.read(t, len(w.log)/3, trace.Period{To: w.times[len(w.times)-1]})
		for _, r := range play(t, read, Options{Requests: slices.Sorted(maps.Keys(submissions(read, "")))}).Requests {
			real := seconds(w.waits[r.Request])
			job, isOpen := read.Opening.Jobs[r.Request]
			if isWhole := !isOpen || !job.Course.Started; r.Wait != *r.RealWait || r.Outcome != r.RealOutcome || isWhole && r.RealOutcome != trace.Rejected && r.Wait != real {
				t.Errorf("seed %d: %s waited %v s, but the simulation gives %+v, with a real wait of %v s", seed, r.Request, real, r, *r.RealWait)
			}
		}
	}
}

func TestALogGivesItsOwnWaitsFromAnyMoment(t *testing.T) {
	t.Parallel()
	facts := map[events.Kind]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		w, random := newWitness(facts), rand.New(rand.NewPCG(seed, 0))
		w.log = workload.Generate(seed, w.step)
		at := w.times[random.IntN(len(w.times))]
		for _, from := range []events.Time{0, at, max(0, at-events.Time(random.IntN(3000)))} {
			w.checkWaits(t, fmt.Sprint("seed ", seed), from)
		}
	}
	for _, kind := range []events.Kind{events.KindPreempting, events.KindNodeLost, events.KindUnblocked, events.KindReserved, events.KindDropped} {
		if facts[kind] == 0 {
			t.Errorf("no log had %s", kind)
		}
	}
}
