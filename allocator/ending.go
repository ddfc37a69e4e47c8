package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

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
	case !c.Stopped:
		a.end(id, events.ReleaseCompleted, c.ExitCode)
	case allocation.Stopping != "":
		a.end(id, events.ReleasePreempted, c.ExitCode)
	default:
		a.end(id, events.ReleaseLost, c.ExitCode) // it was stopped, and not by us
	}
	return nil
}

// end releases an allocation, and the rest of its gang if that cannot go on without it. Members that
// have been told to stop keep their grace: one of them may be saving the gang's work.
func (a *Allocator) end(id state.AllocationID, reason events.ReleaseReason, exitCode int) {
	request, warned := a.s.Allocation(id).Request, a.s.Allocation(id).Stopping != ""
	r := a.s.Request(request)
	a.release(id, reason, exitCode)
	if r.Gang && !warned && (interrupted(reason) || exitCode != 0) {
		if !interrupted(reason) {
			reason = events.ReleaseReleased
		}
		a.releaseAll(r, reason)
	}
	a.wrapUp(request)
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
		a.release(id, reason, 0)
	}
}

func (a *Allocator) release(id state.AllocationID, reason events.ReleaseReason, exitCode int) {
	allocation := a.s.Allocation(id)
	r := a.s.Request(allocation.Request)
	overran := interrupted(reason) && allocation.Stopping == events.StopMaxRun
	var leastRun events.Duration
	if reason == events.ReleasePreempted && !overran && a.s.HasOverrun(allocation) {
		leastRun = a.s.RunSoFar(allocation)
	}
	a.emit(&events.Released{
		Grant: a.s.Grant(r, allocation.K, a.s.Node(allocation.Node)), Started: allocation.Started,
		ExitCode: exitCode, Reason: reason, Requeued: !overran && runsAgain(r, reason), Overran: overran, LeastRun: leastRun,
	})
}

// runsAgain reports whether an allocation that ends for some reason is to be replaced. The first
// member of a gang that fails or is interrupted settles that for all the members that end after it.
func runsAgain(r *state.Request, reason events.ReleaseReason) bool {
	switch {
	case !r.Requeue || reason == events.ReleaseCancelled || r.Gang && r.Outcome != events.OutcomeCompleted:
		return false
	case r.Gang && r.Missing() > 0:
		return true
	}
	return interrupted(reason)
}

// loseAll releases some allocations as lost. It skips those that have meanwhile been released with their gang.
func (a *Allocator) loseAll(ids []state.AllocationID) {
	for _, id := range ids {
		if a.s.Allocation(id).Request != 0 {
			a.end(id, events.ReleaseLost, 0)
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
		a.release(r.Allocations.Last, events.ReleaseReleased, 0)
	}
	a.endTurnIfOver(r)
	a.dropSurplusClaims(r)
	if r.Pending() > 0 {
		return
	}
	a.clearVeto(r)
	if r.Running == 0 {
		a.emit(&events.Finished{Request: r.ID, Outcome: r.Outcome})
	}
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
				Deadline: a.s.Now.Add(*a.s.Policy.Preemption.Grace), Reason: reason, For: beneficiary,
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
		a.end(state.AllocationID(id), events.ReleasePreempted, 0)
	}
	for id := range a.timers.due(protectionEnds, a.s.Now) {
		a.endTurnIfOver(a.s.Request(state.RequestID(id)))
	}
}
