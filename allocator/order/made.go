package order

import (
	"cmp"
	"slices"
	"strings"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// madeSeats is the seats of the leaves that one template has made. Each new leaf changes the guarantee of
// them all, so they are not kept by standing. Each is filed under its dominant resource, by how much it has
// of that, which is their order under any guarantee.
//
// A new guarantee may make another resource dominant. The seat then comes too early
// in its tree, and never too late, so it is moved only when a search comes to it.
type madeSeats struct {
	// trees has one for the seats with no share, and then one for each slot.
	trees []seatID
	// limit is the one that their summaries were made under.
	limit resource.Vector
}

func treeOf(slot resource.Slot) int { return int(slot - resource.NoSlot) }

func (m *madeSeats) root(slot resource.Slot) *seatID {
	for len(m.trees) <= treeOf(slot) {
		m.trees = append(m.trees, 0)
	}
	return &m.trees[treeOf(slot)]
}

type madeRank struct {
	claimed int64
	path    string
}

func (r *madeRank) compare(other *madeRank) int {
	if r.claimed != other.claimed {
		return cmp.Compare(r.claimed, other.claimed)
	}
	return strings.Compare(r.path, other.path)
}

type madeSummary struct {
	summary
	// blocked is the least limit that could let through any of the lanes that the present one hides.
	blocked resource.Bound
}

func (s *madeSummary) merge(other *madeSummary) {
	s.summary.merge(&other.summary)
	s.blocked.Lower(&other.blocked)
}

// fileMade puts a made leaf's seat in its tree, or moves it there.
func (x *Index) fileMade(id seatID, a *state.Account, wasTaken bool) {
	st, claimed := x.seats.At(id), a.Claimed()
	slot := x.dominant(a, &claimed, st.slot)
	rank, sum := madeRank{claimed.At(slot), x.s.Queue(a.Queue).Path}, x.summarizeMade(st, a)
	if wasTaken && slot == st.slot {
		x.madeTrees.Move(x.made[st.parent].root(slot), id, rank, sum)
		return
	}
	if wasTaken {
		x.madeTrees.Remove(x.made[st.parent].root(st.slot), id)
	} else if parent := x.seats.At(st.parent); parent.madeSeats == 0 {
		parent.madeSeats, x.made[st.parent] = 1, &madeSeats{limit: x.s.Entitlement(a).Limit}
	} else {
		parent.madeSeats++
	}
	st.slot = slot
	x.madeTrees.Insert(x.made[st.parent].root(slot), id, rank, sum)
}

func (x *Index) removeMade(id seatID) {
	st := x.seats.At(id)
	x.madeTrees.Remove(x.made[st.parent].root(st.slot), id)
	parent := x.seats.At(st.parent)
	if parent.madeSeats--; parent.madeSeats == 0 {
		delete(x.made, st.parent)
	}
}

// dominant returns a resource that gives an account its share, the one given if that does, or NoSlot if the share is 0.
func (x *Index) dominant(a *state.Account, claimed *resource.Vector, slot resource.Slot) resource.Slot {
	whole := &x.s.Entitlement(a).Guarantee
	if total := &x.s.Partition(a.Partition).Total; x.s.Share(whole, total).Num == 0 {
		whole = total
	}
	share := x.s.Share(claimed, whole)
	switch {
	case share.Num == 0:
		return resource.NoSlot
	case x.s.Policy.Calculator == events.CalculatorMemory:
		return resource.Memory
	}
	for next := resource.CPU; whole.At(slot) == 0 || share.Compare(resource.Ratio{Num: claimed.At(slot), Den: whole.At(slot)}) != 0; next++ {
		slot = next
	}
	return slot
}

func (x *Index) summarizeMade(st *seat, a *state.Account) madeSummary {
	sum := madeSummary{*x.laneTrees.Summary(st.lanes), resource.Nothing}
	if sum.awake == resource.Nothing || sum.awake.Within(new(x.headroom(a))) {
		return sum
	}
	sum.blocked, sum.awake = sum.awake, resource.Nothing
	for slot := range resource.Disk {
		if sum.blocked[slot] > 0 {
			sum.blocked[slot] = resource.Sum(sum.blocked[slot], a.Used.At(slot))
		}
	}
	return sum
}

func (x *Index) summaryOfMade(parent seatID) summary {
	sum := noLanes
	for _, root := range x.made[parent].trees {
		if root != 0 {
			sum.merge(&x.madeTrees.Summary(root).summary)
		}
	}
	return sum
}

// reshareMade follows a change in the limit of a parent's made leaves. With all, it also follows one in what they use.
func (x *Index) reshareMade(parent seatID, all bool) {
	m, limit := x.made[parent], x.s.Account(parent.account()).EntitlementOfMade().Limit
	grew := false
	for slot := range max(limit.Len(), m.limit.Len()) {
		grew, all = grew || limit.At(slot) > m.limit.At(slot), all || limit.At(slot) < m.limit.At(slot)
	}
	if m.limit = limit; !grew && !all {
		return
	}
	room := roomUnder(&limit, &resource.Vector{})
	wanted := func(sum *madeSummary) bool { return all || sum.blocked.Within(&room) }
	var seats []seatID
	for _, root := range m.trees {
		for id := x.madeTrees.First(root, wanted); id != 0; id = x.madeTrees.Next(id, wanted) {
			seats = append(seats, id)
		}
	}
	for _, id := range seats {
		x.reseat(id)
	}
}

// merger goes through the trees of some made seats together, in the order that they are served.
type merger struct {
	x *Index
	// heads has the next seat of each tree that has one.
	heads []head
}

type head struct {
	seat     seatID
	standing Standing
}

func (m *merger) begin(parent seatID, wanted func(*summary) bool) {
	made := m.x.made[parent]
	for tree := 0; tree < len(made.trees); tree++ { // which may grow meanwhile
		m.goOnFrom(m.x.madeTrees.First(made.trees[tree], wantedMade(wanted)), wanted)
	}
}

func wantedMade(wanted func(*summary) bool) func(*madeSummary) bool {
	return func(sum *madeSummary) bool { return wanted == nil || wanted(&sum.summary) }
}

// goOnFrom finds a tree's next head, and moves those before it that belong in other trees.
func (m *merger) goOnFrom(id seatID, wanted func(*summary) bool) {
	x := m.x
	for id != 0 {
		st, a := x.seats.At(id), x.s.Account(id.account())
		if x.dominant(a, new(a.Claimed()), st.slot) == st.slot {
			m.offer(id, a)
			return
		}
		next := x.madeTrees.Next(id, wantedMade(wanted))
		x.fileMade(id, a, true)
		m.offer(id, a)
		id = next
	}
}

// offer makes a seat the head of its tree, unless that has an earlier one.
func (m *merger) offer(id seatID, a *state.Account) {
	offered, slot := head{id, m.x.standing(id, a)}, m.x.seats.At(id).slot
	i := slices.IndexFunc(m.heads, func(h head) bool { return m.x.seats.At(h.seat).slot == slot })
	if i < 0 {
		m.heads = append(m.heads, offered)
	} else if offered.standing.Compare(&m.heads[i].standing) < 0 {
		m.heads[i] = offered
	}
}

// first returns the index of the head that is served first, or -1.
func (m *merger) first() int {
	first := -1
	for i := range m.heads {
		if first < 0 || m.heads[i].standing.Compare(&m.heads[first].standing) < 0 {
			first = i
		}
	}
	return first
}

func (m *merger) pass(i int, wanted func(*summary) bool) {
	id := m.heads[i].seat
	m.heads = slices.Delete(m.heads, i, i+1)
	m.goOnFrom(m.x.madeTrees.Next(id, wantedMade(wanted)), wanted)
}
