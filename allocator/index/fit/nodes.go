package fit

import (
	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// nodeIndex has a tree for each partition, of its live nodes that are in service, in the order of the placement.
type nodeIndex struct {
	trees flat.Forest[state.NodeID, rules.NodeRank, nodeSummary]
	roots flat.Column[state.PartitionID, state.NodeID]
	filed flat.Column[state.NodeID, state.PartitionID]

	// A changed node is filed again only when the index is next used, so following a log or a trial costs little.
	stale nodeSet

	frontier frontier
	groups   *groups // for defrag, made on first use
}

// nodeSummary is an upper bound on the room and the tags of some nodes.
type nodeSummary struct {
	room   resource.Bound
	tags   state.Tags
	claims claimBound
}

func (s *nodeSummary) merge(other *nodeSummary) {
	s.room.Raise(&other.room)
	s.tags |= other.tags
	s.claims.raise(&other.claims)
}

func (x *nodeIndex) clone() nodeIndex {
	return nodeIndex{trees: x.trees.Clone(), roots: x.roots.Clone(), filed: x.filed.Clone(), stale: x.stale.clone()}
}

func (x *nodeIndex) touch(id state.NodeID) { x.stale.add(id) }

func (x *nodeIndex) refile(index *Index, stale []state.NodeID) {
	// All are removed first, since a handle or a name may have passed from one node to another.
	for _, id := range stale {
		if filed := x.filed.At(id); *filed != 0 {
			x.trees.Remove(x.roots.At(*filed), id)
			x.groups.remove(id)
			*filed = 0
		}
	}
	for _, id := range stale {
		x.file(index, id)
	}
}

func (x *nodeIndex) file(index *Index, id state.NodeID) {
	s := index.s
	if n := s.Node(id); n.Live && !n.OutOfService {
		*x.filed.At(id) = n.PartitionID
		x.trees.Insert(x.roots.At(n.PartitionID), id, rules.NodeRankOf(s, n), nodeSummary{n.Room.Bound(), n.Tags, index.claimBoundOn(n)})
		x.groups.add(id)
		x.frontier.admit(&x.trees.Own(id).room)
	}
}

// HasRoomFor reports whether the room of any node of a partition covers an ask.
func (x *Index) HasRoomFor(ask *resource.Bound, partition state.PartitionID) bool {
	x.refresh()
	return x.nodes.trees.First(*x.nodes.roots.At(partition), func(sum *nodeSummary) bool { return ask.Within(&sum.room) }) != 0
}

// LargestRoom is an upper bound on the asks that any node of a partition could take now.
func (x *Index) LargestRoom(partition state.PartitionID) resource.Bound {
	x.refresh()
	root := *x.nodes.roots.At(partition)
	if root == 0 {
		return resource.Bound{-1}
	}
	room := x.nodes.trees.Summary(root).room
	room[resource.Apps] = 1
	return room
}
