package rules

import (
	"cmp"
	"encoding/binary"
	"strings"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Defrags reports whether a request goes by defrag. With no placement in the config, those that ask for a GPU do.
func Defrags(s *state.State, shape *state.Shape) bool {
	return s.Policy.Placement == events.PlacementDefrag || s.Policy.Placement == "" && shape.Ask.At(resource.GPU) > 0
}

// UsesPrices reports whether any request could go by defrag.
func UsesPrices(s *state.State) bool {
	return s.Policy.Placement == events.PlacementDefrag || s.Policy.Placement == ""
}

// HasFreeGPU reports whether any of a node's devices is not full.
func HasFreeGPU(n *state.Node) bool { return n.GPUs() > 0 && n.Devices.LargestAsk(n.GPUs()) > 0 }

// TieKey orders nodes that are equally good to reserve or to clear. One with GPUs is last, since it would be drained for
// work that may not use them. The name decides the rest.
type TieKey struct {
	HasGPUs bool
	name    string
}

// TieKeyOf returns a node's key, which stays as it is if the node changes.
func TieKeyOf(n *state.Node) TieKey { return TieKey{n.GPUs() > 0, n.Node} }

// Compare is negative if the node with key k is chosen before the other.
func (k TieKey) Compare(other TieKey) int {
	if k.HasGPUs != other.HasGPUs {
		return lastIf(k.HasGPUs)
	}
	return strings.Compare(k.name, other.name)
}

// BreakTie compares two nodes by their [TieKey].
func BreakTie(a, b *state.Node) int { return TieKeyOf(a).Compare(TieKeyOf(b)) }

// NodeScore orders the nodes that a request fits on: a preferred host, then a preferred rack, then by the placement, then by name.
type NodeScore struct {
	Reach Reach
	Cost  Cost // zero unless the request goes by defrag
	Rank  NodeRank
}

// DefragScore returns the score of a node for a request that goes by defrag. Only the name breaks a tie in cost.
func DefragScore(reach Reach, cost Cost, rank *NodeRank) NodeScore {
	return NodeScore{reach, cost, NodeRank{inUse: resource.Zero, prefix: rank.prefix, name: rank.name}}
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
	// freeGPU puts a node last. That matters only to work that asks for no GPU, since other work fits on no other node.
	freeGPU bool
	// claimed comes next. Lent room is taken last, since work may overrun.
	claimed bool
	// prefix is the first bytes of the name. They settle most ties without a look at the string's memory.
	prefix [2]uint64
	name   string
}

// NodeRankOf returns a live node's rank.
func NodeRankOf(s *state.State, n *state.Node) NodeRank {
	var prefix [16]byte
	copy(prefix[:], n.Node)
	rank := NodeRank{
		inUse: resource.Zero, pack: s.Policy.Placement == events.PlacementPack, freeGPU: HasFreeGPU(n), claimed: len(n.Claims) > 0,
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
	case r.freeGPU != other.freeGPU:
		return lastIf(r.freeGPU)
	case r.claimed != other.claimed:
		return lastIf(r.claimed)
	case emptier == 0:
		return r.compareNames(other)
	case r.pack:
		return -emptier
	default:
		return emptier
	}
}

// lastIf compares two nodes of which just one has a drawback.
func lastIf(hasDrawback bool) int {
	if hasDrawback {
		return 1
	}
	return -1
}

func (r *NodeRank) compareNames(other *NodeRank) int {
	for i := range r.prefix {
		if r.prefix[i] != other.prefix[i] {
			return cmp.Compare(r.prefix[i], other.prefix[i])
		}
	}
	return strings.Compare(r.name, other.name)
}
