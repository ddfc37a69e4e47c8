package order

import (
	"iter"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// Wanted says whether all of a branch's requests are wanted, or only those that have claims.
type Wanted func(branch state.AccountID) (all, owners bool)

// Rivals yields, in order, the first request of each lane in the branches that meet a leaf's line of parents, if a branch is wanted.
// It skips borrowers, and the lanes that a search would skip.
func (x *Index) Rivals(leaf state.AccountID, wanted Wanted, nodes Nodes) iter.Seq[state.RequestID] {
	w, room := x.newSearch(nodes), nodes.LargestRoom(x.s.Account(leaf).Partition)
	return x.rivals(leaf, wanted, func(sum *summary) bool { return w.mightBePlaced(sum, &room) })
}

// RivalsWithin is like [Index.Rivals], for every lane whose ask is within some room, even one that claims have put to sleep.
func (x *Index) RivalsWithin(leaf state.AccountID, wanted Wanted, room resource.Bound) iter.Seq[state.RequestID] {
	return x.rivals(leaf, wanted, asksWithin(room))
}

// AllRivals is like [Index.Rivals], for every lane but those that are known never to fit.
func (x *Index) AllRivals(leaf state.AccountID, wanted Wanted) iter.Seq[state.RequestID] {
	return x.rivals(leaf, wanted, func(sum *summary) bool { return sum.mayFit })
}

// FirstsWithin yields, in order, the first request of each of a leaf's own lanes whose ask is within some room.
func (x *Index) FirstsWithin(leaf state.AccountID, room resource.Bound) iter.Seq[state.RequestID] {
	return func(yield func(state.RequestID) bool) { x.eachFirst(entryOf(leaf, false), asksWithin(room), yield) }
}

func asksWithin(room resource.Bound) func(*summary) bool {
	room[resource.Apps] = 1
	return func(sum *summary) bool { return sum.awake.Within(&room) || sum.asleep.Within(&room) }
}

func (x *Index) rivals(leaf state.AccountID, wanted Wanted, mightFit func(*summary) bool) iter.Seq[state.RequestID] {
	ownsAndMightFit := func(sum *summary) bool { return sum.owns && mightFit(sum) }
	return func(yield func(state.RequestID) bool) {
		var among func(child entryID) bool
		among = func(child entryID) bool {
			if x.s.IsUnder(leaf, child.account()) {
				return x.eachChild(child, mightFit, among)
			}
			switch all, owners := wanted(child.account()); {
			case all:
				return x.eachFirst(child, mightFit, yield)
			case owners:
				return x.eachFirst(child, ownsAndMightFit, yield)
			}
			return true
		}
		among(entryOf(x.s.Partition(x.s.Account(leaf).Partition).Root, false))
	}
}

// eachFirst yields the first request of each wanted lane under an entry, and reports whether it came to the end.
func (x *Index) eachFirst(entry entryID, wanted func(*summary) bool, yield func(state.RequestID) bool) bool {
	return x.eachLeaf(entry, wanted, func(leaf state.AccountID, _ bool) bool {
		id := x.firstLane(entryOf(leaf, false), wanted)
		for id != 0 && yield(x.lanes.At(id).first) {
			id = x.nextLane(id, wanted)
		}
		return id == 0
	})
}

// OwnersBehind yields, in order, the requests with claims that rank behind one in its leaf.
func (x *Index) OwnersBehind(r *state.Request) iter.Seq[state.RequestID] {
	owns := func(sum *summary) bool { return sum.owns }
	return func(yield func(state.RequestID) bool) {
		lane := x.LaneOf(r.Handle)
		if lane == 0 || x.s.ClaimCount() == 0 {
			return
		}
		isFirst := x.IsFirstOfLane(r)
		for id := x.nextLane(lane, owns); id != 0; id = x.nextLane(id, owns) {
			if owner := x.lanes.At(id).first; (isFirst || rules.Ahead(x.s, r, x.s.Request(owner))) && !yield(owner) {
				return
			}
		}
	}
}

// SeniorBehind returns the most senior of a given standing and those of the reservations behind a request's lane.
func (x *Index) SeniorBehind(r *state.Request, standing state.Standing) state.Standing {
	senior := func(sum *summary) bool { return sum.reserver < standing }
	for id := x.LaneOf(r.Handle); id != 0; {
		id = x.nextLane(id, senior)
		if id != 0 {
			standing = x.laneTrees.Own(id).reserver
		}
	}
	return standing
}

// IsFirstOfLane reports whether a waiting request is ahead of all others in its lane.
func (x *Index) IsFirstOfLane(r *state.Request) bool {
	return x.lanes.At(x.LaneOf(r.Handle)).first == r.Handle
}
