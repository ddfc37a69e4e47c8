package naive

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot/allot/events"
)

type request struct {
	events.Accepted // with its present count and priority
	born, appBorn   uint64
	waitingSince    events.Time
	finishedAt      events.Time
	granted, ended  int
	running         []*allocation // oldest first
	outcome         events.Outcome
	veto            *events.Explanation
}

type allocation struct {
	*request
	id      events.AllocationID
	node    *node
	gpus    []int
	started events.Time
}

type app struct{ queue, user, name string }

func (r *request) user() string { return r.Request.User() }
func (r *request) app() app     { return app{r.Queue, r.user(), r.App} }
func (r *request) pending() int { return max(0, r.Count-r.ended-len(r.running)) }
func (r *request) waits() bool  { return r.pending() > 0 }

func (r *request) hasSurplus() bool { return len(r.running) > 0 && r.ended+len(r.running) > r.Count }

func (r *request) worsen(outcome events.Outcome) {
	worstFirst := []events.Outcome{
		events.OutcomeCancelled, events.OutcomeTimedOut, events.OutcomeFailed, events.OutcomeLost, events.OutcomeCompleted,
	}
	r.outcome = worstFirst[min(slices.Index(worstFirst, outcome), slices.Index(worstFirst, r.outcome))]
}

func (x *allocation) grant() events.Grant {
	return events.Grant{
		Allocation: x.id, Request: x.Request, Queue: x.Queue, Partition: x.node.Partition, Node: x.node.Node, Resources: x.Resources,
	}
}

func (x *allocation) add() {
	x.running, x.node.running = append(x.running, x), append(x.node.running, x)
}

func (x *allocation) remove() {
	x.running, x.node.running = without(x.running, x), without(x.node.running, x)
}

func (a *Allocator) waiting() []*request { return filter(a.requests, (*request).waits) }

// allocations returns what runs of the requests that are wanted.
func (a *Allocator) allocations(wanted func(*request) bool) (all []*allocation) {
	for _, r := range a.requests {
		if len(r.running) > 0 && wanted(r) {
			all = append(all, r.running...)
		}
	}
	return all
}

func (a *Allocator) ofApp(r *request) []*allocation {
	return a.allocations(func(other *request) bool { return other.App == r.App && other.app() == r.app() })
}

// find returns a request that is live or finished within the hour, or nil.
func (a *Allocator) find(id events.RequestID) (r *request, live bool) {
	if i := slices.IndexFunc(a.requests, func(r *request) bool { return r.Request == id }); i >= 0 {
		return a.requests[i], true
	}
	if r := a.finished[id]; r != nil && a.now <= r.finishedAt.Add(events.Duration(time.Hour)) {
		return r, false
	}
	return nil, false
}

// findAllocation returns nil and no rejection for one that has ended.
func (a *Allocator) findAllocation(id events.AllocationID) (*allocation, *events.Rejected) {
	request, k := id.Split()
	r, _ := a.find(request)
	if r == nil || k >= r.granted {
		return nil, reject(events.CodeNotFound, request)
	}
	if i := slices.IndexFunc(r.running, func(x *allocation) bool { return x.id == id }); i >= 0 {
		return r.running[i], nil
	}
	return nil, nil
}

func (a *Allocator) duplicate(id events.RequestID) {
	fact := &events.Duplicate{User: a.sender, Request: id}
	if r, live := a.find(id); !live {
		fact.Outcome = r.outcome
	}
	a.emit(fact)
}

// own returns a live request that the sender may act on. It answers for one that has finished.
func (a *Allocator) own(id events.RequestID) (*request, *events.Rejected) {
	switch r, live := a.find(id); {
	case r == nil:
		return nil, reject(events.CodeNotFound, id)
	case a.sender != r.user() && !a.isAdmin(r.Queue):
		return nil, reject(events.CodeForbidden, id)
	case !live:
		a.duplicate(id)
		return nil, nil
	default:
		return r, nil
	}
}

func (a *Allocator) update(u *events.Update) *events.Rejected {
	r, rejected := a.own(u.Request)
	if r == nil {
		return rejected
	}
	count, priority := *cmp.Or(u.Count, &r.Count), *cmp.Or(u.Priority, &r.Priority)
	switch {
	case count == r.Count && priority == r.Priority:
		a.duplicate(r.Request)
	case priority > r.Priority && !a.queue(r.Queue).allowsPriority(priority):
		return reject(events.CodeQueueLimit, r.Request)
	default:
		a.restartWait(r)
		r.Count, r.Priority = count, priority
		a.emit(&events.Updated{Request: r.Request, Count: count, Priority: priority})
		a.wrapUp(r)
	}
	return nil
}

// restartWait comes before a change that may leave a request waiting.
func (a *Allocator) restartWait(r *request) {
	if !r.waits() {
		r.waitingSince = a.now
	}
}

func (a *Allocator) handBack(release *events.Release) *events.Rejected {
	x, rejected := a.findAllocation(release.Allocation)
	if rejected != nil {
		return rejected
	}
	id, _ := release.Allocation.Split()
	switch r, rejected := a.own(id); {
	case r == nil:
		return rejected
	case x == nil:
		a.duplicate(id)
	default:
		a.release(x, events.ReleaseReleased, 0)
		a.wrapUp(r)
	}
	return nil
}

func (a *Allocator) cancel(c *events.Cancel) *events.Rejected {
	r, rejected := a.own(c.Request)
	if r == nil {
		return rejected
	}
	for _, x := range r.running {
		a.release(x, events.ReleaseCancelled, 0)
	}
	r.Count = 0
	r.worsen(events.OutcomeCancelled)
	a.wrapUp(r)
	return nil
}

func (a *Allocator) complete(c *events.Complete) *events.Rejected {
	x, rejected := a.findAllocation(c.Allocation)
	switch {
	case x == nil:
		return rejected
	case x.node.Node != a.sender:
		return reject(events.CodeForbidden, x.Request)
	case c.Stopped:
		a.release(x, events.ReleaseLost, c.ExitCode)
	default:
		a.release(x, events.ReleaseCompleted, c.ExitCode)
	}
	a.wrapUp(x.request)
	return nil
}

func (a *Allocator) release(x *allocation, reason events.ReleaseReason, exitCode int) {
	requeued := x.Requeue && reason == events.ReleaseLost
	a.restartWait(x.request)
	if !requeued && !x.hasSurplus() {
		if x.ended++; reason == events.ReleaseLost {
			x.worsen(events.OutcomeLost)
		} else if exitCode != 0 {
			x.worsen(events.OutcomeFailed)
		}
	}
	x.remove()
	a.emit(&events.Released{Grant: x.grant(), Started: x.started, ExitCode: exitCode, Reason: reason, Requeued: requeued})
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
	if !r.waits() && r.veto != nil {
		r.veto = nil
		a.emit(&events.VetoCleared{Request: r.Request})
	}
	if !r.waits() && len(r.running) == 0 {
		a.requests, a.finished[r.Request], r.finishedAt = without(a.requests, r), r, a.now
		a.emit(&events.Finished{Request: r.Request, Outcome: r.outcome})
	}
}
