package fit

import (
	"slices"

	"github.com/allot/allot/allocator/order"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// findPlaces works out the preferred places, and waits for none that could never hold the request.
func (p *Probe) findPlaces() {
	s := p.j.s
	p.hosts, p.racks = slices.Sorted(slices.Values(p.shape.Prefer.Hosts)), slices.Clone(p.shape.Prefer.Racks)
	hostCouldHold := false
	for _, host := range p.hosts {
		if n := s.Node(s.FindNode(host)); n.Live {
			p.racks = append(p.racks, n.Values(events.RackAttribute)...)
			hostCouldHold = hostCouldHold || p.couldHold(n)
		}
	}
	slices.Sort(p.racks)
	p.racks = slices.Compact(p.racks)
	if !hostCouldHold && p.patience.Reach < order.Anywhere {
		if p.patience.Reach = order.Racks; len(p.racks) == 0 || !p.rackCouldHold() {
			p.patience.Reach = order.Anywhere
		}
	}
}

func (p *Probe) rackCouldHold() bool {
	for id := range p.j.s.LiveNodes() {
		if n := p.j.s.Node(id); p.within(order.Racks, n) && p.couldHold(n) {
			return true
		}
	}
	return false
}

// within reports whether a node is within some reach of the preferred places.
func (p *Probe) within(reach order.Reach, n *state.Node) bool {
	return reach == order.Anywhere || overlaps(n.Values(events.HostAttribute), p.hosts) ||
		reach == order.Racks && overlaps(n.Values(events.RackAttribute), p.racks)
}
