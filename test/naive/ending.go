package naive

import (
	"cmp"
	"slices"

	"github.com/allot/allot/events"
)

func (a *Allocator) complete(c *events.Complete) *events.Rejected {
	x, rejected := a.findAllocation(c.Allocation)
	switch {
	case x == nil:
		return rejected
	case x.node.Node != a.sender:
		return reject(events.CodeForbidden, x.Request)
	case !c.Stopped:
		a.end(x, events.ReleaseCompleted, c.ExitCode)
	case x.isStopping():
		a.end(x, events.ReleasePreempted, c.ExitCode)
	default:
		a.end(x, events.ReleaseLost, c.ExitCode)
	}
	return nil
}

func (a *Allocator) lose(x *allocation) { a.end(x, events.ReleaseLost, 0) }

func interrupts(reason events.ReleaseReason) bool {
	return reason == events.ReleaseLost || reason == events.ReleasePreempted
}

// end releases an allocation, unless it has gone with its gang, and the rest of a gang that cannot go on and has no grace.
func (a *Allocator) end(x *allocation, reason events.ReleaseReason, exitCode int) {
	if x.hasLeft() {
		return
	}
	others := filter(x.withGang(), func(other *allocation) bool { return other != x && !other.isStopping() })
	a.release(x, reason, exitCode)
	for _, other := range others {
		if interrupts(reason) {
			a.release(other, reason, 0)
		} else if exitCode != 0 {
			a.release(other, events.ReleaseReleased, 0)
		}
	}
	a.wrapUp(x.request)
}

func (x *allocation) withGang() []*allocation {
	if x.Gang {
		return x.running
	}
	return []*allocation{x}
}

func (a *Allocator) release(x *allocation, reason events.ReleaseReason, exitCode int) {
	overran := interrupts(reason) && x.stopping == events.StopMaxRun
	gangRestarts := x.Gang && x.missing() > 0 && reason != events.ReleaseCancelled
	gangIsOver := x.Gang && x.outcome != events.OutcomeCompleted
	fact := &events.Released{
		Grant: x.grant(), Started: x.started, ExitCode: exitCode, Reason: reason,
		Requeued: x.Requeue && (interrupts(reason) || gangRestarts) && !gangIsOver && !overran, Overran: overran,
	}
	if reason == events.ReleasePreempted && !overran && a.hasOverrun(x) {
		fact.LeastRun, x.leastRun = duration(a.stretchedRun(x)), max(x.leastRun, a.stretchedRun(x))
	}
	if reason == events.ReleaseCompleted && exitCode == 0 {
		a.completed = append(a.completed, completion{x.request, max(1, a.now-x.started)})
	}
	x.earnsTurns = x.earnsTurns || reason == events.ReleasePreempted
	a.restartWait(x.request)
	if fact.Requeued && x.Gang {
		x.ended = 0
	} else if !fact.Requeued && !x.hasSurplus() {
		x.ended++
		x.worsen(outcomeOf(fact))
	}
	x.running = without(x.running, x)
	x.leave()
	a.emit(fact)
}

func outcomeOf(fact *events.Released) events.Outcome {
	switch {
	case fact.Overran || fact.ExitCode != 0 && !interrupts(fact.Reason):
		return events.OutcomeFailed
	case fact.Reason == events.ReleaseLost:
		return events.OutcomeLost
	case fact.Reason == events.ReleasePreempted:
		return events.OutcomePreempted
	}
	return events.OutcomeCompleted
}

func (x *allocation) isStopping() bool { return x.stopping != "" }

func (a *Allocator) allRunning() []*allocation {
	return a.allocations(func(*request) bool { return true })
}

// warn tells an allocation and its gang to stop, unless they have been told.
func (a *Allocator) warn(x *allocation, reason events.StopReason, beneficiary events.RequestID) {
	for _, member := range x.withGang() {
		if !member.isStopping() {
			member.stopping, member.deadline = reason, a.now.Add(*a.config.Preemption.Grace)
			a.emit(&events.Preempting{
				Allocation: member.id, Request: x.Request, Node: member.node.Node, Deadline: member.deadline, Reason: reason, For: beneficiary,
			})
		}
	}
}

// stopOverdue warns the work that has reached its max_run, releases that whose grace is over, and ends the turns that are spent.
func (a *Allocator) stopOverdue() {
	for _, x := range a.overdue(func(x *allocation) events.Time { return x.started + a.maxRun(x.request) }) {
		a.warn(x, events.StopMaxRun, "")
	}
	for _, x := range a.overdue(func(x *allocation) events.Time { return cmp.Or(x.deadline, never) }) {
		a.end(x, events.ReleasePreempted, 0)
	}
	a.endSpentTurns()
}

// overdue returns the allocations whose time has come, the earliest first, and then the oldest.
func (a *Allocator) overdue(at func(*allocation) events.Time) []*allocation {
	return sorted(filter(a.allRunning(), func(x *allocation) bool { return at(x) <= a.now }), func(x, y *allocation) int {
		return cmp.Or(cmp.Compare(at(x), at(y)), cmp.Compare(x.born, y.born))
	})
}

// giveUpThrough drops what waits of the requests whose max_wait ended by a deadline, and reports whether any did.
func (a *Allocator) giveUpThrough(deadline events.Time) bool {
	ends := func(r *request) events.Time { return r.waitingSince.Add(*r.MaxWait) }
	overdue := filter(a.waiting(), func(r *request) bool { return r.MaxWait != nil && ends(r) <= deadline })
	slices.SortStableFunc(overdue, func(x, y *request) int { return cmp.Compare(ends(x), ends(y)) })
	for _, r := range overdue {
		a.emit(&events.Dropped{Request: r.Request, Count: r.pending()})
		r.Count -= r.pending()
		r.worsen(events.OutcomeTimedOut)
		a.wrapUp(r)
	}
	return len(overdue) > 0
}

// wrapUp follows any change in a request's counts.
func (a *Allocator) wrapUp(r *request) {
	for r.hasSurplus() {
		a.release(r.running[len(r.running)-1], events.ReleaseReleased, 0)
	}
	a.endTurnIfOver(r)
	a.dropSurplusClaims(r)
	if r.waits() {
		return
	}
	if r.veto != nil {
		r.veto = nil
		a.emit(&events.VetoCleared{Request: r.Request})
	}
	if len(r.running) == 0 {
		a.requests, a.finished[r.Request], r.finishedAt = without(a.requests, r), r, a.now
		a.emit(&events.Finished{Request: r.Request, Outcome: r.outcome})
	}
}
