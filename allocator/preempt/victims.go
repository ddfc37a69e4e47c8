package preempt

import (
	"cmp"
	"iter"
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// class is the first thing that victims are ordered by.
type class int

const (
	reservation class = iota
	borrowed
	owned
)

// victim is a reservation, or an allocation along with the rest of its gang.
type victim struct {
	class       class
	request     state.RequestID
	account     state.AccountID
	priority    int32
	born        uint64
	allocation  state.AllocationID
	reservation *state.Reservation
}

func (p *Planner) victimOf(id state.AllocationID) victim {
	a := p.s.Allocation(id)
	r := p.s.Request(a.Request)
	v := victim{class: owned, request: a.Request, account: p.s.UserAccount(a.UserAccount).Account, priority: r.Priority, born: a.Born, allocation: id}
	if p.s.Borrowed(r, p.s.Node(a.Node)) {
		v.class = borrowed
	}
	return v
}

func (p *Planner) reservationOf(id state.RequestID) victim {
	r := p.s.Request(id)
	return victim{request: id, account: r.Account, priority: r.Priority, born: r.Reservation.Seniority, reservation: r.Reservation}
}

// compare is negative if a is taken before b.
func (d *draft) compare(a, b victim) int {
	if a.class == b.class && a.account != b.account {
		return cmp.Compare(d.leafRank[a.account], d.leafRank[b.account])
	}
	return compareInLeaf(a, b)
}

func compareInLeaf(a, b victim) int {
	if a.class != b.class || a.priority != b.priority {
		return cmp.Or(cmp.Compare(a.class, b.class), cmp.Compare(a.priority, b.priority))
	}
	return cmp.Compare(b.born, a.born)
}

// allocationsIn returns all that are charged to a leaf's account, in the order that they are taken.
func (p *Planner) allocationsIn(leaf state.AccountID) []victim {
	victims, known := p.inLeaf[leaf]
	if !known {
		for id := range p.s.Charged(p.s.Account(leaf)) {
			victims = append(victims, p.victimOf(id))
		}
		slices.SortFunc(victims, compareInLeaf)
		p.inLeaf[leaf] = victims
	}
	return victims
}

// rankLeaves orders the leaves as they would be served now, in reverse.
func (d *draft) rankLeaves() {
	d.leaves = d.appendLeaves(d.leaves[:0], d.s.PartitionOf(d.r).Root)
	d.leafRank = make(map[state.AccountID]int, len(d.leaves))
	for rank, leaf := range d.leaves {
		d.leafRank[leaf] = rank
	}
	d.Work += len(d.leaves)
}

func (d *draft) appendLeaves(leaves []state.AccountID, id state.AccountID) []state.AccountID {
	if d.s.Queue(d.s.Account(id).Queue).Policy.IsLeaf() {
		return append(leaves, id)
	}
	type child struct {
		id   state.AccountID
		rank rules.QueueRank
	}
	var children []child
	for id := range d.s.Children(d.s.Account(id)) {
		a := d.s.Account(id)
		rank := rules.QueueRankOf(d.s, d.s.Queue(a.Queue), d.s.PartitionOf(d.r), &d.s.Entitlement(a).Guarantee, new(owed(a)))
		children = append(children, child{id, rank})
	}
	slices.SortFunc(children, func(a, b child) int { return b.rank.Compare(&a.rank) })
	for _, c := range children {
		leaves = d.appendLeaves(leaves, c.id)
	}
	return leaves
}

// victims yields all that the request may take, in order. Each is judged as it is reached.
func (d *draft) victims() iter.Seq[victim] {
	return func(yield func(victim) bool) {
		for _, leaf := range d.leaves {
			if reserver := d.s.Account(leaf).ReservedFor; reserver != 0 && !d.offer([]victim{d.reservationOf(reserver)}, yield) {
				return
			}
		}
		for _, class := range []class{borrowed, owned} {
			for _, leaf := range d.leaves {
				if !d.offer(d.ofClass(leaf, class), yield) {
					return
				}
			}
		}
	}
}

// ofClass returns a leaf's allocations of a class, unless it is plain that none may be taken.
func (d *draft) ofClass(leaf state.AccountID, c class) []victim {
	if c == borrowed && !d.s.Policy.IsShared(d.s.PartitionOf(d.r).Name) {
		return nil
	}
	if c == owned && leaf != d.r.Account {
		if _, allowed := d.mayTakeFrom(victim{class: owned, account: leaf}); !allowed {
			return nil
		}
	}
	all := d.allocationsIn(leaf)
	split, _ := slices.BinarySearchFunc(all, owned, func(v victim, c class) int { return cmp.Compare(v.class, c) })
	if c == borrowed {
		return all[:split]
	}
	return all[split:]
}

// offer yields the victims of one leaf and class, up to the first that may not be taken. It reports whether to go on.
func (d *draft) offer(victims []victim, yield func(victim) bool) bool {
	for _, v := range victims {
		if d.isGone(v) || d.countsTowardsSpread(v) {
			continue
		}
		if _, allowed := d.mayTakeFrom(v); !allowed {
			break
		}
		if !yield(v) {
			return false
		}
	}
	return true
}

func (d *draft) hasVictims() bool {
	for range d.victims() {
		return true
	}
	return false
}

// victimsOn returns the allocations on a node that the request may take, in order.
func (d *draft) victimsOn(n *state.Node) (victims []victim) {
	if d.probe.HasRoom(n) {
		return nil
	}
	victims = make([]victim, 0, n.Allocations.Len)
	for id := range d.s.OnNode(n) {
		if v := d.victimOf(id); !d.isGone(v) && !d.countsTowardsSpread(v) {
			if _, allowed := d.mayTakeFrom(v); allowed {
				victims = append(victims, v)
			}
		}
	}
	d.Work += int(n.Allocations.Len)
	slices.SortFunc(victims, d.compare)
	return victims
}

func (d *draft) isGone(v victim) bool {
	return v.reservation == nil && d.s.Allocation(v.allocation).Gone
}

func (d *draft) askOf(v victim) *resource.Vector { return &d.s.Shape(d.s.Request(v.request).Shape).Ask }

// allocationsOf returns the allocations that stop if a victim is taken.
func (d *draft) allocationsOf(v victim) []state.AllocationID {
	if r := d.s.Request(v.request); r.Gang {
		return slices.Collect(d.s.OfRequest(r))
	}
	return []state.AllocationID{v.allocation}
}

func (d *draft) nodesOf(v victim) (nodes []state.NodeID) {
	if v.reservation != nil {
		for _, spot := range v.reservation.Spots {
			nodes = append(nodes, spot.Node)
		}
		return nodes
	}
	for _, id := range d.allocationsOf(v) {
		nodes = append(nodes, d.s.Allocation(id).Node)
	}
	return nodes
}

func (d *draft) setGone(v victim, gone bool) {
	switch {
	case v.reservation == nil:
		for _, id := range d.allocationsOf(v) {
			d.trial.SetGone(id, gone)
		}
	case gone:
		d.trial.SetReservation(v.request, nil)
	default:
		d.trial.SetReservation(v.request, v.reservation)
	}
}
