package rules

import (
	"cmp"
	"math/bits"

	"github.com/allot/allot/allocator/state"
)

// Distance is how far a node is from taking a request. An explanation shows the nearest node, and a tie goes by name.
type Distance struct {
	// Obstacles is what [Probe.Obstacles] returns, and Shortfall what [Probe.Shortfall] returns for one allocation.
	Obstacles uint64
	Shortfall int64
}

// Compare is negative if d is the nearer.
func (d Distance) Compare(other Distance) int {
	return cmp.Or(cmp.Compare(d.Obstacles, other.Obstacles), cmp.Compare(d.Shortfall, other.Shortfall))
}

// Obstacles ranks what is wrong with a node that fails some checks, apart from work that is in the way. Higher is worse.
// Worst is not being eligible, then being too small, and then each blocking check in the order of the table.
func (p *Probe) Obstacles(n *state.Node, failed CheckSet) uint64 {
	obstacles := uint64(bits.Reverse32(uint32(failed & BlockingChecks)))
	if failed&RoomChecks != 0 && p.TooSmall(n) {
		obstacles |= 1 << 32
	}
	if failed&EligibilityChecks != 0 {
		obstacles |= 1 << 33
	}
	return obstacles
}
