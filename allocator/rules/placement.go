package rules

import (
	"cmp"
	"encoding/binary"
	"strings"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// NodeScore orders the nodes that a request fits on: a preferred host, then a preferred rack, then by the placement, then by name.
type NodeScore struct {
	Reach Reach
	Cost  Cost // zero unless the placement is defrag
	Rank  NodeRank
}

// Compare is negative if the node with score s is chosen before the other.
func (s *NodeScore) Compare(other *NodeScore) int {
	if s.Reach != other.Reach {
		return cmp.Compare(s.Reach, other.Reach)
	}
	if order := s.Cost.Compare(other.Cost); order != 0 {
		return order
	}
	return s.Rank.Compare(&other.Rank)
}

// NodeRank is the part of a score that is the same for every request: spread takes the emptiest node, and pack the fullest.
type NodeRank struct {
	inUse resource.Ratio // zero if the placement is defrag
	pack  bool
	// prefix is the first bytes of the name. They settle most ties without a look at the string's memory.
	prefix [2]uint64
	name   string
}

// NodeRankOf returns a live node's rank.
func NodeRankOf(s *state.State, n *state.Node) NodeRank {
	var prefix [16]byte
	copy(prefix[:], n.Node)
	rank := NodeRank{
		inUse: resource.Zero, pack: s.Policy.Placement == events.PlacementPack,
		prefix: [2]uint64{binary.BigEndian.Uint64(prefix[:]), binary.BigEndian.Uint64(prefix[8:])}, name: n.Node,
	}
	if s.Policy.Placement != events.PlacementDefrag {
		rank.inUse = s.Share(&n.Used, &n.Capacity)
	}
	return rank
}

// Compare is negative if the node with rank r is chosen before the other.
func (r *NodeRank) Compare(other *NodeRank) int {
	switch emptier := r.inUse.Compare(other.inUse); {
	case emptier == 0:
		return r.compareNames(other)
	case r.pack:
		return -emptier
	default:
		return emptier
	}
}

func (r *NodeRank) compareNames(other *NodeRank) int {
	for i := range r.prefix {
		if r.prefix[i] != other.prefix[i] {
			return cmp.Compare(r.prefix[i], other.prefix[i])
		}
	}
	return strings.Compare(r.name, other.name)
}
