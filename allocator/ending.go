package allocator

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// ending is how an allocation has ended.
type ending struct {
	reason   events.ReleaseReason
	exitCode int
	// message goes with failedToStart. NodeLost is true if its node fell silent.
	failedToStart, nodeLost bool
	message                 string
}

// complete handles a node's report that an allocation has ended.
func (a *Allocator) complete(c *events.Complete) *events.Error {
	id := a.s.FindAllocation(c.Allocation)
	if id == 0 {
		return a.checkWasGranted(c.Allocation) // it was released while the report was on its way, which needs no answer
	}
	allocation := a.s.Allocation(id)
	if node := a.s.Node(allocation.Node).Node; node != a.step.sender {
		return refusal(events.CodeForbidden, a.s.Request(allocation.Request).ID, "%s is on %s, not on %s", c.Allocation, node, a.step.sender)
	}
	switch {
	case c.FailedToStart:
		a.end(id, ending{reason: events.ReleaseCompleted, exitCode: cmp.Or(c.ExitCode, failedStartCode), failedToStart: true, message: events.TidyReason(c.Reason)})
	case !c.Stopped:
		a.end(id, ending{reason: events.ReleaseCompleted, exitCode: c.ExitCode})
	case allocation.Stopping != "":
		a.end(id, ending{reason: events.ReleasePreempted, exitCode: c.ExitCode})
	default:
		a.end(id, ending{reason: events.ReleaseLost, exitCode: c.ExitCode}) // it was stopped, and not by us
	}
	return nil
}

// end releases an allocation, and the rest of its gang if that cannot go on without it. Members that
// have been told to stop keep their grace: one of them may be saving the gang's work.
func (a *Allocator) end(id state.AllocationID, how ending) {
	allocation := a.s.Allocation(id)
	r, n, warned := a.s.Request(allocation.Request), a.s.Node(allocation.Node), allocation.Stopping != ""
	started := allocation.Started
	a.release(id, how)
	switch {
	case !r.Gang || warned:
	case interrupted(how.reason):
		a.releaseAll(r, how.reason)
	case how.exitCode != 0:
		a.releaseAll(r, events.ReleaseReleased)
	}
	if how.reason == events.ReleaseCompleted && len(r.Mishaps) > 0 {
		a.blame(r, n, started)
	}
	a.wrapUp(r.Handle)
}

// repairGang finishes what a cut-short step was doing to a gang: starting it, warning it or ending it.
func (a *Allocator) repairGang(r *state.Request) {
	switch stopping := a.s.Allocation(r.Allocations.First).Stopping; {
	case stopping != "":
		a.warn(r.Allocations.Last, stopping, "")
	case r.Missing() > 0:
		a.releaseAll(r, events.ReleaseLost)
		if r.Ended > 0 {
			// Some members have ended and will not run again, so the rest can never start.
			a.emit(&events.Updated{Request: r.ID, Count: int(r.Ended), Priority: int(r.Priority)})
		}
	case r.Outcome != events.OutcomeCompleted && r.Outcome != events.OutcomeCancelled:
		a.releaseAll(r, events.ReleaseReleased)
	}
}

func interrupted(reason events.ReleaseReason) bool {
	return reason == events.ReleaseLost || reason == events.ReleasePreempted
}

func (a *Allocator) releaseAll(r *state.Request, reason events.ReleaseReason) {
	for id := range a.s.OfRequest(r) {
		a.release(id, ending{reason: reason})
	}
}

func (a *Allocator) release(id state.AllocationID, how ending) {
	a.emit(a.releaseOf(a.s.Allocation(id), how))
}

