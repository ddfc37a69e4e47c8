package fit

import (
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
)

// mostCorners bounds what it costs to build a frontier and to consult it.
const mostCorners = 32

// frontier is an upper bound on a partition's free room: each node's room is within at least one corner.
// So a request that fits no corner fits no node. It is built when a search finds no node although the
// tree's summary allowed one, and is dropped when a node grows past it.
type frontier struct {
	partition state.PartitionID
	corners   []resource.Bound
}

func (f *frontier) covers(room *resource.Bound) bool {
	for i := range f.corners {
		if room.Within(&f.corners[i]) {
			return true
		}
	}
	return false
}

// admit drops the frontier if a changed node's room is outside it.
func (f *frontier) admit(room *resource.Bound) {
	if f.partition != 0 && !f.covers(room) {
		f.partition = 0
	}
}

func (x *nodeIndex) buildFrontier(partition state.PartitionID) {
	f := frontier{partition, x.frontier.corners[:0]}
	beyond := func(sum *nodeSummary) bool { return !f.covers(&sum.room) }
	for id := x.trees.First(*x.roots.At(partition), beyond); id != 0; id = x.trees.Next(id, beyond) {
		room := x.trees.Own(id).room
		f.corners = slices.DeleteFunc(f.corners, func(corner resource.Bound) bool { return corner.Within(&room) })
		if len(f.corners) < mostCorners {
			f.corners = append(f.corners, room)
		} else {
			f.corners[mostCorners-1].Raise(&room)
		}
	}
	x.frontier = f
}
