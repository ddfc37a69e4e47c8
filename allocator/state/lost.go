package state

import (
	"cmp"

	"github.com/tidwall/btree"

	"github.com/allot/allot/events"
)

// lostNode is an entry in a list of lost nodes, the longest lost first.
type lostNode struct {
	since events.Time
	name  string
}

func newLostNodes() *btree.BTreeG[lostNode] {
	older := func(a, b lostNode) bool {
		return cmp.Or(cmp.Compare(a.since, b.since), cmp.Compare(a.name, b.name)) < 0
	}
	return btree.NewBTreeGOptions(older, btree.Options{NoLocks: true})
}

func (s *State) lostList(inMaintenance bool) *btree.BTreeG[lostNode] {
	if inMaintenance {
		return s.lostInMaintenance
	}
	return s.lostNodes
}

// LongestLost returns the node that has been lost for longest, and how many are lost, among either the
// nodes in maintenance or the others.
func (s *State) LongestLost(inMaintenance bool) (*Node, int) {
	first, found := s.lostList(inMaintenance).Min()
	if !found {
		return nil, 0
	}
	return s.Node(s.FindNode(first.name)), s.lostList(inMaintenance).Len()
}

// hasMaintenance counts that of some GPUs, and windows that are ahead.
func (n *Node) hasMaintenance() bool { return n.Maintenance != events.ModeNone || len(n.Windows) > 0 }

func (s *State) listIfLost(n *Node) {
	if !n.Live {
		s.lostList(n.hasMaintenance()).Set(lostNode{n.LostAt, n.Node})
	}
}

func (s *State) unlistLost(n *Node) {
	if n.NodeDescription != nil {
		s.lostList(n.hasMaintenance()).Delete(lostNode{n.LostAt, n.Node})
	}
}

// forget drops all record of a node that is not live.
func (s *State) forget(name string) {
	id := s.FindNode(name)
	s.changes.Forgotten = id
	s.replaceWindows(s.Node(id).NodeDescription, nil)
	s.unlistLost(s.Node(id))
	s.unlistDown(s.Node(id))
	delete(s.nodesByName, name)
	s.nodesInOrder.Delete(name)
	s.nodes.Remove(id)
}

// resetLostTimes counts every lost node as lost just now, and forgets when any node went down and what it withdrew.
func (s *State) resetLostTimes() {
	for id := range s.NodesFrom("") {
		n := s.Node(id)
		s.resetDown(n, 0, nil)
		if !n.Live {
			s.unlistLost(n)
			n.LostAt = s.Now
			s.listIfLost(n)
		}
	}
}
