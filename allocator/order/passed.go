package order

import (
	"iter"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// LeavesPassed returns, in order, the leaves that placing a candidate would go
// past or through, in which a request has waited since the given time or longer.
// A borrower goes past all of its partition's own.
func (x *Index) LeavesPassed(c Candidate, since events.Time) []state.AccountID {
	root := seatOf(x.s.Partition(x.s.Account(c.Account).Partition).Root, false)
	if !x.seats.At(root).taken || x.seatTrees.Own(root).since > since {
		return nil
	}
	if x.lanes.At(c.Lane).seat.borrowing() {
		return x.appendOld(nil, root, since)
	}
	return append(x.appendOldBefore(nil, seatOf(c.Account, false), since), c.Account)
}

// appendOldBefore appends the old leaves that are served before a seat.
func (x *Index) appendOldBefore(leaves []state.AccountID, id seatID, since events.Time) []state.AccountID {
	parent := x.seats.At(id).parent
	if parent == 0 {
		return leaves
	}
	leaves = x.appendOldBefore(leaves, parent, since)
	old := func(sum *summary) bool { return sum.since <= since }
	sibling := x.seatTrees.First(x.seats.At(parent).seats, old)
	for ; sibling != 0 && x.seatTrees.Key(sibling).Compare(x.seatTrees.Key(id)) < 0; sibling = x.seatTrees.Next(sibling, old) {
		leaves = x.appendOld(leaves, sibling, since)
	}
	return leaves
}

// appendOld appends the old leaves at or under a seat that is itself old.
func (x *Index) appendOld(leaves []state.AccountID, id seatID, since events.Time) []state.AccountID {
	st := x.seats.At(id)
	if st.lanes != 0 {
		return append(leaves, id.account())
	}
	old := func(sum *summary) bool { return sum.since <= since }
	for child := x.seatTrees.First(st.seats, old); child != 0; child = x.seatTrees.Next(child, old) {
		leaves = x.appendOld(leaves, child, since)
	}
	return leaves
}

// FirstsSince is like Firsts for a leaf's own lanes, among the requests that have waited since the given time or longer.
func (x *Index) FirstsSince(account state.AccountID, since events.Time) iter.Seq[state.RequestID] {
	oldLane := func(sum *summary) bool { return sum.since <= since }
	oldMember := func(began *events.Time) bool { return *began <= since }
	return func(yield func(state.RequestID) bool) {
		var next shortlist
		for id := x.laneTrees.First(x.seats.At(seatOf(account, false)).lanes, oldLane); id != 0 || len(next) > 0; {
			if id != 0 && (len(next) == 0 || x.laneTrees.Key(id).compare(&next[len(next)-1].rank) < 0) {
				next.push(x.s, x.members.First(x.lanes.At(id).members, oldMember))
				id = x.laneTrees.Next(id, oldLane)
			} else if !yield(next.pop()) {
				return
			}
		}
	}
}
