package allocator

import "github.com/allot/allot/events"

// LikelyEnd returns when an allocation would end if nobody told it to stop.
func (a *Allocator) LikelyEnd(id events.AllocationID) (events.Time, events.RunBasis) {
	return a.unpromptedEnd(*a.s.Allocation(a.s.FindAllocation(id)))
}

// ExpectedRun returns how long a request's next allocation is taken to run.
func (a *Allocator) ExpectedRun(id events.RequestID) events.Duration {
	run, _ := a.s.ExpectedRun(a.s.Request(a.s.FindRequest(id)))
	return run
}

// Learn says whether completions are remembered.
func (a *Allocator) Learn(learns bool) { a.s.LearnsNothing = !learns }
