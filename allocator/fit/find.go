package fit

import (
	"github.com/allot/allot/allocator/order"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// nodesPerMember is how many nodes can be counted for what it costs to try one member of a gang.
const nodesPerMember = 16

// Find appends the node that a request would be placed on or, for a gang, that
// of each member. It appends nothing unless all fit.
func (p *Probe) Find(nodes []state.NodeID, partition state.PartitionID) []state.NodeID {
	if p.request.Unit() == 1 {
		if best := p.best(partition); best != 0 {
			return append(nodes, best)
		}
		return nodes
	}
	c := p.knownCensus(partition)
	if c == nil && p.request.Unit()*nodesPerMember >= p.j.s.NodeCount() {
		c = p.takeCensus(partition)
	}
	if c == nil && p.mightSeatAll(partition) || c != nil && p.admitsAll(c) {
		if seated := p.seatMembers(nodes, partition); len(seated)-len(nodes) == p.request.Unit() {
			return seated
		}
	}
	if c == nil {
		p.j.refresh()
		c = p.takeCensus(partition)
	}
	p.unlucky = p.shape.Spreads && p.admitsAll(c)
	p.metReservation = p.metReservation || len(c.stances) > 0
	return nodes
}

func (p *Probe) admitsAll(c *census) bool {
	most, _ := c.members(p)
	return most == p.request.Unit()
}

// mightSeatAll is a quick count for a small gang that has not yet failed. It stops as soon as it has enough.
func (p *Probe) mightSeatAll(partition state.PartitionID) bool {
	left, most := p.request.Unit(), p.shape.MostOnANode()
	p.eachWithRoom(partition, func(id state.NodeID) bool {
		if n := p.j.s.Node(id); p.checkAllButRoom(n).none() {
			left -= min(most, p.j.seats(p.shape, n, new(sketchOf(n))))
		}
		return left > 0
	})
	return left <= 0
}

// countSeated returns how many members seatMembers would seat.
func (p *Probe) countSeated(partition state.PartitionID) int {
	if most, exact := p.census(partition).members(p); exact {
		return most
	}
	return len(p.seatMembers(nil, partition))
}

// seatMembers places a gang's members one by one, for as long as they fit, and appends their nodes.
func (p *Probe) seatMembers(nodes []state.NodeID, partition state.PartitionID) []state.NodeID {
	trial := p.j.Trial()
	defer trial.Rewind(0)
	for range p.request.Unit() {
		best := p.best(partition)
		if best == 0 {
			break
		}
		nodes = append(nodes, best)
		trial.Grant(p, best)
	}
	return nodes
}

// BestUnreserved is like best on the request's own partition, among the nodes that nobody has reserved.
func (p *Probe) BestUnreserved() state.NodeID {
	p.unreserved = true
	defer func() { p.unreserved = false }()
	return p.best(p.home)
}

// search is like best, and remembers nothing. It takes a preferred host, then a preferred rack, then any node, each by the placement.
func (p *Probe) search(partition state.PartitionID) (best state.NodeID) {
	if len(p.shape.PreferredHosts) > 0 {
		best = p.bestWithin(partition, order.Hosts, p.shape.PreferredHosts, state.AnyNode)
	}
	if best == 0 && p.places != nil && len(p.places.racks) > 0 && p.patience.Reach >= order.Racks {
		best = p.bestWithin(partition, order.Racks, p.shape.Hosts, p.places.tags)
	}
	if best == 0 && p.patience.Reach == order.Anywhere {
		best = p.bestWithin(partition, order.Anywhere, p.shape.Hosts, state.AnyNode)
	}
	return best
}

// bestWithin looks among the nodes within a reach. Any that fits has one of the tags, and is among the hosts unless that is nil.
func (p *Probe) bestWithin(partition state.PartitionID, reach order.Reach, hosts events.Values, tags state.Tags) state.NodeID {
	switch {
	// The index soon comes to a node of a list that names much of the cluster.
	case hosts != nil && len(hosts) <= max(shortList, p.j.s.NodeCount()/8):
		return p.bestOfHosts(partition, hosts, reach)
	case p.j.s.Policy.Placement == events.PlacementDefrag:
		return p.cheapest(partition, reach)
	}
	return p.firstThatFits(partition, reach, tags)
}

func (p *Probe) bestOfHosts(partition state.PartitionID, hosts events.Values, reach order.Reach) (best state.NodeID) {
	var least merit
	p.j.s.Effort += int64(len(hosts))
	for _, host := range hosts {
		id := p.j.s.FindNode(host)
		if n := p.j.s.Node(id); *p.j.nodes.filed.At(id) != partition || !p.within(reach, n) || !p.Fits(n) {
			continue
		}
		if m := p.meritOf(id, reach); best == 0 || m.compare(&least) < 0 {
			best, least = id, m
		}
	}
	return best
}

// Devices returns the GPUs that the request would be given on a node that fits.
func (p *Probe) Devices(id state.NodeID) []int {
	n, ask := p.j.s.Node(id), p.shape.Ask.At(resource.GPU)
	// On a reserved node it is the tightest device that was found not to delay the holder.
	if p.j.s.Policy.Placement != events.PlacementDefrag || ask == 0 || ask >= resource.WholeDevice || n.Holder != 0 {
		return n.Devices.Choose(n.GPUs(), ask)
	}
	g := p.j.groups()
	free, device := g.cost(g.of(id), p.shape).deviceFree, 0
	for n.Devices.Free(device) != free {
		device++
	}
	return []int{device}
}

// Placeable reports whether a request could be placed now, on any partition.
func (p *Probe) Placeable() bool {
	for account := range p.j.accounts(p.request) {
		if len(p.j.Limits(p.request, account)) == 0 && len(p.Find(nil, p.j.s.Account(account).Partition)) > 0 {
			return true
		}
	}
	return false
}
