package order

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// Leaves returns the leaves' accounts that have waiting requests, in the order that they are served. It leaves out borrowers.
func (x *Index) Leaves() []state.AccountID {
	var leaves []state.AccountID
	x.eachChild(0, nil, func(root entryID) bool {
		return root.borrowing() || x.eachLeaf(root, nil, func(leaf state.AccountID, _ bool) bool {
			leaves = append(leaves, leaf)
			return true
		})
	})
	return leaves
}

// eachLeaf yields the wanted leaves at or under an entry, and reports whether it came to the end. The entry itself must be wanted.
func (x *Index) eachLeaf(id entryID, wanted func(*summary) bool, yield func(leaf state.AccountID, borrowing bool) bool) bool {
	if x.entries.At(id).lanes != 0 {
		return yield(id.account(), id.borrowing())
	}
	return x.eachChild(id, wanted, func(child entryID) bool { return x.eachLeaf(child, wanted, yield) })
}

// Firsts yields, in order, the first request of each lane of a leaf's account: its own lanes, or those
// that borrow through it. It skips lanes that are known never to fit.
func (x *Index) Firsts(account state.AccountID, borrowing bool) iter.Seq[state.RequestID] {
	return func(yield func(state.RequestID) bool) {
		var mayFit func(*summary) bool // nil is quicker, and will do unless some lane never fits
		if x.parked[NeverFits].Len > 0 {
			mayFit = func(sum *summary) bool { return sum.mayFit }
		}
		id := x.firstLane(entryOf(account, borrowing), mayFit)
		for id != 0 && yield(x.lanes.At(id).first) {
			id = x.nextLane(id, mayFit)
		}
	}
}

// Waiting yields, in order, every request that waits in a leaf's account.
func (x *Index) Waiting(account state.AccountID) iter.Seq[state.RequestID] {
	return func(yield func(state.RequestID) bool) {
		var next shortlist // the next request of each lane that has been reached
		newest := x.firstLane(entryOf(account, false), nil)
		for next.push(x, x.lanes.At(newest).first); len(next) > 0; {
			id := next.pop()
			if !yield(id) {
				return
			}
			next.push(x, x.requestTrees.Next(id, nil))
			if id == x.lanes.At(newest).first {
				newest = x.nextLane(newest, nil)
				next.push(x, x.lanes.At(newest).first)
			}
		}
	}
}

// ByLane returns every request that waits in some leaves' accounts, lane by lane, and in order within a lane.
func (x *Index) ByLane(leaves []state.AccountID) []state.RequestID {
	requests := make([]state.RequestID, 0, x.s.WaitingRequests())
	for _, leaf := range leaves {
		for lane := x.firstLane(entryOf(leaf, false), nil); lane != 0; lane = x.nextLane(lane, nil) {
			for id := x.lanes.At(lane).first; id != 0; id = x.requestTrees.Next(id, nil) {
				requests = append(requests, id)
			}
		}
	}
	return requests
}

// Unordered returns every waiting request, in no fixed order. It reads memory in sequence, so it is quicker than ByLane if very many wait.
func (x *Index) Unordered() []state.RequestID {
	requests := make([]state.RequestID, 0, x.s.WaitingRequests())
	for id := range x.laneOf.End() {
		if x.LaneOf(id) != 0 {
			requests = append(requests, id)
		}
	}
	return requests
}

// GroupByLane sorts waiting requests so that those of a leaf's account are together, and those of a lane are together and in order.
func (x *Index) GroupByLane(requests []state.RequestID) {
	slices.SortFunc(requests, func(a, b state.RequestID) int {
		return cmp.Or(cmp.Compare(x.s.Request(a).Account, x.s.Request(b).Account), cmp.Compare(x.LaneOf(a), x.LaneOf(b)),
			x.requestTrees.Key(a).Compare(x.requestTrees.Key(b)))
	})
}

// shortlist is a few requests of one leaf, in reverse order, so that the next to be served is at the end.
type shortlist []ranked

type ranked struct {
	id   state.RequestID
	rank rules.RequestRank
}

func (l *shortlist) push(x *Index, id state.RequestID) {
	if id != 0 {
		r := ranked{id, *x.requestTrees.Key(id)}
		r.rank.Share = x.rankOfLane(x.LaneOf(id)).Share
		at, _ := slices.BinarySearchFunc(*l, r, func(a, b ranked) int { return b.rank.Compare(&a.rank) })
		*l = slices.Insert(*l, at, r)
	}
}

func (l *shortlist) pop() state.RequestID {
	last := len(*l) - 1
	id := (*l)[last].id
	*l = (*l)[:last]
	return id
}

// SoftWaitingAbove returns, in order, the first request of each lane of r's app that is in a soft wait
// and has a higher priority than r.
func (x *Index) SoftWaitingAbove(r *state.Request) []state.RequestID {
	var above []state.RequestID
	app := x.apps.At(r.App)
	if app.softWaiting == 0 || app.topPriority <= r.Priority {
		return nil
	}
	app.topPriority = math.MinInt32
	for id := range x.appLinks.All(app.lanes) {
		if l := x.lanes.At(id); l.softWaits() {
			priority := x.requestTrees.Key(l.first).Priority
			app.topPriority = max(app.topPriority, priority)
			if priority > r.Priority {
				above = append(above, l.first)
			}
		}
	}
	slices.SortFunc(above, func(a, b state.RequestID) int { return x.requestTrees.Key(a).Compare(x.requestTrees.Key(b)) })
	return above
}

// All yields every waiting request with each account that it may be charged to now, lane by lane in order, and prunes nothing.
func (x *Index) All() iter.Seq2[state.RequestID, state.AccountID] {
	return func(yield func(state.RequestID, state.AccountID) bool) { x.eachUnder(0, yield) }
}

func (x *Index) eachUnder(id entryID, yield func(state.RequestID, state.AccountID) bool) bool {
	for lane := x.firstLane(id, nil); lane != 0; lane = x.nextLane(lane, nil) {
		for request := x.lanes.At(lane).first; request != 0; request = x.requestTrees.Next(request, nil) {
			if !yield(request, id.account()) {
				return false
			}
		}
	}
	return x.eachChild(id, nil, func(child entryID) bool { return x.eachUnder(child, yield) })
}
