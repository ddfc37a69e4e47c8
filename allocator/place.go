package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/fit"
	"github.com/allot/allot/allocator/order"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// placement is a request, and the node that it is about to be granted room on or, for a gang, each member's.
type placement struct {
	request state.RequestID
	nodes   []state.NodeID
}

// place grants allocations, and keeps reservations up, until nothing more changes.
func (a *Allocator) place() {
	a.reshare()
	if !a.unplaced {
		return
	}
	a.grantAlone()
	// A round that decides anything calls for another: a grant, or the end of one reservation, may end the next.
	for again := true; again; {
		before := a.s.N
		a.tendReservations()
		if !a.grantAll() {
			a.lapseHolds()
		} else if len(a.s.Holders()) == 0 {
			break // the search ended by finding nothing, and there is nothing to tend
		}
		again = a.s.N != before
	}
	a.unplaced, a.changeDue = false, order.Earliest(a.nextReservationChange(), a.s.NextRefill())
}

// grantAlone needs no search to make the first grant to a request that waits alone.
func (a *Allocator) grantAlone() {
	if r := a.s.Request(a.step.alone); a.step.alone != 0 && len(a.judge.Limits(r, r.Account)) == 0 {
		probe := a.judge.Probe(r)
		if a.placer.nodes = probe.Find(a.placer.nodes[:0], a.s.Account(r.Account).Partition); len(a.placer.nodes) > 0 {
			a.grant(placement{a.step.alone, a.placer.nodes})
		}
	}
	a.fileAlone()
}

// grantAll grants one allocation at a time, each to the first request in order
// that can be placed, unless one that it would pass reserves first. It reports whether it decided anything.
func (a *Allocator) grantAll() bool {
	search, before := &a.placer, a.s.N
	for search.a, search.Judge = a, a.judge; a.order.Search(search); {
		if !a.reserveAhead(search.found) {
			a.grant(a.yieldToPriority(placement{search.found.Request, search.nodes}))
		}
	}
	return a.s.N != before
}

// placer stops a search at the first candidate that can be placed.
type placer struct {
	*fit.Judge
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
		if limits[len(limits)-1].Code == events.LimitStrictOrder && s.Account(r.Account).Holds == 0 {
			return order.NextLeaf
		}
		if slices.ContainsFunc(limits, fit.IsGrantRate) {
			p.a.order.SetAside(c.Request, order.Paced)
		}
		return order.NextLane
	}
	strict := s.Leaf(r).Policy.Ordering == events.OrderingStrict
	if strict && !p.EverFits(r) {
		return order.NextLane
	}
	probe := p.Probe(r)
	if p.found, p.nodes = c, probe.Find(p.nodes[:0], partition); len(p.nodes) > 0 {
		return order.Stop
	}
	// A lane may sleep only if nothing but more room on a node could change the
	// answer, and if searches will come by to wake it, which in a strict leaf they may not.
	if !strict && probe.NeedsMoreRoom() {
		p.a.order.SetAsleep(c.Lane, true)
	}
	return order.NextLane
}

// wake wakes a candidate if it fits on a node that has gained room, reserved or not.
func (p *placer) wake(c order.Candidate, partition state.PartitionID) bool {
	probe := p.Probe(p.a.s.Request(c.Request))
	for _, id := range p.a.order.Grown() {
		if n := p.a.s.Node(id); n.PartitionID == partition && (probe.Fits(n) || probe.MetReservation()) {
			p.a.order.SetAsleep(c.Lane, false)
			return true
		}
	}
	return false
}

// yieldToPriority keeps a soft wait from inverting priority. If a placement
// would take the last room that a more urgent request of the same app is only
// declining, that request stops waiting and is placed instead.
func (a *Allocator) yieldToPriority(next placement) placement {
	var unharmed *state.Request
	for _, id := range a.order.DecliningAbove(a.s.Request(next.request)) {
		urgent := a.s.Request(id)
		if unharmed != nil && a.differOnlyInPreference(urgent, unharmed) {
			continue
		}
		if nodes := a.lastChance(urgent, next); len(nodes) > 0 {
			return a.yieldToPriority(placement{id, nodes})
		}
		unharmed = urgent
	}
	return next
}

// differOnlyInPreference is true of the many tasks of a job that each want to be near their own data. It is never wrongly so.
func (a *Allocator) differOnlyInPreference(x, y *state.Request) bool {
	plain := func(r *state.Request) bool {
		return !r.Gang && r.DebtLimit() == 0 && len(a.s.Shape(r.Shape).Rules) == 0 && a.s.Leaf(r).Policy.Ordering != events.OrderingStrict
	}
	return len(a.s.Holders()) == 0 && plain(x) && plain(y) && x.Account == y.Account &&
		slices.Equal(a.s.Shape(x.Shape).Needs, a.s.Shape(y.Shape).Needs)
}

// lastChance returns where urgent could go if it stopped waiting, provided that it could go nowhere after next.
func (a *Allocator) lastChance(urgent *state.Request, next placement) []state.NodeID {
	n, lesser := a.s.Node(next.nodes[0]), a.s.Request(next.request)
	own := a.s.Account(urgent.Account).Partition == n.PartitionID
	// A borrower gives way to the partition's own requests, whatever its priority.
	if !own && (!a.s.Borrowed(urgent, n) || !a.s.Borrowed(lesser, n)) {
		return nil
	}
	if len(a.judge.Limits(urgent, a.s.FindAccount(a.s.Account(urgent.Account).Queue, n.PartitionID))) > 0 {
		return nil
	}
	probe := a.judge.Probe(urgent)
	probe.StopWaiting()
	nodes := probe.Find(nil, n.PartitionID)
	if len(nodes) == 0 {
		return nil
	}
	trial, granted := a.judge.Trial(), a.judge.Probe(lesser)
	defer trial.Rewind(0)
	for _, node := range next.nodes {
		trial.Grant(&granted, node)
	}
	if probe.Placeable() {
		return nil
	}
	return nodes
}

func (a *Allocator) grant(p placement) {
	r := a.s.Request(p.request)
	if a.usesUpReservation(r, p.nodes[0]) {
		a.unreserve(r)
	}
	probe := a.judge.Probe(r)
	for rank, node := range p.nodes {
		n := a.s.Node(node)
		fact := &events.Allocated{
			Grant: a.s.Grant(r, r.Granted, n), GPUs: probe.Devices(node), Payload: r.Payload, Borrowed: a.s.Borrowed(r, n),
			PacedTo: a.s.PaceAfterGrant(r),
		}
		if r.Gang {
			fact.Rank, fact.Leader = new(rank), a.s.Node(p.nodes[0]).Node
		}
		a.emit(fact)
	}
	a.wrapUp(p.request)
}

// usesUpReservation is false only while room is still held for more of the request's allocations.
func (a *Allocator) usesUpReservation(r *state.Request, node state.NodeID) bool {
	return !r.IsHeld() || r.Gang || r.Pending() == 1 || r.Reservation.Members == 1 && r.Reservation.Spots[0].Node == node
}
