package fit

import (
	"slices"

	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// seatNow returns the node of each member of a gang, or nil. It seats them one by one, in the tightest domain if there is
// a "same" constraint. If that fails, it takes the arrangement that [rules.Probe.SeatTightly] found.
func (p *Probe) seatNow(partition state.PartitionID) []state.NodeID {
	size := p.Request.GangSize()
	if len(p.Shape.Same) == 0 {
		if nodes := p.seatMembers(partition); len(nodes) == size {
			return nodes
		}
		// Counting the seats is dear once, and then spares most searches.
		if !p.Shape.NeedsArranging() || !p.x.isPlain() && !p.seatCountOn(partition).mightSeatAll(p) {
			return nil
		}
	}
	domain, taken, result := p.SeatTightly(p.offersNow(partition, size))
	p.provedTooFew = result == rules.Impossible
	if result != rules.Seated {
		return nil
	}
	if domain != nil {
		p.Domain = domain
		nodes := p.seatMembers(partition)
		p.Domain = nil
		if len(nodes) == size {
			return nodes
		}
	}
	return p.confirm(taken)
}

// bestInTightestDomain is [Probe.best] for a request that is not a gang, and has still to choose its domain.
func (p *Probe) bestInTightestDomain(partition state.PartitionID) (best state.NodeID) {
	p.Domain = p.ChooseDomain(p.offersNow(partition, p.Request.Wanted()))
	if p.Domain != nil {
		best = p.best(partition)
	}
	p.Domain = nil
	return best
}

// offersNow returns the room on the nodes that the request fits on, the best node first.
func (p *Probe) offersNow(partition state.PartitionID, wanted int) []rules.Offer {
	type scored struct {
		node  *state.Node
		score rules.NodeScore
	}
	var fitting []scored
	p.x.refresh()
	p.eachWithRoom(partition, func(id state.NodeID) bool {
		if n := p.x.s.Node(id); p.Fits(n) {
			fitting = append(fitting, scored{n, p.scoreOf(id, p.ReachOf(n))})
		}
		return true
	})
	slices.SortFunc(fitting, func(a, b scored) int { return a.score.Compare(&b.score) })
	offers := make([]rules.Offer, len(fitting))
	for i, f := range fitting {
		offers[i] = rules.Offer{Node: f.node, Seats: p.seatsNow(f.node, wanted)}
	}
	return offers
}

// seatsNow counts the allocations that a node has room for. A reservation lowers that only if it lets fewer than are wanted start.
func (p *Probe) seatsNow(n *state.Node, wanted int) int {
	seats := p.x.s.Seats(p.Shape, n, &n.Usage)
	if len(n.Claims) == 0 {
		return seats
	}
	if allowed := p.x.SeatsBesideClaims(&p.Probe, n, min(seats, wanted)); allowed < min(seats, wanted) {
		p.metClaim = true
		return allowed
	}
	return seats
}

// confirm returns the node of each member, if each still passes every check once those before it have started.
func (p *Probe) confirm(taken []rules.Offer) (nodes []state.NodeID) {
	trial := p.x.Trial()
	defer trial.Rewind(0)
	for _, offer := range taken {
		for range offer.Seats {
			if !p.Fits(offer.Node) {
				return nil
			}
			nodes = append(nodes, offer.Node.ID)
			trial.Grant(p.Request, offer.Node.ID)
		}
	}
	return nodes
}

// seatMembers places a gang's members one by one in a trial, for as long as they fit, and returns their nodes.
func (p *Probe) seatMembers(partition state.PartitionID) (nodes []state.NodeID) {
	trial := p.x.Trial()
	defer trial.Rewind(0)
	for range p.Request.GangSize() {
		best := p.best(partition)
		if best == 0 {
			break
		}
		nodes = append(nodes, best)
		trial.Grant(p.Request, best)
	}
	return nodes
}
