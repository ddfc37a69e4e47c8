package fit

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// nodeIndex has a tree for each partition, of the nodes that take work, in the order of the placement.
type nodeIndex struct {
	trees flat.Forest[state.NodeID, nodeRank, nodeSummary]
	roots flat.Column[state.PartitionID, state.NodeID]
	filed flat.Column[state.NodeID, state.PartitionID]

	// Nodes are filed afresh only when the index is next used, so a follower or a trial pays little.
	stale   []state.NodeID
	isStale flat.Column[state.NodeID, bool]

	frontier frontier
	groups   *groups // for defrag, made on first use
}

type nodeRank struct {
	inUse resource.Ratio
	pack  bool
	// start has the name's first bytes, which mostly settle a tie without a look at other memory.
	start [2]uint64
	name  string
}

func rankOf(s *state.State, n *state.Node) nodeRank {
	var start [16]byte
	copy(start[:], n.Node)
	return nodeRank{
		inUse: s.Share(&n.Used, &n.Capacity), pack: s.Policy.Placement == events.PlacementPack,
		start: [2]uint64{binary.BigEndian.Uint64(start[:]), binary.BigEndian.Uint64(start[8:])}, name: n.Node,
	}
}

func (r *nodeRank) compareNames(other *nodeRank) int {
	for i := range r.start {
		if r.start[i] != other.start[i] {
			return cmp.Compare(r.start[i], other.start[i])
		}
	}
	return strings.Compare(r.name, other.name)
}

func (r *nodeRank) compare(other *nodeRank) int {
	switch emptier := r.inUse.Compare(other.inUse); {
	case emptier == 0:
		return r.compareNames(other)
	case r.pack:
		return -emptier
	default:
		return emptier
	}
}

// nodeSummary is the most that any of some nodes has.
type nodeSummary struct {
	room resource.Bound
	tags state.Tags
}

func (s *nodeSummary) merge(other *nodeSummary) {
	s.room.Raise(&other.room)
	s.tags |= other.tags
}

func newNodeIndex() nodeIndex {
	return nodeIndex{trees: flat.NewForest[state.NodeID]((*nodeRank).compare, (*nodeSummary).merge)}
}

func (x *nodeIndex) clone() nodeIndex {
	return nodeIndex{trees: x.trees.Clone(), roots: x.roots.Clone(), filed: x.filed.Clone(), stale: slices.Clone(x.stale), isStale: x.isStale.Clone()}
}

func (x *nodeIndex) touch(id state.NodeID) {
	if stale := x.isStale.At(id); !*stale {
		*stale, x.stale = true, append(x.stale, id)
	}
}

func (x *nodeIndex) refresh(s *state.State) {
	// All are taken out first, since a handle or a name may have passed from one to another.
	for _, id := range x.stale {
		if filed := x.filed.At(id); *filed != 0 {
			x.trees.Remove(x.roots.At(*filed), id)
			x.groups.remove(id)
			*filed = 0
		}
	}
	for _, id := range x.stale {
		*x.isStale.At(id) = false
		x.file(s, id)
	}
	x.stale = x.stale[:0]
}

func (x *nodeIndex) file(s *state.State, id state.NodeID) {
	if n := s.Node(id); n.Live && !n.Closed {
		*x.filed.At(id) = n.PartitionID
		x.trees.Insert(x.roots.At(n.PartitionID), id, rankOf(s, n), nodeSummary{n.Room.Bound(), n.Tags})
		x.groups.add(id)
		x.frontier.admit(&x.trees.Own(id).room)
	}
}

// LargestRoom bounds the asks that any node of a partition could take now.
func (j *Judge) LargestRoom(partition state.PartitionID) resource.Bound {
	j.refresh()
	root := *j.nodes.roots.At(partition)
	if root == 0 {
		return resource.Bound{-1}
	}
	room := j.nodes.trees.Summary(root).room
	room[resource.Apps] = 1
	return room
}
