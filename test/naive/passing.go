package naive

import (
	"slices"

	"github.com/allot/allot/events"
)

// passReservations starts, in order, the requests that are kept waiting only by reservations which owe them room.
func (a *Allocator) passReservations() {
	for next := a.firstPassing(); next != nil; next = a.firstPassing() {
		a.serve(next)
		a.place()
	}
}

func (a *Allocator) firstPassing() *placement {
	for _, partition := range a.partitions() {
		for _, r := range a.served(partition, false) {
			if p := a.offerPastReservations(r); p != nil {
				return p
			}
		}
	}
	return nil
}

func (a *Allocator) isNewAndPasses(r *request) bool {
	return r.veto == nil && a.offerPastReservations(r) != nil
}

// offerPastReservations returns nil for a request that fits without passing any.
func (a *Allocator) offerPastReservations(r *request) *placement {
	if !a.config.Preemption.Enabled || a.offer(r, r.Partition, a.allChecks(r)) != nil {
		return nil
	}
	a.passing = r
	defer func() { a.passing = nil }()
	p := a.offer(r, r.Partition, a.allChecks(r))
	if p != nil {
		p.passes = true
	}
	return p
}

// firstPassingRival returns the first request that can start past reservations, competes with a placement, and might be owed room by it.
func (a *Allocator) firstPassingRival(next *placement, except []*request) *placement {
	withNext := func(q *queue, partition string) events.Resources {
		return plus(a.use(q, partition), next.Resources, len(next.nodes)*one(q.holds(next.request)))
	}
	for _, r := range a.served(next.Partition, false) {
		if r.Queue == next.Queue || slices.Contains(except, r) {
			continue
		}
		w := a.unspent(first(reversed(a.apart(r, next.request))), want{request: r, allocations: r.unit()})
		if p := a.offerPastReservations(r); p != nil && a.owes(next.request, withNext, w) && a.competes(r, next) {
			return p
		}
	}
	return nil
}

// competes reports whether a request could pass onto a node of a placement, or is under a max together with it.
func (a *Allocator) competes(r *request, next *placement) bool {
	a.passing = r
	defer func() { a.passing = nil }()
	limitsBoth := func(q *queue) bool {
		return q.holds(next.request) && slices.ContainsFunc(r.Resources.Names(), func(name string) bool { return a.limitOf(q, r.Partition, name) < endless })
	}
	return slices.ContainsFunc(a.queue(r.Queue).lineage(), limitsBoth) || slices.ContainsFunc(next.nodes, func(n *node) bool { return passes(n, a.allChecks(r)) })
}

// notPassed leaves out the reservations that owe room to the request which is passing.
func (a *Allocator) notPassed(r *request, claims []*claim, lacking func() []string) []*claim {
	if r != a.passing {
		return claims
	}
	seated := filter(a.charged(a.queue(r.Queue), r.Partition), func(x *allocation) bool { return x.request == r && x.born == 0 })
	w := want{request: r, allocations: r.unit() - len(seated), lacking: lacking()}
	return filter(claims, func(c *claim) bool { return c.kind != reservation || !a.owes(c.owner, a.withReservations(a.use), w) })
}

func (a *Allocator) withReservations(has usage) usage {
	return func(q *queue, partition string) events.Resources {
		return plus(has(q, partition), keptBy(slices.DeleteFunc(a.claimsUnder(q, partition), (*claim).isClearing)), 1)
	}
}

// contestedOn returns what a request would lack in a view of a node, if the others' reservations were in use too.
func (a *Allocator) contestedOn(r *request, view, n *node) []string {
	others := filter(a.claimsOn(n), func(c *claim) bool { return !c.isClearing() && c.owner != r })
	return a.lacksOn(r, withClaims(view, n, others...)).Names()
}

func (a *Allocator) contestedUnderMaxes(r *request, allocations int) (names []string) {
	for _, m := range a.contestedMaxes(r, r.Partition, allocations) {
		names = append(names, m.name)
	}
	return names
}

// watchReservations returns a function to call once a request has taken some nodes. It lets the owners of the reservations
// that this has put off earn turns.
func (a *Allocator) watchReservations(r *request, nodes []*node) (notePutOff func()) {
	underMaxes, begins := a.inTheWayUnderMaxes(a.newcomer(r), r.Partition, r.unit()), map[*claim]events.Time{}
	var onNodes []*claim
	for _, n := range unique(nodes) {
		for _, c := range filter(a.claimsOn(n), func(c *claim) bool { return c.owner != r }) {
			onNodes, begins[c] = append(onNodes, c), a.forecast().begin(c)
		}
	}
	return func() {
		for _, c := range append(filter(onNodes, func(c *claim) bool { return a.forecast().begin(c) > begins[c] }), underMaxes...) {
			if c.kind == reservation && c.owner != r {
				a.noteYielded(c.owner)
			}
		}
	}
}
