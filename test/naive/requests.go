package naive

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/allot/allot/events"
)

type request struct {
	events.Accepted // with its present count, priority, max_running and blocked
	// These are numbers of decisions. RejoinedBy is the one that last sent it to the back, or 0.
	born, appBorn, userBorn, rejoinedBy, finishedBy uint64

	arrived                     events.Time // when it was accepted, unblocked or sent to the back
	waitingSince                events.Time
	finishedAt                  events.Time
	dropped                     int
	vetoChanged                 events.Time
	granted                     int
	running                     []*allocation // oldest first, whatever is being supposed
	outcome                     events.Outcome
	finalReleases               []*events.Released // those that were not replaced
	veto                        *events.Explanation
	vetoedAsBlocked, cancelling bool

	dependencies []dependency
	tasks        []*task            // by index
	restarts     []*events.Released // of a gang
	mishaps      []*mishap

	leastRun events.Time
	// firstStart is the earliest of the reservations that it has lost since its last grant. Trusted is whether a clearing has trusted since then.
	firstStart events.Time
	trusted    bool
	earnsTurns bool
	paid       events.Time
	protection protection
}

type allocation struct {
	*request
	id            events.AllocationID
	task          *task
	node          *node
	gpus          []int
	born          uint64
	started       events.Time
	stopping      events.StopReason
	deadline      events.Time
	run, dueUntil events.Time // run is 0 if none was expected
}

type app struct{ queue, user, name string }

func (r *request) user() string { return r.Request.User() }
func (r *request) app() app     { return app{r.Queue, r.user(), r.App} }

// missing counts the allocations that have still to start.
func (r *request) missing() int { return max(0, r.Count-r.ended()-len(r.running)) * one(!r.cancelling) }

// isQueued reports whether it waits, for room or while it is blocked.
func (r *request) isQueued() bool { return r.missing() > 0 && (!r.Gang || len(r.running) == 0) }
func (r *request) waits() bool    { return !r.Blocked && r.isQueued() }
func (r *request) pending() int   { return r.missing() * one(r.waits()) }

// wanted counts the pending allocations that max_running would let start.
func (r *request) wanted() int {
	return min(r.pending(), max(0, cmp.Or(r.MaxRunning, math.MaxInt)-len(r.running)))
}

func (r *request) isAtMaxRunning() bool { return r.MaxRunning > 0 && len(r.running) >= r.MaxRunning }

// unit is how many allocations start at once.
func (r *request) unit() int { return max(1, r.Count*one(r.Gang)) }

func (r *request) hasSurplus() bool { return len(r.running) > 0 && r.ended()+len(r.running) > r.Count }

func (r *request) worsen(outcome events.Outcome) {
	worstFirst := []events.Outcome{
		events.OutcomeCancelled, events.OutcomeSkipped, events.OutcomeTimedOut, events.OutcomeFailed,
		events.OutcomeLost, events.OutcomePreempted, events.OutcomeCompleted,
	}
	r.outcome = worstFirst[min(slices.Index(worstFirst, outcome), slices.Index(worstFirst, r.outcome))]
}

func (x *allocation) grant() events.Grant {
	return events.Grant{
		Allocation: x.id, Request: x.Request, Queue: x.Queue, Partition: x.node.Partition, Node: x.node.Node, Resources: x.Resources,
	}
}

// enter and leave change only the node, which is what all sums are taken over.
func (x *allocation) enter() { x.node.running = x.node.with(x).running }
func (x *allocation) leave() { x.node.running = without(x.node.running, x) }

func (x *allocation) hasLeft() bool { return !slices.Contains(x.node.running, x) }

func (a *Allocator) waiting() []*request { return filter(a.requests, (*request).waits) }

