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
	case c.FailedToStart:
		a.end(x, ending{reason: events.ReleaseCompleted, exitCode: cmp.Or(c.ExitCode, 126), failedToStart: true, message: events.TidyReason(c.Reason)})
	case !c.Stopped:
		a.end(x, ending{reason: events.ReleaseCompleted, exitCode: c.ExitCode})
	case x.isStopping():
		a.end(x, ending{reason: events.ReleasePreempted, exitCode: c.ExitCode})
	default:
		a.end(x, ending{reason: events.ReleaseLost, exitCode: c.ExitCode})
	}
	return nil
}

// ending is how an allocation has ended.
type ending struct {
	reason                  events.ReleaseReason
	exitCode                int
	failedToStart, nodeLost bool
	message                 string
}

func interrupts(reason events.ReleaseReason) bool {
	return reason == events.ReleaseLost || reason == events.ReleasePreempted
}

// end releases an allocation, unless it has gone with its gang, and the rest of a gang that cannot go on and has no grace.
func (a *Allocator) end(x *allocation, how ending) {
	if x.hasLeft() {
		return
	}
	others := filter(x.withGang(), func(other *allocation) bool { return other != x && !other.isStopping() })
	fact := a.release(x, how)
	for _, other := range others {
		if interrupts(how.reason) {
			a.release(other, ending{reason: how.reason})
		} else if how.exitCode != 0 {
			a.release(other, ending{reason: events.ReleaseReleased})
		}
	}
	if how.reason == events.ReleaseCompleted {
		a.blame(x.request, x.node, fact)
	}
	a.wrapUp(x.request)
}

func (x *allocation) withGang() []*allocation {
	if x.Gang {
		return x.running
	}
	return []*allocation{x}
}

func (a *Allocator) release(x *allocation, how ending) *events.Released {
	fact := &events.Released{
		Grant: x.grant(), Started: x.started, Index: new(x.task.index),
		ExitCode: how.exitCode, Reason: how.reason, FailedToStart: how.failedToStart, Message: how.message,
	}
	switch {
	case how.reason == events.ReleaseCompleted:
		fact.Strikes = a.strikesAfter(x, fact)
	case how.reason == events.ReleasePreempted && x.cancelling:
		fact.Reason = events.ReleaseCancelled
	case interrupts(how.reason) && x.stopping == events.StopMaxRun:
		fact.Overran = !x.RequeueAtMaxRun
	case how.reason == events.ReleasePreempted && a.hasOverrun(x):
		fact.LeastRun, x.leastRun = duration(a.stretchedRun(x)), max(x.leastRun, a.stretchedRun(x))
	case how.nodeLost && a.now-x.started <= max(10*minute, events.Time(0).Add(2**a.config.NodeTimeout)):
		fact.Losses = x.lossesRunning() + 1
	}
	a.decideRerun(x, fact)
	a.vacate(x, fact)
	a.emit(fact)
	return fact
}

// vacate does what a release says.
func (a *Allocator) vacate(x *allocation, fact *events.Released) {
	if fact.Reason == events.ReleaseCompleted && fact.ExitCode == 0 {
		a.completed = append(a.completed, completion{x.request, max(1, a.now-x.started)})
	}
	x.earnsTurns = x.earnsTurns || fact.Reason == events.ReleasePreempted
	if fact.Requeued && x.RequeueAtMaxRun && x.stopping == events.StopMaxRun {
		x.arrived, x.rejoinedBy, x.paid = a.now, a.n+1, 0
	}
	a.restartWait(x.request)
	surplus := x.hasSurplus()
	x.settleTask(fact, surplus)
	if !fact.Requeued && !surplus {
		x.worsen(outcomeOf(fact))
		x.finalReleases = append(x.finalReleases, fact)
	}
	x.running = without(x.running, x)
	x.leave()
}

func outcomeOf(fact *events.Released) events.Outcome {
	switch {
	case fact.Reason == events.ReleaseCancelled:
		return events.OutcomeCancelled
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
			member.stopping, member.deadline = reason, a.now+a.graceOf(x.request)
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
		a.end(x, ending{reason: events.ReleasePreempted})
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
		r.worsen(events.OutcomeTimedOut)
		a.emit(&events.Dropped{Request: r.Request, Count: r.pending()})
		r.Count, r.dropped = r.Count-r.pending(), r.dropped+r.pending()
		a.wrapUp(r)
	}
	return len(overdue) > 0
}

// wrapUp follows any change in a request's counts.
func (a *Allocator) wrapUp(r *request) {
	for r.hasSurplus() {
		a.release(r.running[len(r.running)-1], ending{reason: events.ReleaseReleased})
	}
	a.endTurnIfOver(r)
	a.dropSurplusClaims(r)
	if r.isQueued() {
		return
	}
	a.clearVeto(r)
	if len(r.running) == 0 {
		a.finish(r)
	}
}

func (a *Allocator) clearVeto(r *request) {
	if r.veto != nil || r.vetoedAsBlocked {
		r.veto, r.vetoedAsBlocked = nil, false
		a.emit(&events.VetoCleared{Request: r.Request})
	}
}

func (a *Allocator) finish(r *request) *events.Finished {
	fact := &events.Finished{Request: r.Request, Outcome: r.outcome, Tally: r.tally(), Ending: r.ending()}
	a.emit(fact)
	a.requests, a.finished[r.Request], r.finishedAt, r.finishedBy = without(a.requests, r), r, a.now, a.n
	return fact
}

// ending names the first of the worst releases.
func (r *request) ending() events.Ending {
	if r.outcome == events.OutcomeCompleted {
		return events.Ending{ExitCode: new(0)}
	}
	for _, worst := range []events.Outcome{events.OutcomeFailed, events.OutcomeLost, events.OutcomePreempted} {
		if found := filter(r.finalReleases, func(fact *events.Released) bool { return outcomeOf(fact) == worst }); len(found) > 0 {
			return r.endingBy(found[0])
		}
	}
	return events.Ending{}
}

func (r *request) endingBy(fact *events.Released) events.Ending {
	e := events.Ending{Allocation: fact.Allocation, Node: fact.Node, Reason: events.EndReason(fact.Reason)}
	switch {
	case fact.Overran:
		e.Reason = events.EndMaxRun
	case fact.FailedToStart:
		e.Reason, e.ExitCode, e.Message = events.EndFailedToStart, &fact.ExitCode, fact.Message
	case !interrupts(fact.Reason):
		e.Reason, e.ExitCode = events.EndExited, &fact.ExitCode
	case fact.Losses > 0 && r.Requeue:
		e.Reason = events.EndMaxLosses
	}
	return e
}
