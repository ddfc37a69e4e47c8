package order

import (
	"slices"

	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// mostGrown is how many nodes it is worth comparing each sleeper with. Past
// that, it is cheaper to wake them all and let the node index answer.
const mostGrown = 32

// Grown returns the nodes that have gained room since a search last came to
// nothing. A lane that is asleep fits on no other.
func (x *Index) Grown() []state.NodeID { return x.grown }

// SetAsleep puts to sleep a lane that fits on no node of its partition, or
// wakes one that fits on a grown node. A search may go on afterwards.
func (x *Index) SetAsleep(id LaneID, asleep bool) {
	x.setAsleepAndSummarize(id, asleep)
	x.refresh()
}

func (x *Index) setAsleepAndSummarize(id LaneID, asleep bool) {
	x.setAsleep(id, asleep)
	x.resummarize(id)
}

// setAsleep keeps the list of sleepers, and leaves the summaries to its caller.
func (x *Index) setAsleep(id LaneID, asleep bool) {
	l := x.lanes.At(id)
	switch light := int(count(l.wakes&rules.AnyNodeDescribed != 0)); {
	case asleep && !l.asleep:
		x.sleeperLinks.Append(&x.sleepers, id)
		x.lightSleepers += light
	case !asleep && l.asleep:
		x.sleeperLinks.Remove(&x.sleepers, id)
		x.lightSleepers -= light
	}
	l.asleep = asleep
}

func (x *Index) noteGrowth(node state.NodeID, described bool) {
	if x.sleepers.Len == 0 {
		return
	}
	// A new description reaches beyond its node: it moves the work that spread
	// limits count, and decides which places a preference is worth waiting for.
	farReaching := described && (x.s.Node(node).Allocations.Len > 0 || x.lightSleepers > 0)
	switch {
	case farReaching || len(x.grown) == mostGrown:
		for id := range x.sleeperLinks.All(x.sleepers) {
			x.setAsleepAndSummarize(id, false)
		}
		x.grown = x.grown[:0]
	case !slices.Contains(x.grown, node):
		x.grown = append(x.grown, node)
	}
}