// allocations returns what is on the nodes, of the requests that are wanted.
func (a *Allocator) allocations(wanted func(*request) bool) (all []*allocation) {
	for _, n := range a.nodes {
		for _, x := range n.running {
			if wanted(x.request) {
				all = append(all, x)
			}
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
func (a *Allocator) own(id events.RequestID, byAdmin bool) (*request, *events.Rejected) {
	switch r, live := a.find(id); {
	case r == nil:
		return nil, reject(events.CodeNotFound, id)
	case !byAdmin && a.sender != r.user() && !a.isAdmin(r.Queue):
		return nil, reject(events.CodeForbidden, id)
	case !live:
		a.duplicate(id)
		return nil, nil
	default:
		return r, nil
	}
}

func (a *Allocator) update(u *events.Update) *events.Rejected {
	r, rejected := a.own(u.Request, false)
	if r == nil {
		return rejected
	}
	count, priority, most := *cmp.Or(u.Count, &r.Count), *cmp.Or(u.Priority, &r.Priority), *cmp.Or(u.MaxRunning, &r.MaxRunning)
	changes, unblocks := count != r.Count || priority != r.Priority || most != r.MaxRunning, u.Unblock && r.Blocked
	switch {
	case !changes && !unblocks:
		a.duplicate(r.Request)
		return nil
	case !changes:
	case r.cancelling || r.Blocked && count == 0 || r.Gang && (count != r.Count || most > 0 && most < count) || r.Indexes != "" && count > len(r.listed()):
		return reject(events.CodeConflict, r.Request)
	case a.refusalOfRaise(r, count, priority) != "":
		return reject(a.refusalOfRaise(r, count, priority), r.Request)
	case a.isTooFast(r, r.releasesFor(count)):
		return reject(events.CodeTooFast, r.Request)
	default:
		a.change(r, count, priority, most)
	}
	if unblocks {
		a.unblock(r, a.sender)
	}
	a.wrapUp(r)
	return nil
}

// releasesFor counts the allocations that a new count would release, if it is above 0.
func (r *request) releasesFor(count int) int {
	return min(len(r.running), r.ended()+len(r.running)-count)
}

func (a *Allocator) change(r *request, count, priority, maxRunning int) {
	a.restartWait(r)
	fact := &events.Updated{Request: r.Request, Count: count, Priority: priority}
	if maxRunning != r.MaxRunning {
		fact.MaxRunning = &maxRunning
	}
	lots, releases := r.units(count-r.Count)/100, r.releasesFor(count)
	r.dropped = max(0, r.dropped-max(0, count-r.Count))
	r.Count, r.Priority, r.MaxRunning = count, priority, maxRunning
	fact.PacedTo = max(a.charge(r, one(r.isBulk())*lots, a.now+20_000), a.charge(r, lotsOfReleases(releases), math.MaxInt64))
	a.emit(fact)
}

func (a *Allocator) refusalOfRaise(r *request, count, priority int) events.Code {
	leaf, beginsToWait := a.queue(r.Queue), !r.isQueued() && count > r.ended()+len(r.running)
	code := a.refusal(r.user(), &events.Request{Resources: r.Resources, Priority: priority}, leaf, r.Partition, beginsToWait)
	switch {
	case count > r.Count && code != "":
		return code
	case priority > r.Priority && !a.isAdmin(r.Queue) && !a.allows(leaf, a.sender):
		return events.CodeForbidden
	case priority > r.Priority && !leaf.allowsPriority(priority):
		return events.CodeQueueLimit
	}
	return ""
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
	switch r, rejected := a.own(id, false); {
	case r == nil:
		return rejected
	case x == nil:
		a.duplicate(id)
	default:
		a.end(x, ending{reason: events.ReleaseReleased})
	}
	return nil
}

func (a *Allocator) cancel(c *events.Cancel, byAdmin bool) *events.Rejected {
	r, rejected := a.own(c.Request, byAdmin)
	if r == nil {
		return rejected
	}
	if c.Graceful && r.cancelling {
		a.duplicate(r.Request)
		return nil
	}
	if a.isTooFast(r, len(r.running)) {
		return reject(events.CodeTooFast, r.Request)
	}
	pacedTo := a.charge(r, lotsOfReleases(len(r.running)), math.MaxInt64)
	r.worsen(events.OutcomeCancelled)
	if c.Graceful && len(r.running) > 0 {
		a.windDown(r, pacedTo)
		return nil
	}
	for _, x := range r.running {
		a.release(x, ending{reason: events.ReleaseCancelled})
	}
	a.endTurnIfOver(r)
	a.dropClaims(r)
	a.clearVeto(r)
	a.finish(r).PacedTo = pacedTo
	return nil
}

func (a *Allocator) windDown(r *request, pacedTo events.Time) {
	r.cancelling = true
	a.emit(&events.Cancelling{Request: r.Request, PacedTo: pacedTo})
	a.dropClaims(r)
	a.clearVeto(r)
	for _, x := range r.running {
		a.warn(x, events.StopCancel, "")
	}
}
