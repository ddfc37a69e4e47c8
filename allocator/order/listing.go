package order

import (
	"iter"
	"math"
	"slices"

	"github.com/allot/allot/allocator/state"
)

// Leaves returns the accounts of the leaves in which requests wait for the
// account's own partition, in the order that they are served.
func (x *Index) Leaves() []state.AccountID {
	return slices.Collect(func(yield func(state.AccountID) bool) { x.eachLeaf(0, nil, yield) })
}

// eachLeaf yields the wanted leaves at or under a seat that is itself wanted. It reports whether it came to the end.
func (x *Index) eachLeaf(id seatID, wanted func(*summary) bool, yield func(state.AccountID) bool) bool {
	if x.seats.At(id).lanes != 0 {
		return yield(id.account())
	}
	return x.eachChild(id, wanted, func(child seatID) bool { return child.borrowing() || x.eachLeaf(child, wanted, yield) })
}

// Firsts yields, in order, one request for each lane of a leaf's account: its
// own lanes, or those that borrow through it. Every other request that waits
// there comes after one of these that no check can tell it from, or never fits.
func (x *Index) Firsts(account state.AccountID, borrowing bool) iter.Seq[state.RequestID] {
	return func(yield func(state.RequestID) bool) {
		mayFit := func(sum *summary) bool { return sum.mayFit }
		id := x.firstLane(seatOf(account, borrowing), mayFit)
		for id != 0 && yield(x.lanes.At(id).first) {
			id = x.nextLane(id, mayFit)
		}
	}
}

// Waiting yields, in order, every request that waits in a leaf's account.
func (x *Index) Waiting(account state.AccountID) iter.Seq[state.RequestID] {
	return func(yield func(state.RequestID) bool) {
		var next shortlist // of each lane that has been reached
		newest := x.firstLane(seatOf(account, false), nil)
		for next.push(x.s, x.lanes.At(newest).first); len(next) > 0; {
			id := next.pop()
			if !yield(id) {
				return
			}
			if next.push(x.s, x.members.Next(id, nil)); id == x.lanes.At(newest).first {
				newest = x.nextLane(newest, nil)
				next.push(x.s, x.lanes.At(newest).first)
			}
		}
	}
}

// shortlist is a few requests of one leaf, the first to be served last.
type shortlist []ranked

type ranked struct {
	id   state.RequestID
	rank requestRank
}

func (l *shortlist) push(s *state.State, id state.RequestID) {
	if id != 0 {
		r := ranked{id, rankOf(s, s.Request(id))}
		at, _ := slices.BinarySearchFunc(*l, r, func(a, b ranked) int { return b.rank.compare(&a.rank) })
		*l = slices.Insert(*l, at, r)
	}
}

func (l *shortlist) pop() state.RequestID {
	last := len(*l) - 1
	id := (*l)[last].id
	*l = (*l)[:last]
	return id
}

// DecliningAbove returns, in order, one request for each lane of r's app that
// has a higher priority than r and is still in a soft wait.
func (x *Index) DecliningAbove(r *state.Request) []state.RequestID {
	var above []state.RequestID
	app := x.apps.At(r.App)
	if app.declining == 0 || app.urgent <= r.Priority {
		return nil
	}
	app.urgent = math.MinInt32
	for id := range x.appLinks.All(app.lanes) {
		if l := x.lanes.At(id); l.patience.declines() {
			priority := x.members.Key(l.first).priority
			if app.urgent = max(app.urgent, priority); priority > r.Priority {
				above = append(above, l.first)
			}
		}
	}
	slices.SortFunc(above, func(a, b state.RequestID) int { return x.members.Key(a).compare(x.members.Key(b)) })
	return above
}
