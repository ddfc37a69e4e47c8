package order

import (
	"iter"

	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// EachLeafPassed yields, in order, the leaves that a grant to the candidate would overtake, and then the candidate's own. A
// borrower overtakes every leaf of the partition. It may skip leaves in which no request has waited since the given time.
//
// It reports whether it came to the end. The caller may set aside lanes of the leaf just yielded.
func (x *Index) EachLeafPassed(c Candidate, since events.Time, yield func(state.AccountID) bool) bool {
	root := entryOf(x.s.Partition(x.s.Account(c.Account).Partition).Root, false)
	if !x.entries.At(root).filed || x.entryTrees.Own(root).since > since {
		return true
	}
	old := func(sum *summary) bool { return sum.since <= since }
	if x.lanes.At(c.Lane).entry.borrowing() {
		return x.eachLeaf(root, old, yield)
	}
	return x.eachLeafBefore(entryOf(c.Account, false), old, yield) && yield(c.Account)
}

// eachLeafBefore is like eachLeaf, for the leaves that are served before an entry.
func (x *Index) eachLeafBefore(id entryID, wanted func(*summary) bool, yield func(state.AccountID) bool) bool {
	parent := x.entries.At(id).parent
	if parent == 0 {
		return true
	}
	if !x.eachLeafBefore(parent, wanted, yield) {
		return false
	}
	own, more := x.filedRank(id), true
	x.eachChild(parent, wanted, func(sibling entryID) bool {
		if sibling == id || new(x.filedRank(sibling)).Compare(&own) > 0 {
			return false
		}
		more = x.eachLeaf(sibling, wanted, yield)
		return more
	})
	return more
}

// filedRank returns the rank of an entry that is filed.
func (x *Index) filedRank(id entryID) rules.QueueRank {
	if x.entries.At(id).fromTemplate {
		return x.queueRank(id, x.s.Account(id.account()))
	}
	return *x.entryTrees.Key(id)
}

// FirstsSince yields, in order, the first request of each of a leaf's own lanes that has waited since the
// given time or longer. It skips lanes that are known to have nothing to reserve.
func (x *Index) FirstsSince(account state.AccountID, since events.Time) iter.Seq[state.RequestID] {
	oldLane := func(sum *summary) bool { return sum.since <= since }
	oldMember := func(began *events.Time) bool { return *began <= since }
	return func(yield func(state.RequestID) bool) {
		var next shortlist
		for id := x.firstLane(entryOf(account, false), oldLane); id != 0 || len(next) > 0; {
			if id != 0 && (len(next) == 0 || new(x.rankOfLane(id)).Compare(&next[len(next)-1].rank) < 0) {
				next.push(x, x.requestTrees.First(x.lanes.At(id).requests, oldMember))
				id = x.nextLane(id, oldLane)
			} else if !yield(next.pop()) {
				return
			}
		}
	}
}
