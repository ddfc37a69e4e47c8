package trace

import "github.com/allot/allot/events"

// Runs says how a request's allocations run.
type Runs struct {
	// ByIndex has what a log recorded of each index that started.
	ByIndex map[int]*Record
	// Other is the run of any other index.
	Other Run
}

// Record is what one index did. The last item of each list applies from then on.
type Record struct {
	// Runs has one for each time that the index ran to an end of its own. See [EndsRun].
	Runs []Run
	// Stops has how long it took to stop, each time that it was told to. [Forever] means that it went on until its deadline.
	Stops []events.Duration
}

// Run is how long some work lasts and how it ends, if nothing stops it.
type Run struct {
	Lasts    events.Duration
	ExitCode int
	// FailedToStart is as in [events.Complete]. Cancelled is true if it never ended by itself, because its request was cancelled.
	FailedToStart, Cancelled bool
	// Interrupted has how far it had got each time that it was cut short and lost its progress. That attempt lasts at least as long.
	Interrupted []events.Duration
}

// Forever is the duration of work that never ends by itself.
const Forever events.Duration = -1

// Run returns an index's n-th run, counting from 0.
func (r *Runs) Run(index, n int) Run {
	if record := r.ByIndex[index]; record != nil {
		return record.Runs[min(n, len(record.Runs)-1)]
	}
	return r.Other
}

// Stop returns how long an index takes to stop when it is told to for the n-th time, counting from 0.
func (r *Runs) Stop(index, n int) events.Duration {
	if record := r.ByIndex[index]; record != nil && len(record.Stops) > 0 {
		return record.Stops[min(n, len(record.Stops)-1)]
	}
	return Forever
}

// EndsRun reports whether a release ends its index's run. If not, the replacement takes up the same run.
func EndsRun(f *events.Released) bool { return !f.Requeued || f.Retry > 0 || f.FailedToStart }

// KeepsProgress reports whether work that is replaced goes on from where it was. Only work that asks to be requeued at its time limit is taken to save any.
func KeepsProgress(r *events.Request, stopping events.StopReason) bool {
	return r.RequeueAtMaxRun && stopping == events.StopMaxRun
}
