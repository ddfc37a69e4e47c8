package fit

import (
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
)

// mostCorners bounds what it costs to make a frontier, and to ask it.
const mostCorners = 32

// frontier has rooms, within one of which is that of each node of a partition. It is made
// when a walk has found no node with room where the tree promised one, and goes when a node gains more.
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

func (f *frontier) rulesOut(partition state.PartitionID, ask *resource.Bound) bool {
	return f.partition == partition && !f.covers(ask)
}

// admit takes in a node that has changed.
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
