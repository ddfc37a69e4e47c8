package fit

import (
	"slices"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/state"
)

// nodeSet is a list of nodes with no repeats.
type nodeSet struct {
	list []state.NodeID
	has  flat.Column[state.NodeID, bool]
}

func (s *nodeSet) add(id state.NodeID) {
	if has := s.has.At(id); !*has {
		*has, s.list = true, append(s.list, id)
	}
}

// take empties the set. What it returns is valid until the next add.
func (s *nodeSet) take() []state.NodeID {
	list := s.list
	for _, id := range list {
		*s.has.At(id) = false
	}
	s.list = list[:0]
	return list
}

func (s *nodeSet) clone() nodeSet { return nodeSet{slices.Clone(s.list), s.has.Clone()} }
