package naive

import (
	"cmp"
	"slices"

	"github.com/allot/allot/events"
)

// victim is an allocation along with the rest of its gang or, if it has none, a reservation.
type victim struct {
	owner       *request
	allocation  *allocation
	reservation *reservation
}

func (v victim) nodes() []*node {
	if v.allocation == nil {
		return v.reservation.nodes
	}
	return nodesUnder(v.allocation.withGang())
}

func (v victim) isGone() bool {
	if v.allocation == nil {
		return v.owner.reservation == nil
	}
	return v.allocation.hasLeft()
}

func (v victim) remove() {
	if v.allocation == nil {
		v.owner.reservation = nil
		return
	}
	for _, x := range v.allocation.withGang() {
		x.leave()
	}
}

func (v victim) putBack() {
	if v.allocation == nil {
		v.owner.reservation = v.reservation
		return
	}
	for _, x := range v.allocation.withGang() {
		x.enter()
	}
}

func (v victim) born() uint64 {
	if v.allocation == nil {
		return v.reservation.seniority
	}
	return v.allocation.born
}

// owed is what runs, and what is being cleared.
func (a *Allocator) owed(q *queue, partition string) events.Resources {
	return plus(used(a.charged(q, partition)), a.reservedIn(q, partition, (*request).isHeld), 1)
}

// rankVictims lists all that is on the request's partition, in the order that it would be taken now.
func (p *plan) rankVictims() {
	a, partition := p.a, p.r.Partition
	root := a.queue(events.RootQueue)
	p.victims = nil
	for _, reserver := range filter(a.reservers(), func(r *request) bool { return r.Partition == partition }) {
		p.victims = append(p.victims, victim{owner: reserver, reservation: reserver.reservation})
	}
	for _, x := range a.charged(root, partition) {
		p.victims = append(p.victims, victim{owner: x.request, allocation: x})
	}
	served := leavesOf(a.inOrder(root, partition, a.owed, a.requests))
	slices.SortFunc(p.victims, func(x, y victim) int {
		return cmp.Or(
			trueFirst(x.allocation == nil, y.allocation == nil),
			trueFirst(a.borrows(x.owner, partition), a.borrows(y.owner, partition)),
			slices.Index(served, y.owner.Queue)-slices.Index(served, x.owner.Queue),
			cmp.Compare(x.owner.Priority, y.owner.Priority),
			cmp.Compare(y.born(), x.born()))
	})
}

// isProtected reports whether a victim is out of the request's reach, whoever is over a guarantee.
func (p *plan) isProtected(v victim) bool {
	if v.allocation == nil {
		return v.reservation.held
	}
	preemptible := inherited(p.a.queue(v.owner.Queue), func(q *queue) *bool { return q.Preemptible })
	spreads := slices.ContainsFunc(p.r.Constraints, func(c events.Constraint) bool { return c.Limit > 0 })
	return preemptible != nil && !*preemptible || spreads && v.owner.app() == p.r.app()
}

// rightTo reports whether the request may take a victim, and which of its own queues must stay within their guarantees for that.
func (p *plan) rightTo(v victim) (bound []*queue, allowed bool) {
	a, r := p.a, p.r
	switch {
	case p.isProtected(v):
		return nil, false
	case a.borrows(v.owner, r.Partition):
		return nil, true
	case v.owner.Queue == r.Queue:
		return nil, v.owner.Priority < r.Priority || v.allocation == nil && a.isAhead(r, v.owner)
	}
	for _, q := range a.apart(v.owner, r) {
		has := a.owed(q, r.Partition)
		if v.allocation == nil {
			has = plus(has, v.owner.Resources, v.owner.reservedMembers())
		}
		if a.withinGuarantee(q, r.Partition, has) {
			return nil, false
		}
	}
	bound = a.apart(r, v.owner)
	return bound, p.staysWithin(bound)
}

func (p *plan) mayTake(v victim) bool {
	if v.isGone() {
		return false
	}
	_, allowed := p.rightTo(v)
	return allowed
}

// apart returns the queues of a request that are below the one that it has in common with another.
func (a *Allocator) apart(r, other *request) []*queue {
	return filter(a.queue(r.Queue).lineage(), func(q *queue) bool { return !q.holds(other) })
}

// staysWithin reports whether some queues are within their guarantees, with the members still to be seated.
func (p *plan) staysWithin(queues []*queue) bool {
	return !slices.ContainsFunc(queues, func(q *queue) bool {
		return !p.a.withinGuarantee(q, p.r.Partition, plus(p.a.owed(q, p.r.Partition), p.r.Resources, p.unseated))
	})
}
