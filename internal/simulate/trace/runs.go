package trace

import (
	"time"

	"github.com/allot/allot/events"
)

// Runs says how a request's allocations run.
type Runs struct {
	// ByIndex has what a log recorded of each index that started.
	ByIndex map[int]*Record
	// Other is the run of any other index.
	Other Run
}

// Record is what one index did. The last item of each list applies from then on.
type Record struct {
	// Runs has one for each time that the index ran to an end of its own.
	Runs []Run
	// Stops has what it did each time that it was told to stop, counted from then. [Forever] means that it went on until its deadline.
	Stops []Run
}

// Run is how long some work lasts and how it ends, if nothing stops it.
type Run struct {
	Lasts    events.Duration
	Ending   Ending
	ExitCode int
	// Recorded is the log's input that ended it, if it ended by itself.
	Recorded Moment
	// Interrupted has the attempts that were cut short and replaced. Each lasts at least as long again.
	Interrupted []Run
}

// Ending is the way in which work ends.
type Ending int

// The endings.
const (
	Exits        Ending = iota
	FailsToStart        // as in [events.Complete]
	Stops               // its node reports that it has stopped it
	Vanishes            // its node no longer lists it
	IsReleased          // by its owner
	IsCancelled         // it never ended by itself, because its request was cancelled
)

// Moment is the time and the sequence of a log's input.
type Moment struct {
	At  events.Time
	Seq uint64
}

// Forever is the duration of work that never ends by itself.
const Forever events.Duration = -1

// Progress is how far an index is through what the trace says of it.
type Progress struct {
	// runs counts those that have ended, and interruptions those of the present one. stops counts the times that it has stopped when told to.
	runs, interruptions, stops int
	// saved is how much of the present run it need not do again.
	saved events.Duration
	// Stopping and Warned are set while it has been told to stop.
	Stopping events.StopReason
	Warned   events.Time
}

// Attempt returns how an index's next allocation runs, if nothing stops it.
func (r *Runs) Attempt(index int, p Progress) Run {
	run := r.Other
	if record := r.ByIndex[index]; record != nil && len(record.Runs) > 0 {
		run = record.Runs[min(p.runs, len(record.Runs)-1)]
	}
	switch recorded := len(run.Interrupted); {
	case p.interruptions < recorded && run.Interrupted[p.interruptions].isLoss():
		run = run.Interrupted[p.interruptions]
	case p.interruptions < recorded && run.Lasts != Forever:
		run.Lasts = max(run.Lasts, run.Interrupted[p.interruptions].Lasts)
	case p.interruptions > recorded && run.isLoss(): // or it might be lost and replaced for ever
		run.Ending = Exits
	}
	if run.Lasts != Forever {
		run.Lasts = max(0, run.Lasts-p.saved)
	}
	return run
}

func (r *Run) isLoss() bool { return r.Ending == Stops || r.Ending == Vanishes }

// Stop returns what an index does when it is told to stop.
func (r *Runs) Stop(index int, p Progress) Run {
	if record := r.ByIndex[index]; record != nil && len(record.Stops) > 0 {
		return record.Stops[min(p.stops, len(record.Stops)-1)]
	}
	return Run{Lasts: Forever}
}

// after returns an index's progress once its allocation has been released.
func (p Progress) after(f *events.Released, request *events.Accepted, now events.Time) Progress {
	next := Progress{runs: p.runs, interruptions: p.interruptions + 1, stops: p.stops, saved: p.saved}
	if p.Stopping != "" {
		next.stops++
	}
	if !f.Requeued || f.Retry > 0 || f.FailedToStart {
		return Progress{runs: p.runs + 1, stops: next.stops}
	}
	if p.IsKept(request) {
		next.saved += Between(f.Started, now)
	}
	return next
}

// IsKept reports whether a replacement would go on from where the work is. Only work that asks to be requeued at its time limit is taken to save any.
func (p Progress) IsKept(request *events.Accepted) bool {
	return request.RequeueAtMaxRun && p.Stopping == events.StopMaxRun
}

// Between returns the time from one moment to a later one.
func Between(from, to events.Time) events.Duration {
	return events.Duration(to-from) * events.Duration(time.Millisecond)
}
