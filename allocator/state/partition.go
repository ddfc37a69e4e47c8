package state

import (
	"maps"
	"slices"

	"github.com/allot/allot/allocator/resource"
)

// Partition is a partition that has a live node, or an account.
type Partition struct {
	Name   string
	Serial uint64
	// Total is what is shared out: the nodes in service, and what is in use on the others. Installed is all the live nodes.
	Total, Installed resource.Vector
	Nodes            int32
	// Root is the root queue's account on it, or 0.
	Root AccountID

	outdated bool
}

// Partition returns a record. For handle 0 it is all zeros.
func (s *State) Partition(id PartitionID) *Partition { return s.partitions.At(id) }

// FindPartition returns the partition of that name, or 0.
func (s *State) FindPartition(name string) PartitionID { return s.partitionsByName[name] }

// PartitionNames returns the names of all partitions, sorted.
func (s *State) PartitionNames() []string { return slices.Sorted(maps.Keys(s.partitionsByName)) }

func (s *State) ensurePartition(name string) PartitionID {
	id := s.partitionsByName[name]
	if id == 0 {
		id = s.partitions.Add(Partition{Name: name, Serial: s.nextSerial()})
		s.partitionsByName[name] = id
	}
	return id
}

func (s *State) forgetIfUnused(id PartitionID) {
	if p := s.Partition(id); p.Nodes == 0 && p.Root == 0 {
		delete(s.partitionsByName, p.Name)
		s.partitions.Remove(id)
	}
}

// countCapacity adds a node to its partition's total, or takes it out.
func (s *State) countCapacity(n *Node, times int64) {
	for slot := range n.Capacity.Len() {
		// Some work still uses a resource that no node had any more. That is about to count towards its shares again.
		if s.Total.At(slot) == 0 && s.Used.At(slot) > 0 && n.Capacity.At(slot) > 0 {
			s.changes.NeedsReindex = true
		}
	}
	p := s.Partition(n.PartitionID)
	p.Installed, p.Nodes = p.Installed.Plus(&n.Capacity, times), p.Nodes+int32(times)
	p.Total.Add(s.sharedOut(n), times)
	s.Total.Add(&n.Capacity, times)
	if p.Nodes == 0 {
		s.partitionLinks.Remove(&s.withNodes, n.PartitionID)
	} else if p.Nodes == 1 && times > 0 {
		s.partitionLinks.Append(&s.withNodes, n.PartitionID)
	}
	s.outdatePartition(n.PartitionID)
	s.forgetIfUnused(n.PartitionID)
}

// countInService follows an allocation that starts or ends. On a node in maintenance, that changes what is shared out.
func (s *State) countInService(n *Node, ask *resource.Vector, times int64) {
	if s.sharesOnlyUse(n) {
		s.Partition(n.PartitionID).Total.Add(ask, times)
		s.outdatePartition(n.PartitionID)
	}
}

// sharesOnlyUse is false under rules 1, which shared out all of a node in maintenance. Their moments are shown as they were.
func (s *State) sharesOnlyUse(n *Node) bool { return n.OutOfService && s.Rules != 1 }

// sharedOut returns what a node adds to its partition's total.
func (s *State) sharedOut(n *Node) *resource.Vector {
	if s.sharesOnlyUse(n) {
		return &n.Used
	}
	return &n.Capacity
}

// setRules changes the version of the rules, and with it what is shared out.
func (s *State) setRules(rules int) {
	count := func(times int64) {
		for id := range s.LiveNodes() {
			s.Partition(s.Node(id).PartitionID).Total.Add(s.sharedOut(s.Node(id)), times)
		}
	}
	count(-1)
	s.Rules = rules
	count(+1)
	s.outdateShares()
}
