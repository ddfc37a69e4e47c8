package fit

import (
	"cmp"
	"strings"

	"github.com/allot/allot/allocator/order"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Find appends the node that a request would be placed on or, for a gang, that
// of each member. It appends nothing unless all fit.
func (p *Probe) Find(nodes []state.NodeID, partition state.PartitionID) []state.NodeID {
	if p.request.Unit() == 1 {
		if best := p.best(partition); best != 0 {
			return append(nodes, best)
		}
		return nodes
	}
	if p.mightSeatAll(partition) {
		if seated := p.seatMembers(nodes, partition); len(seated)-len(nodes) == p.request.Unit() {
			return seated
		}
	}
	return nodes
}

// mightSeatAll is a count that spares most gangs that do not fit the cost of a trial.
func (p *Probe) mightSeatAll(partition state.PartitionID) bool {
	p.j.nodes.refresh(p.j.s)
	x, left := &p.j.nodes, p.request.Unit()
	wanted := func(sum *nodeSummary) bool { return p.shape.Bound.Within(&sum.room) && sum.tags.Meet(p.shape.Tags) }
	for id := x.trees.First(*x.roots.At(partition), wanted); id != 0 && left > 0; id = x.trees.Next(id, wanted) {
		n := p.j.s.Node(id)
		if p.checkAllButRoom(n).none() {
			left -= p.j.seats(p.shape, n, new(sketchOf(n)))
		}
	}
	return left <= 0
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

// best returns the node of a partition that the request would be placed on, or
// 0: a preferred host, then a preferred rack, then any, each by the placement.
func (p *Probe) best(partition state.PartitionID) state.NodeID {
	p.j.nodes.refresh(p.j.s)
	best := p.bestOfHosts(partition, p.hosts, order.Hosts)
	if best == 0 && len(p.racks) > 0 && p.patience.Reach >= order.Racks {
		best = p.bestWithin(partition, order.Racks, state.TagsOf(events.RackAttribute, p.racks))
	}
	if best == 0 && p.patience.Reach == order.Anywhere {
		best = p.bestWithin(partition, order.Anywhere, state.AnyNode)
	}
	return best
}

// bestWithin looks among the nodes within a reach, all of which have one of the given tags.
func (p *Probe) bestWithin(partition state.PartitionID, reach order.Reach, tags state.Tags) state.NodeID {
	if p.shape.Hosts != nil {
		return p.bestOfHosts(partition, p.shape.Hosts, reach)
	}
	if p.j.s.Policy.Placement == events.PlacementDefrag {
		return p.cheapest(partition, reach)
	}
	return p.firstThatFits(partition, reach, tags)
}

func (p *Probe) bestOfHosts(partition state.PartitionID, hosts events.Values, reach order.Reach) (best state.NodeID) {
	for _, host := range hosts {
		id := p.j.s.FindNode(host)
		n := p.j.s.Node(id)
		if *p.j.nodes.filed.At(id) == partition && p.within(reach, n) && p.Fits(n) && (best == 0 || p.compare(id, best) < 0) {
			best = id
		}
	}
	return best
}

// compare orders two nodes that fit by the placement.
func (p *Probe) compare(a, b state.NodeID) int {
	x := &p.j.nodes
	if p.j.s.Policy.Placement != events.PlacementDefrag {
		return x.trees.Key(a).compare(x.trees.Key(b))
	}
	g := p.j.groups()
	return cmp.Or(g.cost(g.of(a), p.shape).compare(g.cost(g.of(b), p.shape)), strings.Compare(x.trees.Key(a).name, x.trees.Key(b).name))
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
