package order

import (
	"math"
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
	seats  seatID // the tree of its configured children, for a parent
	lanes  LaneID // the tree of its lanes, for a leaf

	// madeSeats counts, for a parent, its children that are among [madeSeats].
	madeSeats int32
	// made is true for one of those, which is filed under slot.
	made bool
	slot resource.Slot
	// fair is true while it is listed as a fair leaf in which something runs.
	fair bool
}

// summary is the least that any of some lanes asks for.
type summary struct {
	awake, asleep resource.Bound
	tags          state.Tags  // of those asleep
	since         events.Time // the start of the longest wait, among those that might reserve
	mayFit        bool        // false if all are known never to fit
}

// noLanes is the summary of none.
var noLanes = summary{awake: resource.Nothing, asleep: resource.Nothing, since: math.MaxInt64}

func (s *summary) merge(other *summary) {
	s.awake.Lower(&other.awake)
	s.since, s.mayFit = min(s.since, other.since), s.mayFit || other.mayFit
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
	wasTaken := st.taken
	if !wasTaken {
		st.parent, st.made = seatOf(account.Parent, id.borrowing()), account.Made
	}
	st.taken = (st.seats != 0 || st.lanes != 0 || st.madeSeats > 0) && account.Queue != 0
	x.listIfFair(id, st, account)
	switch siblings := x.treeUnder(st.parent); {
	case !st.taken && !wasTaken:
	case !st.taken && st.made:
		x.removeMade(id)
	case !st.taken:
		x.seatTrees.Remove(siblings, id)
	case st.made:
		x.s.Effort += state.CheckEffort
		x.fileMade(id, account, wasTaken)
	case wasTaken:
		x.seatTrees.Move(siblings, id, x.standing(id, account), x.summarizeSeat(id, account))
	default:
		x.seatTrees.Insert(siblings, id, x.standing(id, account), x.summarizeSeat(id, account))
	}
	return st.parent
}

// treeUnder returns the tree of a seat's configured children or, for no seat, that of root's seats.
func (x *Index) treeUnder(parent seatID) *seatID {
	if parent == 0 {
		return &x.passes
	}
	return &x.seats.At(parent).seats
}

// listIfFair keeps the list of the seats whose lanes a change of totals may reorder.
func (x *Index) listIfFair(id seatID, st *seat, a *state.Account) {
	q := x.s.Queue(a.Queue)
	switch fair := st.taken && st.lanes != 0 && q.RunningApps > 0 && q.Policy.Ordering == events.OrderingFair; {
	case fair && !st.fair:
		st.fair = true
		x.fairLinks.Append(&x.fair, id)
	case !fair && st.fair:
		st.fair = false
		x.fairLinks.Remove(&x.fair, id)
	}
}

// eachChild yields, in the order that they are served, the seats under one whose summaries are wanted. Nil wants all.
// It reports whether it came to the end. The summary of the seat just yielded may change.
func (x *Index) eachChild(parent seatID, wanted func(*summary) bool, yield func(seatID) bool) bool {
	id := x.seatTrees.First(*x.treeUnder(parent), wanted)
	if x.seats.At(parent).madeSeats > 0 {
		made := merger{x: x}
		made.begin(parent, wanted)
		for i := made.first(); i >= 0; i = made.first() {
			for ; id != 0 && x.seatTrees.Key(id).Compare(&made.heads[i].standing) < 0; id = x.seatTrees.Next(id, wanted) {
				if !yield(id) {
					return false
				}
			}
			if !yield(made.heads[i].seat) {
				return false
			}
			made.pass(i, wanted)
		}
	}
	for id != 0 && yield(id) {
		id = x.seatTrees.Next(id, wanted)
	}
	return id == 0
}

func (x *Index) standing(id seatID, a *state.Account) Standing {
	x.s.Effort += state.CheckEffort
	partition := x.s.Partition(a.Partition)
	if a.Parent == 0 {
		return passStanding(partition.Name, id.borrowing())
	}
	return StandingOf(x.s, x.s.Queue(a.Queue), partition, &x.s.Entitlement(a).Guarantee, new(a.Claimed()))
}

// summarizeSeat hides the lanes of a queue that is at its max, or on a
// partition with no nodes, so that no search goes there.
func (x *Index) summarizeSeat(id seatID, a *state.Account) summary {
	st, sum := x.seats.At(id), noLanes
	if st.lanes != 0 {
		sum = *x.laneTrees.Summary(st.lanes)
	} else if st.seats != 0 {
		sum = *x.seatTrees.Summary(st.seats)
	}
	if st.madeSeats > 0 {
		sum.merge(new(x.summaryOfMade(id)))
	}
	if !sum.awake.Within(new(x.headroom(a))) || x.s.Partition(a.Partition).Nodes == 0 {
		sum.awake = resource.Nothing
	}
	return sum
}

// headroom bounds the asks that an account's own limit lets through.
func (x *Index) headroom(a *state.Account) resource.Bound {
	return roomUnder(&x.s.Entitlement(a).Limit, &a.Used)
}

func roomUnder(limit, used *resource.Vector) resource.Bound {
	left := func(slot resource.Slot) int64 { return max(0, limit.At(slot)-used.At(slot)) }
	others := int64(0)
	for slot := resource.Disk; slot < limit.Len(); slot++ {
		others = resource.Sum(others, left(slot))
	}
	return resource.Bound{left(resource.CPU), left(resource.Memory), left(resource.GPU), others, 1}
}
