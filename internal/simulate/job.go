package simulate

import (
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace"
)

// job is a live request.
type job struct {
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
	order int // of starting
	index int // in the endings heap, or -1 if it never ends
}

// endings is a heap of tasks, by when they end and then by when they started.
type endings []*task

func (e endings) next() events.Time {
	if len(e) == 0 {
		return never
	}
	return e[0].ends
}

func (e endings) Len() int { return len(e) }

func (e endings) Less(i, j int) bool {
	return e[i].ends < e[j].ends || e[i].ends == e[j].ends && e[i].order < e[j].order
}

func (e endings) Swap(i, j int) {
	e[i], e[j] = e[j], e[i]
	e[i].index, e[j].index = i, j
}

func (e *endings) Push(item any) {
	t := item.(*task)
	t.index, *e = len(*e), append(*e, t)
}

func (e *endings) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
