package fit

import (
	"encoding/binary"
	"strings"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/order"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
)

// mostCosts bounds the costs that one group remembers.
const mostCosts = 256

// groups gathers the nodes that defrag cannot tell apart, so that each
// vacancy is scored once. It is made afresh when prices change.
type groups struct {
	s       *state.State
	all     []*group
	byKey   map[string]*group
	byNode  flat.Column[state.NodeID, *group]
	members flat.Forest[state.NodeID, string, struct{}]
}

type group struct {
	vacancy
	key       string
	index     int // in all
	partition state.PartitionID
	// largest bounds the asks that any member could take.
	largest resource.Bound
	tags    state.Tags
	members state.NodeID // the root of their tree, by name

	worth int64
	costs map[[3]int64]cost
}

func (j *Judge) groups() *groups {
	if j.refresh(); j.nodes.groups == nil {
		byName := func(a, b *string) int { return strings.Compare(*a, *b) }
		j.nodes.groups = &groups{s: j.s, byKey: map[string]*group{}, members: flat.NewForest[state.NodeID](byName, func(_, _ *struct{}) {})}
		for id := range j.s.LiveNodes() {
			if *j.nodes.filed.At(id) != 0 {
				j.nodes.groups.add(id)
			}
		}
	}
	return j.nodes.groups
}

func (x *groups) of(id state.NodeID) *group { return *x.byNode.At(id) }

func (x *groups) add(id state.NodeID) {
	if x == nil {
		return
	}
	n := x.s.Node(id)
	v := vacancyOf(n, x.s.Market.Prices)
	var key []byte
	for _, part := range append([]int64{int64(n.PartitionID), v.cpu, v.memoryMiB, int64(v.classes)}, v.devices...) {
		key = binary.AppendVarint(key, part)
	}
	g := x.byKey[string(key)]
	if g == nil {
		g = &group{vacancy: v, key: string(key), index: len(x.all), partition: n.PartitionID, worth: v.worth(x.s.Market.Prices)}
		x.byKey[g.key], x.all = g, append(x.all, g)
	}
	g.largest.Raise(new(n.Room.Bound()))
	g.tags |= n.Tags
	x.members.Insert(&g.members, id, n.Node, struct{}{})
	*x.byNode.At(id) = g
}

func (x *groups) remove(id state.NodeID) {
	if x == nil {
		return
	}
	g := x.of(id)
	if x.members.Remove(&g.members, id); g.members == 0 {
		last := x.all[len(x.all)-1]
		x.all[g.index], last.index = last, g.index
		x.all = x.all[:len(x.all)-1]
		delete(x.byKey, g.key)
	}
}

func (x *groups) cost(g *group, shape *state.Shape) cost {
	ask := [3]int64(shape.Bound[:3])
	c, known := g.costs[ask]
	if !known {
		if g.costs == nil || len(g.costs) == mostCosts {
			g.costs = map[[3]int64]cost{}
		}
		c = g.costOf(&shape.Ask, x.s.Market.Prices, g.worth)
		g.costs[ask] = c
	}
	return c
}

// cheapest returns the node within a reach on which the request would strand the least.
func (p *Probe) cheapest(partition state.PartitionID, reach order.Reach) (best state.NodeID) {
	x := p.j.groups()
	var least cost
	p.j.s.Effort += int64(len(x.all))
	for _, g := range x.all {
		if g.partition != partition || !g.tags.Meet(p.shape.Tags) || !p.shape.Bound.Within(&g.largest) {
			continue
		}
		c := x.cost(g, p.shape)
		if best != 0 && c.compare(least) > 0 {
			continue
		}
		for id := x.members.First(g.members, nil); id != 0; id = x.members.Next(id, nil) {
			n := p.j.s.Node(id)
			if best != 0 && c.compare(least) == 0 && n.Node > p.j.s.Node(best).Node {
				break
			}
			if p.within(reach, n) && p.Fits(n) {
				best, least = id, c
				break
			}
		}
	}
	return best
}
