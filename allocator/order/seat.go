package order

import (
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// seatID is the handle of a seat. Each account has two: one for its
// partition's own requests, and one for borrowers.
type seatID int32

func seatOf(account state.AccountID, borrowing bool) seatID {
	if account == 0 {
		return 0
	}
	return seatID(2*int32(account) + count(borrowing))
}

func (id seatID) account() state.AccountID { return state.AccountID(id / 2) }
func (id seatID) borrowing() bool          { return id%2 == 1 }

// seat is an account's place among its siblings. It is taken only while something waits under it.
type seat struct {
	taken  bool
	parent seatID // kept here, since the account may go before the seat does
	seats  seatID // the tree of its children, for a parent
	lanes  LaneID // the tree of its lanes, for a leaf
}

// summary is the least that any of some lanes asks for.
type summary struct {
	awake, asleep resource.Bound
	tags          state.Tags  // of those asleep
	since         events.Time // the start of the longest wait
}

func (s *summary) merge(other *summary) {
	s.awake.Lower(&other.awake)
	s.since = min(s.since, other.since)
	if other.tags != 0 {
		s.asleep.Lower(&other.asleep)
		s.tags |= other.tags
	}
}

func (x *Index) touch(id seatID) {
	if last := len(x.unsettled) - 1; last < 0 || x.unsettled[last] != id {
		x.unsettled = append(x.unsettled, id)
	}
}

// settle brings the touched seats, and all above them, up to date.
func (x *Index) settle() {
	slices.Sort(x.unsettled)
	for _, id := range slices.Compact(x.unsettled) {
		for id != 0 {
			id = x.reseat(id)
		}
	}
	x.unsettled = x.unsettled[:0]
}

// reseat puts a seat where it belongs among its siblings, and returns its parent.
func (x *Index) reseat(id seatID) seatID {
	st, account := x.seats.At(id), x.s.Account(id.account())
	if !st.taken {
		st.parent = seatOf(account.Parent, id.borrowing())
	}
	siblings := &x.passes
	if st.parent != 0 {
		siblings = &x.seats.At(st.parent).seats
	}
	wasTaken := st.taken
	if st.taken = (st.seats != 0 || st.lanes != 0) && account.Queue != 0; !st.taken {
		if wasTaken {
			x.seatTrees.Remove(siblings, id)
		}
		return st.parent
	}
	standing, sum := x.standing(id, account), x.summarizeSeat(st, account)
	if wasTaken {
		x.seatTrees.Move(siblings, id, standing, sum)
	} else {
		x.seatTrees.Insert(siblings, id, standing, sum)
	}
	return st.parent
}

func (x *Index) standing(id seatID, a *state.Account) Standing {
	partition := x.s.Partition(a.Partition)
	if a.Parent == 0 {
		return passStanding(partition.Name, id.borrowing())
	}
	return StandingOf(x.s, x.s.Queue(a.Queue), partition, &a.Guarantee, new(a.Claimed()))
}

// summarizeSeat hides the lanes of a queue that is at its max, or on a
// partition with no nodes, so that no search goes there.
func (x *Index) summarizeSeat(st *seat, a *state.Account) summary {
	var sum summary
	if st.lanes != 0 {
		sum = *x.laneTrees.Summary(st.lanes)
	} else {
		sum = *x.seatTrees.Summary(st.seats)
	}
	if !sum.awake.Within(new(headroom(a))) || x.s.Partition(a.Partition).Nodes == 0 {
		sum.awake = resource.Nothing
	}
	return sum
}

// headroom bounds the asks that an account's own limit lets through.
func headroom(a *state.Account) resource.Bound {
	left := func(slot resource.Slot) int64 { return max(0, a.Limit.At(slot)-a.Used.At(slot)) }
	others := int64(0)
	for slot := resource.Disk; slot < a.Limit.Len(); slot++ {
		others = resource.Sum(others, left(slot))
	}
	return resource.Bound{left(resource.CPU), left(resource.Memory), left(resource.GPU), others, 1}
}
