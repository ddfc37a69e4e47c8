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
	p.hosts, p.racks = slices.Compact(slices.Sorted(slices.Values(p.shape.Prefer.Hosts))), slices.Clone(p.shape.Prefer.Racks)
	for _, host := range p.hosts {
		if n := s.Node(s.FindNode(host)); n.Live {
			p.racks = append(p.racks, n.Values(events.RackAttribute)...)
		}
	}
	slices.Sort(p.racks)
	p.racks = slices.Compact(p.racks)
	for p.patience.Reach < order.Anywhere && !p.couldBeHeldWithin(p.patience.Reach) {
		p.patience.Reach++
	}
}

// couldBeHeldWithin reports whether the nodes within a reach, if empty, would have room for the request, and for all of a gang.
func (p *Probe) couldBeHeldWithin(reach order.Reach) bool {
	hosts, left := p.hosts, p.request.Unit()
	if reach == order.Racks && len(p.racks) > 0 {
		hosts = nil // any node may be in one of the racks
	} else if len(hosts) == 0 {
		return false
	}
	for id := range p.j.candidates(hosts) {
		if n := p.j.s.Node(id); p.couldHold(n) && p.within(reach, n) {
			if left -= p.j.seats(p.shape, n, &sketch{}); left <= 0 {
				return true
			}
		}
	}
	return false
}

// within reports whether a node is within some reach of the preferred places.
func (p *Probe) within(reach order.Reach, n *state.Node) bool {
	return reach == order.Anywhere || overlaps(n.Values(events.HostAttribute), p.hosts) ||
		reach == order.Racks && overlaps(n.Values(events.RackAttribute), p.racks)
}
