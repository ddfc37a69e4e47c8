package allocator

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// complete ends an allocation on its node's word.
func (a *Allocator) complete(c *events.Complete) *events.Error {
	id := a.s.FindAllocation(c.Allocation)
	if id == 0 {
		return a.checkWasGranted(c.Allocation) // a report that crossed a release needs no answer
	}
	allocation := a.s.Allocation(id)
	request := allocation.Request
	if node := a.s.Node(allocation.Node).Node; node != a.step.sender {
		return refusal(events.CodeForbidden, a.s.Request(request).ID, "%s is on %s, not on %s", c.Allocation, node, a.step.sender)
	}
	reason := events.ReleaseCompleted
	if c.Stopped {
		reason = events.ReleaseLost // it did not run to its end, and we had not asked for that
	}
	a.release(id, reason, c.ExitCode)
	a.wrapUp(request)
	return nil
}

func (a *Allocator) release(id state.AllocationID, reason events.ReleaseReason, exitCode int) {
	allocation := a.s.Allocation(id)
	r := a.s.Request(allocation.Request)
	a.emit(&events.Released{
		Grant: a.s.Grant(r, allocation.K, a.s.Node(allocation.Node)), Started: allocation.Started,
		ExitCode: exitCode, Reason: reason, Requeued: r.Requeue && reason == events.ReleaseLost,
	})
}

func (a *Allocator) lose(id state.AllocationID) {
	request := a.s.Allocation(id).Request
	a.release(id, events.ReleaseLost, 0)
	a.wrapUp(request)
}

// giveUpThrough drops what still waits of the requests whose max_wait ended by
// a given time, and reports whether there were any.
func (a *Allocator) giveUpThrough(deadline events.Time) (dropped bool) {
	for id, at := a.order.FirstToGiveUp(); id != 0 && at <= deadline; id, at = a.order.FirstToGiveUp() {
		r := a.s.Request(id)
		a.emit(&events.Dropped{Request: r.ID, Count: r.Pending()})
		a.wrapUp(id)
		dropped = true
	}
	return dropped
}

// wrapUp draws the conclusions from a change in a request's counts.
func (a *Allocator) wrapUp(id state.RequestID) {
	r := a.s.Request(id)
	for r.Surplus() > 0 {
		a.release(r.Allocations.Last, events.ReleaseReleased, 0)
	}
	if r.Pending() > 0 {
		return
	}
	if a.clearVeto(r); r.Running == 0 {
		a.emit(&events.Finished{Request: r.ID, Outcome: r.Outcome})
	}
}
