package fit

import (
	"fmt"

	"github.com/allot/allot/allocator/invariants"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// Find appends the node of a partition that the request would be placed on or, for a gang, the node of each member.
// It appends nothing unless all fit.
func (p *Probe) Find(nodes []state.NodeID, partition state.PartitionID) []state.NodeID {
	before := len(nodes)
	if p.Request.GangSize() > 1 {
		nodes = append(nodes, p.findForGang(partition)...)
	} else if best := p.findForOne(partition); best != 0 {
		nodes = append(nodes, best)
	}
	if invariants.Enabled {
		verifyProbe(p, "the nodes found", fmt.Sprint(nodes[before:]), func(p *Probe) string { return fmt.Sprint(p.Find(nil, partition)) })
	}
	return nodes
}

func (p *Probe) findForOne(partition state.PartitionID) state.NodeID {
	best := p.best(partition)
	if best != 0 && p.ChoosesDomain() {
		return p.bestInTightestDomain(partition)
	}
	return best
}

// nodesPerMember is how many nodes can be counted for what it costs to seat one member of a gang.
const nodesPerMember = 16

// findForGang seats the members, unless a count of the seats shows that they are too few.
func (p *Probe) findForGang(partition state.PartitionID) []state.NodeID {
	c := p.cachedSeatCount(partition)
	if c == nil && p.Request.GangSize()*nodesPerMember >= p.x.s.NodeCount() {
		c = p.countSeats(partition)
	}
	p.provedTooFew = false
	if p.x.isPlain() || c == nil && p.mightSeatAll(partition) || c != nil && c.mightSeatAll(p) {
		if nodes := p.seatNow(partition); nodes != nil {
			return nodes
		}
	}
	if c == nil {
		c = p.seatCountOn(partition)
	} else if c.guesses > 0 && !p.mayPutOffClaims() && c.mightSeatAll(p) {
		c = p.countSeats(partition) // room that was lent may no longer be
	}
	p.greedyFailed = p.Checks&usageChecks != 0 && !p.provedTooFew && c.mightSeatAll(p)
	p.metClaim = p.metClaim || c.metClaim
	return nil
}

// mightSeatAll is a quick count for a small gang that has not failed before. It stops as soon as it has enough seats.
func (p *Probe) mightSeatAll(partition state.PartitionID) bool {
	left, most := p.Request.GangSize(), p.Shape.MostOnANode()
	p.eachWithRoom(partition, func(id state.NodeID) bool {
		if n := p.x.s.Node(id); p.Passes(^rules.RoomChecks, n) {
			left -= min(most, p.x.s.Seats(p.Shape, n, &n.Usage))
		}
		return left > 0
	})
	return left <= 0
}

// CountSeated returns how many of a gang's members fit on a partition now.
func (p *Probe) CountSeated(partition state.PartitionID) int {
	seated, exact := p.seatCountOn(partition).members(p)
	switch size := p.Request.GangSize(); {
	case exact && !p.x.isPlain():
	case !p.Shape.NeedsArranging():
		seated = len(p.seatMembers(partition))
	case (seated == size || p.x.isPlain()) && p.seatNow(partition) != nil:
		seated = size
	default:
		seated = p.MostSeated(p.offersNow(partition, size))
	}
	if invariants.Enabled {
		verifyProbe(p, "the members seated", seated, func(p *Probe) int { return p.CountSeated(partition) })
	}
	return seated
}

// PlaceableOn reports whether the request could be placed now, if it were charged to an account.
func (p *Probe) PlaceableOn(account state.AccountID) bool {
	return len(p.x.Limits(p.Request, account)) == 0 && len(p.Find(nil, p.x.s.Account(account).Partition)) > 0
}

// Devices returns the GPUs that a request would be given on a node that it fits on.
func (x *Index) Devices(r *state.Request, id state.NodeID) []int {
	n, shape := x.s.Node(id), x.s.Shape(r.Shape)
	ask := shape.Ask.At(resource.GPU)
	// On a reserved node, only the tightest device has been checked against the reservation.
	if !rules.Defrags(x.s, shape) || ask == 0 || ask >= resource.WholeDevice || len(n.Claims) > 0 {
		return n.Devices.Choose(n.GPUs(), ask)
	}
	g := x.groups()
	free, device := g.cost(g.of(id), shape).DeviceFree, 0
	for n.Devices.Free(device) != free {
		device++
	}
	return []int{device}
}
