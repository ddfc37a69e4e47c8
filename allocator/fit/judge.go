// Package fit has the one set of checks that says whether a request can be
// placed, an index that finds the best node by them, and the explanation of a
// request that waits. Placing and explaining call the same code, so they
// cannot disagree.
//
// The package is no promise to other programs.
package fit

import (
	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/order"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Judge runs the checks on one state. Its caches never change an answer.
type Judge struct {
	s     *state.State
	order *order.Index
	nodes nodeIndex

	// byName has the live nodes, or is empty if that must be worked out again.
	byName []*state.Node
	// surveyed is the last survey, until a node or a reservation changes.
	surveyed  *survey
	holders   holders
	crowd     crowd
	headcount headcount
	everFit   everFit
	head      strictHead
	outlooks  flat.Column[state.NodeID, outlook]
	forecast  forecast
	hopeless  hopeless
	scratch   []events.Limit
}

// New returns the judge of a state, whose waiting requests are in the given order.
func New(s *state.State, waiting *order.Index) *Judge {
	j := &Judge{s: s, order: waiting, nodes: newNodeIndex()}
	for id := range s.LiveNodes() {
		j.nodes.touch(id)
	}
	return j
}

// Clone returns a copy of the judge, for clones of its state and its order.
func (j *Judge) Clone(s *state.State, waiting *order.Index) *Judge {
	return &Judge{s: s, order: waiting, nodes: j.nodes.clone()}
}

// Observe follows a decision that did not reshape the state.
func (j *Judge) Observe(c *state.Changes) {
	if c.Node != 0 {
		j.nodes.touch(c.Node)
	}
	if c.Node != 0 || c.Rebooked {
		j.surveyed = nil
	}
	if c.Described {
		j.holders.note(c.Node)
		j.byName, j.nodes.bookmark = j.byName[:0], bookmark{}
	}
	if c.Described || c.Rebooked {
		j.hopeless = nil
	}
	if c.Repriced {
		j.nodes.groups = nil
	}
}
