package fit

import (
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// search finds the best node through the node trees. It tries the preferred hosts, then the preferred racks, then all nodes.
func (p *Probe) search(partition state.PartitionID) (best state.NodeID) {
	if len(p.Shape.PreferredHosts) > 0 {
		best = p.bestWithin(partition, rules.Hosts, p.Shape.PreferredHosts, state.AnyNode)
	}
	if best == 0 && p.places != nil && len(p.places.racks) > 0 && p.Reach >= rules.Racks {
		best = p.bestWithin(partition, rules.Racks, p.Shape.Hosts, p.places.tags)
	}
	if best == 0 && p.Reach == rules.Anywhere {
		best = p.bestWithin(partition, rules.Anywhere, p.Shape.Hosts, state.AnyNode)
	}
	return best
}

// bestWithin searches the nodes within a reach. Every one that fits has one of the tags and, unless hosts is nil, is among those.
func (p *Probe) bestWithin(partition state.PartitionID, reach rules.Reach, hosts events.Values, tags state.Tags) state.NodeID {
	switch {
	// With a longer list, the tree soon comes to a node that is on it.
	case hosts != nil && len(hosts) <= max(shortList, p.x.s.NodeCount()/8):
		return p.bestOfHosts(partition, hosts, reach)
	case rules.Defrags(p.x.s, p.Shape):
		return p.cheapest(partition, reach)
	}
	return p.firstThatFits(partition, reach, tags)
}

func (p *Probe) bestOfHosts(partition state.PartitionID, hosts events.Values, reach rules.Reach) (best state.NodeID) {
	var least rules.NodeScore
	p.x.s.Effort += int64(len(hosts))
	for _, host := range hosts {
		id := p.x.s.FindNode(host)
		if n := p.x.s.Node(id); *p.x.nodes.filed.At(id) != partition || !p.Within(reach, n) || !p.Fits(n) {
			continue
		}
		if score := p.scoreOf(id, reach); best == 0 || score.Compare(&least) < 0 {
			best, least = id, score
		}
	}
	return best
}

// firstThatFits walks a partition's tree, skipping the subtrees whose summaries rule the request out. A summary cannot rule out a node
// that fails a limit constraint or a long list, nor a subtree where some nodes lack cpu and the rest memory. A [ranking] takes over then.
func (p *Probe) firstThatFits(partition state.PartitionID, reach rules.Reach, tags state.Tags) state.NodeID {
	x, ask := &p.x.nodes, &p.Shape.Bound
	if x.frontier.partition == partition && !x.frontier.covers(ask) {
		return 0
	}
	wanted := func(sum *nodeSummary) bool { return p.mightFit(sum) && sum.tags.Meet(tags) }
	root := *x.roots.At(partition)
	id := x.trees.First(root, wanted)
	if id == 0 && root != 0 && !p.metClaim && p.Shape.Tags&tags == state.AnyNode && wanted(x.trees.Summary(root)) {
		x.buildFrontier(partition)
	}
	for ; id != 0; id = x.trees.Next(id, wanted) {
		if n := p.x.s.Node(id); p.Within(reach, n) && p.Fits(n) {
			break
		}
	}
	return id
}

// mightFit is false only if the request fits on none of the nodes that a summary covers.
func (p *Probe) mightFit(sum *nodeSummary) bool {
	p.x.s.Effort++
	return p.Shape.Bound.Within(&sum.room) && sum.tags.Meet(p.Shape.Tags) && p.mightPass(&sum.claims)
}

// eachWithRoom yields the nodes of a partition that are in service. It skips some that the request does not fit on.
func (p *Probe) eachWithRoom(partition state.PartitionID, yield func(state.NodeID) bool) {
	x := &p.x.nodes
	id := x.trees.First(*x.roots.At(partition), p.mightFit)
	for id != 0 && yield(id) {
		id = x.trees.Next(id, p.mightFit)
	}
}
