package preempt

import (
	"math"
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// lookWork is the work of looking at one request.
const lookWork = 4

// debtors has what the quick tests need, which spare most requests a search. Each part is worked out when it is first needed.
type debtors struct {
	// leaves has, for each partition, the leaves that use and reserve more of some resource than their guarantee.
	leaves    map[state.PartitionID][]state.AccountID
	borrowers map[state.PartitionID]bool
	// leaf is the last one that was asked about. Owed is false if no other leaf can owe it anything.
	leaf state.AccountID
	owed bool
	// lowest is the lowest priority that runs in it, if that has been looked up.
	lowest *int32
}

func (b *debtors) on(s *state.State, partition state.PartitionID) []state.AccountID {
	if b.leaves == nil {
		b.leaves = map[state.PartitionID][]state.AccountID{}
	}
	if _, known := b.leaves[partition]; !known {
		b.leaves[partition] = nil
		b.addUnder(s, s.Partition(partition).Root)
	}
	return b.leaves[partition]
}

func (b *debtors) addUnder(s *state.State, id state.AccountID) {
	if s.Queue(s.Account(id).Queue).Policy.IsLeaf() && isOver(s, id) {
		b.leaves[s.Account(id).Partition] = append(b.leaves[s.Account(id).Partition], id)
	}
	for child := range s.Children(s.Account(id)) {
		b.addUnder(s, child)
	}
}

// add notes a leaf that has been given a clearing.
func (b *debtors) add(s *state.State, leaf state.AccountID) {
	if partition := s.Account(leaf).Partition; isOver(s, leaf) && !slices.Contains(b.on(s, partition), leaf) {
		b.leaves[partition] = append(b.leaves[partition], leaf)
	}
}

func isOver(s *state.State, id state.AccountID) bool {
	a := s.Account(id)
	return !new(a.Load().Beyond(&s.Entitlement(a).Guarantee)).IsZero()
}

// mightTakeAnything is false only if a request has no right to any work or reservation.
func (p *Planner) mightTakeAnything(r *state.Request) bool {
	if !p.MightTakeFor(r) {
		return false
	}
	amount := resource.Vector{}.Plus(&p.s.Shape(r.Shape).Ask, int64(r.GangSize()))
	return p.hasBorrowers(p.s.Account(r.Account).Partition) || p.outranksWork(r) || p.mightBeOwed(r.Account, &amount)
}

// MightTakeFor is false only if no request of a leaf, at this one's priority or below, has a right to anything.
func (p *Planner) MightTakeFor(r *state.Request) bool {
	if b := &p.debtors; b.leaf != r.Account {
		// Another leaf's plans may have made work takeable that earlier searches left out.
		p.round++
		b.leaf, b.owed, b.lowest = r.Account, p.mightBeOwed(r.Account, new(p.s.Names.Least())), nil
	}
	return p.debtors.owed || p.hasBorrowers(p.s.Account(r.Account).Partition) || p.outranksWork(r)
}

func (p *Planner) mightBeOwed(leaf state.AccountID, amount *resource.Vector) bool {
	g, anything := rules.Guarantees{State: p.s}, p.s.Names.Least()
	if !g.AnyUnspent(leaf, amount) {
		return false
	}
	debtors := p.debtors.on(p.s, p.s.Account(leaf).Partition)
	p.Work += len(debtors)
	return slices.ContainsFunc(debtors, func(debtor state.AccountID) bool {
		return g.MightOwe(rules.Holder{Leaf: debtor, Ask: &anything, Reserves: true}, leaf, amount)
	})
}

func (p *Planner) hasBorrowers(id state.PartitionID) bool {
	partition := p.s.Partition(id)
	found, known := p.debtors.borrowers[id]
	if known || !p.s.Policy.IsShared(partition.Name) {
		return found
	}
	for a := range p.s.Charged(p.s.Account(partition.Root)) {
		found = p.s.Borrowed(p.s.Request(p.s.Allocation(a).Request), p.s.Node(p.s.Allocation(a).Node))
		if found {
			break
		}
	}
	if p.debtors.borrowers == nil {
		p.debtors.borrowers = map[state.PartitionID]bool{}
	}
	p.debtors.borrowers[id] = found
	return found
}

func (p *Planner) outranksWork(r *state.Request) bool {
	if p.s.Leaf(r).LeastPriority >= r.Priority {
		return false
	}
	if p.debtors.lowest == nil {
		lowest := int32(math.MaxInt32)
		for id := range p.s.Charged(p.s.Account(r.Account)) {
			lowest = min(lowest, p.s.Request(p.s.Allocation(id).Request).Priority)
		}
		p.debtors.lowest = &lowest
	}
	return *p.debtors.lowest < r.Priority
}