// releaseOf returns the decision for an allocation that ends in some way.
func (a *Allocator) releaseOf(allocation *state.Allocation, how ending) *events.Released {
	r, task := a.s.Request(allocation.Request), allocation.Task()
	fact := &events.Released{
		Grant: a.s.Grant(r, allocation.K, a.s.Node(allocation.Node)), Started: allocation.Started, Index: new(allocation.Index),
		ExitCode: how.exitCode, Reason: how.reason, FailedToStart: how.failedToStart, Message: how.message,
	}
	switch {
	case how.reason == events.ReleaseCompleted:
		fact.Strikes = a.strikesAfter(r, fact)
	case how.reason == events.ReleasePreempted && r.Cancelling:
		fact.Reason = events.ReleaseCancelled
	case interrupted(how.reason) && allocation.Stopping == events.StopMaxRun:
		fact.Overran = !r.RequeueAtMaxRun
	case how.reason == events.ReleasePreempted && a.s.HasOverrun(allocation):
		fact.LeastRun = a.s.RunSoFar(allocation)
	case how.nodeLost && a.s.Now-allocation.Started <= max(soonLostMillis, 2*state.Millis(*a.s.Policy.NodeTimeout)):
		fact.Losses = task.Losses + 1
	}
	a.decideRerun(r, task, fact)
	return fact
}

// endAll ends some allocations in the same way. It skips those that have meanwhile been released with their gang.
func (a *Allocator) endAll(ids []state.AllocationID, how ending) {
	for _, id := range ids {
		if a.s.Allocation(id).Request != 0 {
			a.end(id, how)
		}
	}
}

// dropExpired drops the waiting allocations of requests whose max_wait ended by a given time, and reports whether there were any.
func (a *Allocator) dropExpired(through events.Time) (dropped bool) {
	for subject := range a.timers.due(maxWaitEnds, through) {
		id := state.RequestID(subject)
		r := a.s.Request(id)
		a.emit(&events.Dropped{Request: r.ID, Count: r.Pending()})
		a.wrapUp(id)
		dropped = true
	}
	return dropped
}

// wrapUp follows a change in a request's counts. It releases any surplus, and finishes the request if nothing is left.
func (a *Allocator) wrapUp(id state.RequestID) {
	r := a.s.Request(id)
	for r.Surplus() > 0 {
		a.release(r.Allocations.Last, ending{reason: events.ReleaseReleased})
	}
	a.endTurnIfOver(r)
	a.dropSurplusClaims(r)
	if r.Waiting() > 0 {
		return
	}
	a.clearVeto(r)
	if r.Running == 0 {
		a.emit(a.finishOf(r, r.Outcome))
	}
}

func (a *Allocator) finishOf(r *state.Request, outcome events.Outcome) *events.Finished {
	return &events.Finished{Request: r.ID, Outcome: outcome, Tally: a.s.Tally(r), Ending: state.EndingOf(outcome, r.Failure)}
}

// warn tells an allocation and the rest of its gang to stop, unless they have been told.
func (a *Allocator) warn(id state.AllocationID, reason events.StopReason, beneficiary events.RequestID) {
	r := a.s.Request(a.s.Allocation(id).Request)
	members := []state.AllocationID{id}
	if r.Gang && a.s.Allocation(id).Stopping == "" {
		members = slices.Collect(a.s.OfRequest(r))
	}
	for _, member := range members {
		if allocation := a.s.Allocation(member); allocation.Stopping == "" {
			a.emit(&events.Preempting{
				Allocation: r.ID.Allocation(allocation.K), Request: r.ID, Node: a.s.Node(allocation.Node).Node,
				Deadline: a.s.Now.Add(a.s.GraceOf(r)), Reason: reason, For: beneficiary,
			})
		}
	}
}

// stopOverdue warns the work that has reached its max_run, releases the work whose grace is over, and ends the turns that are spent.
func (a *Allocator) stopOverdue() {
	for id := range a.timers.due(maxRunEnds, a.s.Now) {
		a.warn(state.AllocationID(id), events.StopMaxRun, "")
	}
	for id := range a.timers.due(graceEnds, a.s.Now) {
		a.end(state.AllocationID(id), ending{reason: events.ReleasePreempted})
	}
	for id := range a.timers.due(protectionEnds, a.s.Now) {
		a.endTurnIfOver(a.s.Request(state.RequestID(id)))
	}
}
