package order

import (
	"math"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// Reshare updates the index after guarantees or maxes have changed.
func (x *Index) Reshare(done *state.Resharing) {
	for _, account := range done.Accounts {
		for _, id := range []entryID{entryOf(account, false), entryOf(account, true)} {
			if x.entries.At(id).filed {
				x.refileUnder(id, done.Reranked)
				x.touch(id)
			}
		}
	}
	x.BringBack(overUserLimit)
	if done.Totals { // work that ends on a node which is out of service can lift a max
		x.BringBack(NeverFits)
		x.BringBack(CannotReserve)
	}
	x.refresh()
	if done.Totals {
		for id := range x.fairLinks.All(x.fair) {
			x.rerank(id)
		}
	}
}

func (x *Index) refileUnder(parent entryID, all bool) {
	if x.entries.At(parent).templateLeaves > 0 {
		x.reshareTemplate(parent, all)
	}
	if tree := &x.entries.At(parent).children; *tree != 0 {
		x.entryTrees.Revise(tree, func(id entryID, rank *rules.QueueRank, sum *summary) {
			x.refileUnder(id, all)
			account := x.s.Account(id.account())
			*rank, *sum = x.queueRank(id, account), x.summarizeEntry(id, account)
		})
	}
}

// rerank moves the lanes of a fair leaf to their present shares. Apps that run nothing come first, and need not move.
// A user who runs nothing may have gained a past.
func (x *Index) rerank(leaf entryID) {
	tree := x.entries.At(leaf).lanes
	id := x.laneTrees.First(tree, nil)
	if x.lanes.At(id).sharer == 0 {
		id = x.laneTrees.Seek(tree, &afterIdleApps)
	}
	var moved []LaneID
	for ; id != 0; id = x.laneTrees.Next(id, nil) {
		moved = append(moved, id)
	}
	for _, id := range moved {
		x.moveToShare(id)
	}
}

// afterIdleApps is the last rank that an app with no share could have.
var afterIdleApps = rules.RequestRank{Share: resource.Zero, Priority: math.MinInt32, Turn: math.MaxUint64, Born: math.MaxUint64}
