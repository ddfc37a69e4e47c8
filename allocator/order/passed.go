package order

import (
	"iter"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// EachLeafPassed yields, in order, the leaves that placing a candidate would go past or through, in which
// a request has waited since the given time or longer. A borrower goes past all of its partition's own.
// It reports whether it came to the end. Lanes of the leaf just yielded may be set aside.
func (x *Index) EachLeafPassed(c Candidate, since events.Time, yield func(state.AccountID) bool) bool {
	root := seatOf(x.s.Partition(x.s.Account(c.Account).Partition).Root, false)
	if !x.seats.At(root).taken || x.seatTrees.Own(root).since > since {
		return true
	}
	old := func(sum *summary) bool { return sum.since <= since }
	if x.lanes.At(c.Lane).seat.borrowing() {
		return x.eachLeaf(root, old, yield)
	}
	return x.eachLeafBefore(seatOf(c.Account, false), old, yield) && yield(c.Account)
}

// eachLeafBefore is like eachLeaf, for those that are served before a seat.
func (x *Index) eachLeafBefore(id seatID, wanted func(*summary) bool, yield func(state.AccountID) bool) bool {
	parent := x.seats.At(id).parent
	if parent == 0 {
		return true
	}
	if !x.eachLeafBefore(parent, wanted, yield) {
		return false
	}
	own, more := x.standingOf(id), true
	x.eachChild(parent, wanted, func(sibling seatID) bool {
		if sibling == id || new(x.standingOf(sibling)).Compare(&own) > 0 {
			return false
		}
		more = x.eachLeaf(sibling, wanted, yield)
		return more
	})
	return more
}

// standingOf returns that of a seat that is taken.
func (x *Index) standingOf(id seatID) Standing {
	if x.seats.At(id).made {
		return x.standing(id, x.s.Account(id.account()))
	}
	return *x.seatTrees.Key(id)
}

// FirstsSince is like Firsts for a leaf's own lanes, among the requests that have waited since the given time or longer.
// It leaves out some that are known to have nothing to reserve.
func (x *Index) FirstsSince(account state.AccountID, since events.Time) iter.Seq[state.RequestID] {
	oldLane := func(sum *summary) bool { return sum.since <= since }
	oldMember := func(began *events.Time) bool { return *began <= since }
	return func(yield func(state.RequestID) bool) {
		var next shortlist
		for id := x.firstLane(seatOf(account, false), oldLane); id != 0 || len(next) > 0; {
			if id != 0 && (len(next) == 0 || new(x.rankOfLane(id)).compare(&next[len(next)-1].rank) < 0) {
				next.push(x.s, x.members.First(x.lanes.At(id).members, oldMember))
				id = x.nextLane(id, oldLane)
			} else if !yield(next.pop()) {
				return
			}
		}
	}
}
