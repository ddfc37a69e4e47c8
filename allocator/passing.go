package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/index/order"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// passReservations starts, in order, the requests that are kept waiting only by reservations which owe them room. See rules/passing.go.
func (a *Allocator) passReservations() {
	for p, found := a.firstPassing(); found; p, found = a.firstPassing() {
		a.serve(order.Candidate{Lane: a.order.LaneOf(p.request), Request: p.request, Account: a.s.Request(p.request).Account}, p)
		a.place()
	}
}

func (a *Allocator) firstPassing() (placement, bool) {
	if !a.s.Policy.Preemption.Enabled || a.s.ClaimCount() == 0 {
		return placement{}, false
	}
	for _, leaf := range a.order.Leaves() {
		if !a.mightPass(leaf, a.s.Names.Least()) {
			continue
		}
		for id := range a.order.FirstsWithin(leaf, a.fit.LargestRoom(a.s.Account(leaf).Partition)) {
			if nodes := a.placesPastReservations(a.s.Request(id), nil); nodes != nil {
				return placement{id, nodes, true}, true
			}
			if a.hasSpentPassings() {
				return placement{}, false
			}
		}
	}
	return placement{}, false
}

// firstPassingRival returns the first request in order that can start past reservations, competes with a placement, and might be owed room by it.
func (a *Allocator) firstPassingRival(next placement, except []state.RequestID) (placement, bool) {
	if a.s.ClaimCount() == 0 || a.hasSpentPassings() {
		return placement{}, false
	}
	d := a.debtorOf(next)
	for id := range a.order.RivalsWithin(d.holder.Leaf, d.mightOweIn, a.roomAtStake(next)) {
		r := a.s.Request(id)
		if slices.Contains(except, id) || !d.MightOwe(d.holder, r.Account, new(a.startOf(r))) {
			continue
		}
		if nodes := a.placesPastReservations(r, &next); nodes != nil {
			return placement{id, nodes, true}, true
		}
		if a.hasSpentPassings() {
			break
		}
	}
	return placement{}, false
}

// roomAtStake bounds the asks that compete with a placement.
func (a *Allocator) roomAtStake(next placement) (room resource.Bound) {
	leaf := a.s.Account(a.s.Request(next.request).Account)
	for above := a.s.Account(leaf.Parent); above.Parent != 0; above = a.s.Account(above.Parent) {
		if a.s.Queue(above.Queue).Policy.SetsMax(a.s.Partition(leaf.Partition).Name) {
			return a.fit.LargestRoom(leaf.Partition)
		}
	}
	for _, node := range next.nodes {
		room.Raise(new(a.s.Node(node).Room.Bound()))
	}
	return room
}

// canPass reports whether only reservations that owe it room keep a request waiting.
func (a *Allocator) canPass(id state.RequestID) bool {
	r := a.s.Request(id)
	return a.s.Policy.Preemption.Enabled && r.Pending() > 0 && a.placesPastReservations(r, nil) != nil
}

// placesPastReservations returns where a request would go if the reservations that owe it room did not bind it, unless it fits without that.
// Given a placement, the request must compete with it. Each search counts against the step's budget.
func (a *Allocator) placesPastReservations(r *state.Request, rival *placement) []state.NodeID {
	ask, partition := &a.s.Shape(r.Shape).Bound, a.s.Account(r.Account).Partition
	if !a.mightPass(r.Account, a.startOf(r)) || rival == nil && !a.fit.HasRoomFor(ask, partition) || !a.fit.EverFitsOn(r, r.Account) {
		return nil
	}
	undo := a.s.SupposePassing(r)
	var nodes []state.NodeID
	if len(a.fit.Limits(r, r.Account)) == 0 {
		a.step.passings += searchCost(r)
		if probe := a.fit.Probe(r); rival == nil || a.competes(probe, *rival) {
			nodes = probe.Find(nil, partition)
		}
	}
	undo()
	if len(nodes) == 0 || a.fit.Probe(r).PlaceableOn(r.Account) {
		return nil
	}
	return nodes
}

// mightPass is false only if no reservation could owe some amount to a request of a leaf.
func (a *Allocator) mightPass(leaf state.AccountID, amount resource.Vector) bool {
	own := a.s.Account(leaf)
	all := a.s.Account(a.s.Partition(own.Partition).Root)
	return all.Claims-all.HeldCount > own.Claims-own.HeldCount && rules.Guarantees{State: a.s}.AnyUnspent(leaf, &amount)
}

// startOf returns what a request takes at once.
func (a *Allocator) startOf(r *state.Request) resource.Vector {
	return resource.Vector{}.Plus(&a.s.Shape(r.Shape).Ask, int64(r.GangSize()))
}

func (a *Allocator) hasSpentPassings() bool { return a.step.passings >= a.mostSearches() }
