// Package fit runs the rules quickly. It finds the best node for a request without checking every node, and caches
// whatever else would cost a pass over the nodes or the requests.
//
// Nothing here changes an answer. Caches are keyed by [rules.Key], and verify.go compares each with a fresh computation.
// The exception is reservable.go, which also holds the rule for what a reservation takes.
package fit

import (
	"iter"

	"github.com/allot/allot/allocator/claims"
	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/index/order"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Index is the node trees and the caches of one state. It implements [rules.Index].
type Index struct {
	// Cluster runs the rules on the state, with this index.
	Cluster rules.Cluster
	// Claims says when each claim begins.
	Claims *claims.Schedule

	s     *state.State
	order *order.Index // nil in a plain index: see verify.go
	nodes nodeIndex
	scans scanCache

	descriptions descriptions
	neverFits    neverFitsCache
	places       placesCache
	limits       limitCache
	// byName has the live nodes, or is empty if they must be listed again.
	byName []*state.Node
	// surveyed is the last survey. It is dropped when a node or a claim changes.
	surveyed *survey
	// awaited and inventory are dropped when a node changes, or is forgotten.
	awaited   map[cacheKey]Awaited
	inventory *events.Inventory

	// claimChanges counts the changes to claims, and to the ranks of their owners.
	claimChanges  uint64
	lastPrivilege lastPrivilege
	// reclaimed has the nodes whose claims have changed since the order was last told.
	reclaimed nodeSet
	closed    map[closedKey]bool

	seatsWithMoreNodes map[cacheKey]int
}

// New indexes a state, whose waiting requests are in the given order.
func New(s *state.State, waiting *order.Index) *Index {
	x := newIndex(s, waiting, nodeIndex{trees: flat.NewForest[state.NodeID]((*rules.NodeRank).Compare, (*nodeSummary).merge)})
	for id := range s.LiveNodes() {
		x.nodes.touch(id)
	}
	return x
}

// Clone returns a copy with empty caches, for clones of its state and its order.
func (x *Index) Clone(s *state.State, waiting *order.Index) *Index {
	c := newIndex(s, waiting, x.nodes.clone())
	c.reclaimed = x.reclaimed.clone()
	return c
}

func newIndex(s *state.State, waiting *order.Index, nodes nodeIndex) *Index {
	x := &Index{s: s, order: waiting, nodes: nodes}
	x.Cluster = rules.Cluster{State: s, Index: x}
	x.Claims = claims.New(&x.Cluster, x.noteClaimsOn)
	return x
}

// Observe updates the index after a decision.
func (x *Index) Observe(c *state.Changes) {
	x.Claims.Observe(c)
	if c.ClaimsChanged || c.Reranked {
		x.claimChanges++
	}
	if c.Unclaimed != nil {
		for _, spot := range *c.Unclaimed {
			x.noteClaimsOn(spot.Node)
		}
	}
	if c.Node != 0 {
		x.touch(c.Node)
	}
	if c.Node != 0 || c.ClaimsChanged {
		x.surveyed = nil
	}
	if c.Described {
		x.noteDescription(c.Node)
	}
	if c.Described || c.Forgotten != 0 {
		x.awaited, x.inventory = nil, nil
	}
	if c.Described || c.Unclaimed != nil {
		x.closed = nil
	}
	if c.Repriced {
		x.nodes.groups, x.scans.rankings = nil, nil
	}
}

func (x *Index) noteDescription(id state.NodeID) {
	x.descriptions.note(id)
	x.noteRacks(id)
	x.byName = x.byName[:0]
	// The node's work may now count against other racks, say, which lifts limit constraints on other nodes.
	if x.s.Node(id).Allocations.Len > 0 {
		x.scans.rankings = nil
	}
}

// touch notes that a node has changed.
func (x *Index) touch(id state.NodeID) {
	x.nodes.touch(id)
	x.Claims.Touch(id)
}

// refresh brings the node trees up to date.
func (x *Index) refresh() {
	x.Claims.Update()
	if stale := x.nodes.stale.take(); len(stale) > 0 {
		x.scans.note(stale, x.s.NodeCount())
		x.nodes.refile(x, stale)
	}
}

// descriptions logs the nodes that join, change or go, so that a cache can catch up on those alone.
type descriptions struct {
	count  int
	recent [64]state.NodeID
	// last has the count as of each node's last description.
	last flat.Column[state.NodeID, uint32]
}

func (d *descriptions) note(id state.NodeID) {
	d.recent[d.count%len(d.recent)] = id
	d.count++
	*d.last.At(id) = uint32(d.count)
}

// reachBackTo reports whether the log still has every description since an earlier count.
func (d *descriptions) reachBackTo(count int) bool { return d.count-count <= len(d.recent) }

func (d *descriptions) since(count int) iter.Seq[state.NodeID] {
	return func(yield func(state.NodeID) bool) {
		for i := count; i < d.count && yield(d.recent[i%len(d.recent)]); i++ {
		}
	}
}
