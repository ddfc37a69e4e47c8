package fit

import (
	"slices"

	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// serviceChecks say whether a node takes a request's work at all for now.
var serviceChecks = rules.ChecksNamed(events.CheckMaintenance, events.CheckUnhealthy, events.CheckSetAside)

// HasOtherNode implements [rules.Index].
func (x *Index) HasOtherNode(r *state.Request, except []string) bool {
	p := x.probeAnywhere(r)
	if r.GangSize() == 1 {
		for id := range x.candidates(p.Shape.Hosts) {
			if p.isOtherNode(x.s.Node(id), except) {
				return true
			}
		}
		return false
	}
	var offers []rules.Offer
	for _, n := range x.liveByName() {
		if p.isOtherNode(n, except) {
			offers = append(offers, rules.Offer{Node: n, Seats: min(p.SeatsOnEmptyNode(n), x.s.Seats(p.Shape, n, n.Emptied()))})
		}
	}
	_, result := p.IfEmpty().Seat(offers)
	return result == rules.Seated
}

func (p *Probe) isOtherNode(n *state.Node, except []string) bool {
	if n.PartitionID != p.Home || !p.FitsIfEmpty(n) || !p.Passes(serviceChecks, n) || slices.Contains(except, n.Node) {
		return false
	}
	booking := p.BookingInTheWay(n)
	return booking == nil || !booking.Begun
}
