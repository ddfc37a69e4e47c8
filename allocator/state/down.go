package state

import (
	"cmp"
	"iter"

	"github.com/tidwall/btree"

	"github.com/allot/allot/events"
)

// DownNode is a node that is lost, or has withdrawn its resources as a stopped agent does. It never changes.
// No rule places work by it: it only explains why a request fits on none of the nodes that are up.
type DownNode struct {
	// Since is 0 if it went down under rules whose checkpoints do not say when.
	Since events.Time
	// Withdrawn is what a stopped node last offered, if that is known.
	Withdrawn events.Resources
	// AsUp has the description that the node would have if it came back, and what the checks of attributes read.
	AsUp *Node
}

func newDownNodes() *btree.BTreeG[*DownNode] {
	later := func(a, b *DownNode) bool {
		return cmp.Or(cmp.Compare(b.Since, a.Since), cmp.Compare(a.AsUp.Node, b.AsUp.Node)) < 0
	}
	return btree.NewBTreeGOptions(later, btree.Options{NoLocks: true})
}

// DownNodes yields the nodes that are down, the latest first.
func (s *State) DownNodes() iter.Seq[*DownNode] { return s.downNodes.Scan }

// DownCount counts the nodes that are down.
func (s *State) DownCount() int { return s.downNodes.Len() }

// downPerCheck is how many nodes that are down an explanation can look at for the cost of checking one that is up.
const downPerCheck = 8

// DownChecks is what the nodes that are down add to the cost of an explanation.
func (s *State) DownChecks() int { return s.DownCount() / downPerCheck }

// unlistDown is called before a node's description changes. It returns the arguments of listIfDown.
func (s *State) unlistDown(n *Node) (since events.Time, lastOffered events.Resources) {
	switch down := n.Down; {
	case down != nil:
		s.downNodes.Delete(down)
		n.Down = nil
		return down.Since, down.AsUp.Resources
	case n.NodeDescription != nil:
		return s.Now, n.Resources
	}
	return s.Now, nil
}

func (s *State) listIfDown(n *Node, since events.Time, lastOffered events.Resources) {
	if n.Live && len(n.Resources) > 0 {
		return
	}
	n.Down = &DownNode{Since: since, AsUp: &Node{NodeDescription: new(*n.NodeDescription)}}
	if len(n.Resources) == 0 && len(lastOffered) > 0 {
		n.Down.Withdrawn, n.Down.AsUp.Resources = lastOffered, lastOffered
	}
	n.Down.AsUp.deriveAttributes()
	s.downNodes.Set(n.Down)
}

// resetDown replaces what is known of a node's time down, if it is down.
func (s *State) resetDown(n *Node, since events.Time, withdrawn events.Resources) {
	s.unlistDown(n)
	s.listIfDown(n, since, withdrawn)
}
