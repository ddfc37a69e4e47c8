package order

import (
	"slices"

	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// mostGrown is how many nodes are worth comparing each sleeping lane with. Past that, it is cheaper to wake every lane.
const mostGrown = 32

// Grown returns the nodes that have been freed or described since the last search that found nothing.
// A sleeping lane fits on no other node.
func (x *Index) Grown() []state.NodeID { return x.grown }

// SetAsleep puts to sleep a lane that fits on no node of its partition, or wakes one. It may be called during a search.
func (x *Index) SetAsleep(id LaneID, asleep bool) {
	x.setAsleep(id, asleep)
	x.resummarize(id)
	x.refresh()
}

// setAsleep updates the list of sleeping lanes. The caller must update the summaries.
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
	// A description can lift a check on other nodes: see AppFreed and AnyNodeDescribed in [rules.Wakes].
	farReaching := described && (x.s.Node(node).Allocations.Len > 0 || x.lightSleepers > 0)
	switch {
	case farReaching || len(x.grown) == mostGrown:
		for id := range x.sleeperLinks.All(x.sleepers) {
			x.setAsleep(id, false)
			x.resummarize(id)
		}
		x.grown = x.grown[:0]
	case !slices.Contains(x.grown, node):
		x.grown = append(x.grown, node)
	}
}
