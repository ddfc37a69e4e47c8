package fit

import (
	"strings"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/order"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// nodeIndex has a tree for each partition, of the nodes that take work, in the order of the placement.
type nodeIndex struct {
	trees flat.Forest[state.NodeID, nodeRank, nodeSummary]
	roots flat.Column[state.PartitionID, state.NodeID]
	filed flat.Column[state.NodeID, state.PartitionID]
}

type nodeRank struct {
	inUse resource.Ratio
	pack  bool
	name  string
}

func (r *nodeRank) compare(other *nodeRank) int {
	switch emptier := r.inUse.Compare(other.inUse); {
	case emptier == 0:
		return strings.Compare(r.name, other.name)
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
	return nodeIndex{x.trees.Clone(), x.roots.Clone(), x.filed.Clone()}
}

func (x *nodeIndex) update(s *state.State, id state.NodeID) {
	filed := x.filed.At(id)
	if *filed != 0 {
		x.trees.Remove(x.roots.At(*filed), id)
		*filed = 0
	}
	if n := s.Node(id); n.Live && n.Maintenance == events.ModeNone {
		*filed = n.PartitionID
		rank := nodeRank{s.Share(&n.Used, &n.Capacity), s.Policy.Placement == events.PlacementPack, n.Node}
		x.trees.Insert(x.roots.At(*filed), id, rank, nodeSummary{n.Room.Bound(), n.Tags})
	}
}

// LargestRoom bounds the asks that any node of a partition could take now.
func (j *Judge) LargestRoom(partition state.PartitionID) resource.Bound {
	root := *j.nodes.roots.At(partition)
	if root == 0 {
		return resource.Bound{-1}
	}
	room := j.nodes.trees.Summary(root).room
	room[resource.Apps] = 1
	return room
}

// Best returns the node of a partition that the request would be placed on, or
// 0: a preferred host, then a preferred rack, then any, each by the placement.
func (p *Probe) Best(partition state.PartitionID) state.NodeID {
	best := p.bestOfHosts(partition, p.hosts, order.Hosts)
	if best == 0 && len(p.racks) > 0 && p.patience.Reach >= order.Racks {
		best = p.bestWithin(partition, order.Racks, state.TagsOf(events.RackAttribute, p.racks))
	}
	if best == 0 && p.patience.Reach == order.Anywhere {
		best = p.bestWithin(partition, order.Anywhere, state.AnyNode)
	}
	return best
}

// bestWithin looks among the nodes within a reach, all of which have one of the given tags.
func (p *Probe) bestWithin(partition state.PartitionID, reach order.Reach, tags state.Tags) state.NodeID {
	if p.shape.Hosts != nil {
		return p.bestOfHosts(partition, p.shape.Hosts, reach)
	}
	x := &p.j.nodes
	wanted := func(sum *nodeSummary) bool {
		return p.shape.Bound.Within(&sum.room) && sum.tags&p.shape.Tags != 0 && sum.tags&tags != 0
	}
	for id := x.trees.First(*x.roots.At(partition), wanted); id != 0; id = x.trees.Next(id, wanted) {
		if n := p.j.s.Node(id); p.within(reach, n) && p.Fits(n) {
			return id
		}
	}
	return 0
}

func (p *Probe) bestOfHosts(partition state.PartitionID, hosts events.Values, reach order.Reach) (best state.NodeID) {
	x := &p.j.nodes
	for _, host := range hosts {
		id := p.j.s.FindNode(host)
		if *x.filed.At(id) != partition || best != 0 && x.trees.Key(best).compare(x.trees.Key(id)) <= 0 {
			continue
		}
		if n := p.j.s.Node(id); p.within(reach, n) && p.Fits(n) {
			best = id
		}
	}
	return best
}
