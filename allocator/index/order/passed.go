package order

import (
	"iter"

	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// EachLeafPassed yields, in order, the leaves that a grant to the candidate would overtake, and then the candidate's own. Each
// is yielded for its own requests, or for those that borrow through it. A borrower overtakes all of the partition's own.
// It may skip leaves in which no request has waited since the given time.
//
// It reports whether it came to the end. The caller may park lanes of the leaf just yielded.
func (x *Index) EachLeafPassed(c Candidate, since events.Time, yield func(leaf state.AccountID, borrowing bool) bool) bool {
	old := func(sum *summary) bool { return sum.since <= since }
	root, own := x.s.Partition(x.s.Account(c.Account).Partition).Root, x.lanes.At(c.Lane).entry
	hasOld := func(id entryID) bool { return x.entries.At(id).filed && old(x.entryTrees.Own(id)) }
	if own.borrowing() && hasOld(entryOf(root, false)) && !x.eachLeaf(entryOf(root, false), old, yield) {
		return false
	}
	return !hasOld(entryOf(root, own.borrowing())) || x.eachLeafBefore(own, old, yield) && yield(c.Account, own.borrowing())
}

// eachLeafBefore is like eachLeaf, for the leaves that are served before an entry.
func (x *Index) eachLeafBefore(id entryID, wanted func(*summary) bool, yield func(state.AccountID, bool) bool) bool {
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

// EachIdleLeafBehind is like [Index.EachLeafPassed], for the leaves of the idle queues that are served after the candidate's
// leaf, or after a queue above it. The nearest come first.
func (x *Index) EachIdleLeafBehind(c Candidate, since events.Time, yield func(leaf state.AccountID, borrowing bool) bool) bool {
	old, more := func(sum *summary) bool { return sum.since <= since }, true
	for id := x.lanes.At(c.Lane).entry; more && !id.borrowing() && x.entries.At(id).parent != 0; id = x.entries.At(id).parent {
		parent := x.entries.At(id).parent
		if !old(x.entryTrees.Own(parent)) {
			continue
		}
		own, least := x.filedRank(id), x.s.Queue(x.s.Account(parent.account()).Queue).Policy.LeastChildPriority
		if !own.MayPrecedeIdle(least) {
			continue
		}
		x.eachChild(parent, old, func(sibling entryID) bool {
			rank := x.filedRank(sibling)
			if rank.IsIdle() && rank.Compare(&own) > 0 {
				more = x.eachLeaf(sibling, old, yield)
			}
			return more && rank.MayPrecedeIdle(least)
		})
	}
	return more
}

// EachIdleLeafAhead is like [Index.EachLeafPassed], for the leaves of the idle siblings that are served before a queue.
// It yields none if nothing waits in the queue.
func (x *Index) EachIdleLeafAhead(queue state.AccountID, since events.Time, yield func(leaf state.AccountID, borrowing bool) bool) {
	x.refresh()
	old, id := func(sum *summary) bool { return sum.since <= since }, entryOf(queue, false)
	if !x.entries.At(id).filed {
		return
	}
	own := x.filedRank(id)
	x.eachChild(x.entries.At(id).parent, old, func(sibling entryID) bool {
		rank := x.filedRank(sibling)
		return rank.Compare(&own) < 0 && (!rank.IsIdle() || x.eachLeaf(sibling, old, yield))
	})
}

// filedRank returns the rank of an entry that is filed.
func (x *Index) filedRank(id entryID) rules.QueueRank {
	if x.entries.At(id).fromTemplate {
		return x.queueRank(id, x.s.Account(id.account()))
	}
	return *x.entryTrees.Key(id)
}

// MightReserve yields, in order, the first request of each of a leaf's lanes that has waited since the given time or longer.
// It skips a request that has a claim for every allocation, and lanes that are known to have nothing to reserve.
func (x *Index) MightReserve(leaf state.AccountID, borrowing bool, since events.Time) iter.Seq[state.RequestID] {
	return x.firstsSince(entryOf(leaf, borrowing), since, func(sum *summary) bool { return sum.since <= since })
}

// MightPreempt is like MightReserve, for a leaf's own requests. It skips only those that have a clearing.
func (x *Index) MightPreempt(leaf state.AccountID, since events.Time) iter.Seq[state.RequestID] {
	return x.firstsSince(entryOf(leaf, false), since, func(sum *summary) bool { return sum.unheldSince <= since })
}

func (x *Index) firstsSince(entry entryID, since events.Time, oldLane func(*summary) bool) iter.Seq[state.RequestID] {
	oldMember := func(began *events.Time) bool { return *began <= since }
	return func(yield func(state.RequestID) bool) {
		var next shortlist
		for id := x.firstLane(entry, oldLane); id != 0 || len(next) > 0; {
			if id != 0 && (len(next) == 0 || new(x.rankOfLane(id)).Compare(&next[len(next)-1].rank) < 0) {
				next.push(x, x.requestTrees.First(x.lanes.At(x.LaneOf(x.lanes.At(id).first)).requests, oldMember))
				id = x.nextLane(id, oldLane)
			} else if !yield(next.pop()) {
				return
			}
		}
	}
}
