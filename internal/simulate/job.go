package simulate

import (
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace"
)

// job is a live request.
type job struct {
	gang bool
	ask  events.Resources
	runs []trace.Run
	// taken counts the runs that have started. again lists those that were interrupted, and must start over.
	taken int
	again []int

	// tallies are the three that the job counts in: the whole run's, its queue's and its GPU size's.
	tallies               [3]*tally
	count, running, ended int

	submitted, lastStart events.Time
	waits                bool
	waitingSince         events.Time
	// waited is the total time that any of its allocations was waiting. longest is its longest uninterrupted run. Both are in milliseconds.
	waited, longest events.Time
	// expectedStart is the forecast that was taken when it was submitted, until it starts.
	expectedStart events.Time
}

func (j *job) takeRun() (run int) {
	if len(j.again) > 0 {
		run, j.again = j.again[0], j.again[1:]
		return run
	}
	j.taken++
	return j.taken - 1
}

func (j *job) run(i int) trace.Run { return j.runs[min(i, len(j.runs)-1)] }

// task is an allocation that runs.
type task struct {
	id   events.AllocationID
	node string
	job  *job
	run  int

	ends  events.Time
	order int // of starting, or 0 if it never ends
}

// endsFirst orders tasks by when they end, and then by when they started.
func endsFirst(a, b *task) bool { return a.ends < b.ends || a.ends == b.ends && a.order < b.order }
