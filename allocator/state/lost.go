package state

import (
	"cmp"

	"github.com/tidwall/btree"

	"github.com/allot/allot/events"
)

// lostNode is an entry in the list of the nodes that may be forgotten: those
// that are lost and not in maintenance, which must outlast any absence.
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

// LongestLost returns the first of the nodes that may be forgotten, or nil, and how many there are.
func (s *State) LongestLost() (*Node, int) {
	first, found := s.lostNodes.Min()
	if !found {
		return nil, 0
	}
	return s.Node(s.FindNode(first.name)), s.lostNodes.Len()
}

func (s *State) listIfLost(n *Node) {
	if !n.Live && n.Maintenance == events.ModeNone {
		s.lostNodes.Set(lostNode{n.LostAt, n.Node})
	}
}

// forget drops all record of a node that is not live.
func (s *State) forget(name string) {
	id := s.FindNode(name)
	s.lostNodes.Delete(lostNode{s.Node(id).LostAt, name})
	delete(s.nodesByName, name)
	s.nodesInOrder.Delete(name)
	s.nodes.Remove(id)
}

// restartAbsences counts every lost node as lost just now.
func (s *State) restartAbsences() {
	s.lostNodes.Clear()
	for id := range s.NodesFrom("") {
		if n := s.Node(id); !n.Live {
			n.LostAt = s.Now
			s.listIfLost(n)
		}
	}
}
