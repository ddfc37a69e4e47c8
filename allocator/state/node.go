package state

import (
	"iter"
	"slices"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/events"
)

// Node is a node that has joined and has not been removed.
type Node struct {
	*events.NodeDescription
	ID NodeID
	// Live is false once the node is lost. Only its description, LostAt and Down then remain.
	Live          bool
	Heard, LostAt events.Time
	// Down is set while the node is lost, or offers no resources.
	Down *DownNode

	PartitionID PartitionID
	// OutOfService is true if it is in maintenance, unhealthy or set aside. ClosedGPUs counts the devices that are out of service by themselves.
	Dedicated, OutOfService bool
	ClosedGPUs              int
	Tags                    Tags
	// Claims has the most senior first. It is replaced, never changed.
	Claims []NodeClaim

	// Room is the largest ask that fits now, and RoomIfEmpty the largest that ever could.
	Room, RoomIfEmpty resource.Vector
	Capacity          resource.Vector
	Usage

	Allocations flat.List[AllocationID] // the oldest first

	// Absolved is the n at which it last joined or was set aside. No earlier failed start counts against it.
	Absolved uint64

	host    events.Values
	hostTag Tags
}

// Node returns a record. For handle 0 it is all zeros.
func (s *State) Node(id NodeID) *Node { return s.nodes.At(id) }

// FindNode returns the node of that name, live or lost, or 0.
func (s *State) FindNode(name string) NodeID { return s.nodesByName[name] }

// LiveNodes yields the live nodes, the longest silent first.
func (s *State) LiveNodes() iter.Seq[NodeID] { return s.nodeLinks.All(s.liveNodes) }

// NodeCount counts the live nodes.
func (s *State) NodeCount() int { return int(s.liveNodes.Len) }

// NodesFrom yields the nodes, live or lost, by name from the given one on.
func (s *State) NodesFrom(name string) iter.Seq[NodeID] {
	return func(yield func(NodeID) bool) {
		s.nodesInOrder.Ascend(name, func(_ string, id NodeID) bool { return yield(id) })
	}
}

// OnNode yields a node's allocations, the oldest first.
func (s *State) OnNode(n *Node) iter.Seq[AllocationID] { return s.onNodeLinks.All(n.Allocations) }

// Values returns the node's values of an attribute.
func (n *Node) Values(attribute string) events.Values {
	if attribute == events.HostAttribute {
		return n.host
	}
	return n.Attributes[attribute]
}

// OwnTags is Tags with the tag of the node's name. Tags leaves that out, because the names of many
// nodes together would set every bit.
func (n *Node) OwnTags() Tags { return n.Tags | n.hostTag }

// GPUs counts the node's devices.
func (n *Node) GPUs() int { return int(n.Capacity.At(resource.GPU) / resource.WholeDevice) }

// Heard notes a heartbeat.
func (s *State) Heard(name string) {
	if id := s.FindNode(name); s.Node(id).Live {
		s.Node(id).Heard = s.Now
		s.nodeLinks.Remove(&s.liveNodes, id)
		s.nodeLinks.Append(&s.liveNodes, id)
	}
}

// describeNode gives a node a new description. Its work stays, and is charged again, since its
// partition or its attributes may have changed.
func (s *State) describeNode(description *events.NodeDescription, live bool) {
	id := s.FindNode(description.Node)
	if id == 0 {
		id = s.nodes.Add(Node{LostAt: s.Now})
		s.nodesByName[description.Node] = id
		s.nodesInOrder.Set(description.Node, id)
	}
	n := s.Node(id)
	s.unlistLost(n)
	downSince, lastOffered := s.unlistDown(n)
	for a := range s.OnNode(n) {
		s.countByValues(s.Request(s.Allocation(a).Request), n, -1)
	}
	if n.Live {
		s.countCapacity(n, -1)
	}
	s.replaceWindows(n.NodeDescription, description)
	if n.Live && n.SetAside == nil && description.SetAside != nil {
		n.Absolved = s.N
		s.countSetAside(description.SetAside)
	}
	s.setLive(id, live)
	n.NodeDescription = description
	if live {
		s.deriveNode(n)
	}
	for a := range s.OnNode(n) {
		s.countByValues(s.Request(s.Allocation(a).Request), n, +1)
		s.moveCharge(a)
	}
	s.listIfLost(n)
	s.listIfDown(n, downSince, lastOffered)
	if description.Maintenance == events.ModeRemove {
		s.forget(description.Node)
	}
	s.changes.Node, s.changes.Described = id, true
}

// countByValues changes the counts of one allocation that depend on its node's attributes.
func (s *State) countByValues(r *Request, n *Node, change int32) {
	s.countSpread(s.App(r.App), n, change)
	s.countShared(r, n, change)
}

func (s *State) setLive(id NodeID, live bool) {
	switch n := s.Node(id); {
	case live && !n.Live:
		n.ID, n.Live, n.Heard, n.LostAt, n.Absolved = id, true, s.Now, 0, s.N
		s.nodeLinks.Append(&s.liveNodes, id)
	case !live && n.Live:
		*n = Node{LostAt: s.Now}
		s.nodeLinks.Remove(&s.liveNodes, id)
	}
}

// deriveNode fills in the fields that follow from a live node's description.
func (s *State) deriveNode(n *Node) {
	s.makeSlots(n.Resources)
	n.PartitionID = s.ensurePartition(n.Partition)
	n.Capacity = s.Names.Vector(n.Resources)
	n.deriveService()
	n.deriveAttributes()
	s.updateRoom(n)
	s.countCapacity(n, +1)
}

func (n *Node) deriveAttributes() {
	n.Dedicated = len(n.Attributes[events.DedicatedAttribute]) > 0
	n.host, n.Tags = events.Values{n.Node}, AnyNode
	n.hostTag = TagsOf(events.HostAttribute, n.host)
	for attribute, values := range n.Attributes {
		n.Tags |= TagsOf(attribute, values)
	}
}

// makeSlots gives each resource a slot. A slot is reused only if nothing has or uses any of it, so every total stays right.
func (s *State) makeSlots(resources events.Resources) {
	names := s.Names.With(resources, new(s.Total.Plus(&s.Used, 1)))
	if slices.Equal(names, s.Names) {
		return
	}
	s.Names = names
	for _, id := range s.shapesByKey {
		s.Shape(id).vectorize(names)
	}
	s.showPasts()
	s.outdateShares()
	s.changes.NeedsReindex = true
}
