package allocator

import (
	"github.com/allot/allot/allocator/index/fit"
	"github.com/allot/allot/allocator/index/order"
	"github.com/allot/allot/allocator/invariants"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// placement is a grant that is about to be made: a request, and its node or, for a gang, the node of each member.
type placement struct {
	request state.RequestID
	nodes   []state.NodeID
}

// place grants allocations and updates reservations, until nothing more changes.
func (a *Allocator) place() {
	a.reshare()
	if !a.unplaced {
		return
	}
	a.grantAlone()
	// A grant, or the end of a reservation, may end another reservation. So a round that decides anything is followed by another.
	for again := true; again; {
		before := a.s.N
		a.updateReservations()
		if !a.grantAll() {
			a.expireHeldRoom()
		} else if len(a.s.Reservers()) == 0 {
			break // the last search found nothing, and there are no reservations
		}
		again = a.s.N != before
	}
	a.unplaced = false
	a.setClusterTimer(recheck, state.Earliest(a.nextReservationChange(), rules.NextLimitEnd(a.s)))
}

// grantAlone makes the first grant to a new request when no other waits. That needs no search of the order.
func (a *Allocator) grantAlone() {
	if r := a.s.Request(a.step.alone); a.step.alone != 0 && len(a.fit.Limits(r, r.Account)) == 0 {
		a.placer.nodes = a.fit.Probe(r).Find(a.placer.nodes[:0], a.s.Account(r.Account).Partition)
		if len(a.placer.nodes) > 0 {
			a.grant(placement{a.step.alone, a.placer.nodes})
		}
	}
	a.fileAlone()
}

// grantAll grants one allocation at a time, each to the first request in order that can be placed.
// A request that the grant would pass may reserve first. It reports whether it decided anything.
func (a *Allocator) grantAll() bool {
	before := a.s.N
	for a.search() {
		if found := a.placer.found; !a.reserveAhead(found) {
			a.grant(a.yieldToPriority(placement{found.Request, a.placer.nodes}))
		}
	}
	return a.s.N != before
}

// search reports whether any request can be placed, and leaves the first in a.placer.
func (a *Allocator) search() bool {
	a.placer.a, a.placer.Index = a, a.fit
	found := a.order.Search(&a.placer)
	if invariants.Enabled && invariants.Affordable(a.Objects()) {
		a.verifySearch(found)
	}
	return found
}

// placer stops a search at the first candidate that can be placed.
type placer struct {
	*fit.Index
	a     *Allocator
	found order.Candidate
	nodes []state.NodeID
}

// Try implements [order.Placer].
func (p *placer) Try(c order.Candidate) order.Step {
	s := p.a.s
	r, partition := s.Request(c.Request), s.Account(c.Account).Partition
	if c.Asleep && !p.wake(c, partition) {
		return order.NextLane
	}
	p.SetAsideNeverFitting(r)
	if limits := p.Limits(r, c.Account); len(limits) > 0 {
		return p.skip(c, limits)
	}
	strict := rules.InStrictLeaf(s, r)
	if strict && !p.EverFits(r) {
		return order.NextLane
	}
	probe := p.Probe(r)
	p.found, p.nodes = c, probe.Find(p.nodes[:0], partition)
	if len(p.nodes) > 0 {
		return order.Stop
	}
	// Only a search can wake a lane, and in a strict leaf the search may stop short of it.
	if !strict && probe.CanSleep() {
		p.a.order.SetAsleep(c.Lane, true)
	}
	return order.NextLane
}

// skip says how a search goes on from a candidate that limits stop.
func (p *placer) skip(c order.Candidate, limits []events.Limit) order.Step {
	for i := range limits {
		switch code := limits[i].Code; {
		// Strict order also stops every request that ranks further back, unless that has held room.
		case code == events.LimitStrictOrder && p.a.s.Account(p.a.s.Request(c.Request).Account).HeldCount == 0:
			return order.NextLeaf
		case rules.IsTimed(code):
			p.a.order.SetAside(c.Request, order.UntilTimer)
		}
	}
	return order.NextLane
}

// wake wakes a candidate if it fits on a node that has gained room, or if what stops it there could pass at any moment.
func (p *placer) wake(c order.Candidate, partition state.PartitionID) bool {
	probe := p.Probe(p.a.s.Request(c.Request))
	for _, id := range p.a.order.Grown() {
		if n := p.a.s.Node(id); n.PartitionID == partition && (probe.Fits(n) || !probe.CanSleep()) {
			p.a.order.SetAsleep(c.Lane, false)
			return true
		}
	}
	return false
}

func (a *Allocator) grant(p placement) {
	r := a.s.Request(p.request)
	if a.usesUpReservation(r, p.nodes[0]) {
		a.unreserve(r)
	}
	for rank, node := range p.nodes {
		n := a.s.Node(node)
		fact := &events.Allocated{
			Grant: a.s.Grant(r, r.Granted, n), GPUs: a.fit.Devices(r, node), Payload: r.Payload, Borrowed: a.s.Borrowed(r, n),
			PacedTo: rules.DebtAfterGrant(a.s, r),
		}
		if r.Gang {
			fact.Rank, fact.Leader = new(rank), a.s.Node(p.nodes[0]).Node
		}
		a.emit(fact)
	}
	a.wrapUp(p.request)
}

// usesUpReservation reports whether a grant ends the request's reservation. It does unless room is
// held for more of its allocations.
func (a *Allocator) usesUpReservation(r *state.Request, node state.NodeID) bool {
	return !r.IsHeld() || r.Gang || r.Pending() == 1 || r.Reservation.Members == 1 && r.Reservation.Spots[0].Node == node
}
