// Package fit has the one set of checks that says whether a request can be
// placed, an index that finds the best node by them, and the explanation of a
// request that waits. Placing and explaining call the same code, so they
// cannot disagree.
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
	hopeless  hopeless
	places    map[holderKey]*places
	memory    memory
	scratch   []events.Limit

	// describedAt has, for each node, the count of descriptions at its last.
	describedAt flat.Column[state.NodeID, uint32]
	// racksCounted has the racks that a node has added to preferred places, and rackLeftAt
	// the count of descriptions when such a node last changed them.
	racksCounted flat.Column[state.NodeID, events.Values]
	rackLeftAt   int
	// bookings counts the changes to reservations, and to when work will end.
	bookings      uint64
	readiness     flat.Column[state.NodeID, readiness]
	forecasts     flat.Column[state.NodeID, forecast]
	forecastsMade uint64
	// spotChecks has the last check that a reservation passed, under the first of its nodes.
	spotChecks flat.Column[state.NodeID, spotCheck]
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
	if c.Rebooked {
		j.bookings++
	}
	if c.Node != 0 {
		j.touch(c.Node)
	}
	if c.Node != 0 || c.Rebooked {
		j.surveyed = nil
	}
	if c.Described {
		j.noteDescription(c.Node)
	}
	if c.Described || c.Unreserved {
		j.hopeless = nil
	}
	if c.Repriced {
		j.nodes.groups, j.memory.rankings = nil, nil
	}
}

func (j *Judge) noteDescription(id state.NodeID) {
	j.holders.note(id)
	j.noteRacks(id)
	j.byName, *j.describedAt.At(id) = j.byName[:0], uint32(j.holders.described)
	// Its work may now count against other values, which lifts limits on other nodes.
	if j.s.Node(id).Allocations.Len > 0 {
		j.memory.rankings = nil
	}
}

// touch notes that a node has changed.
func (j *Judge) touch(id state.NodeID) {
	j.nodes.touch(id)
	if n := j.s.Node(id); n.Holder != 0 {
		j.outdateForecast(n)
	}
}

// refresh brings the index of nodes up to date.
func (j *Judge) refresh() {
	if len(j.nodes.stale) > 0 {
		j.memory.note(j.nodes.stale, j.s.NodeCount())
		j.nodes.refresh(j.s)
	}
}
