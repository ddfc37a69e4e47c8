package fit

import (
	"encoding/binary"
	"strings"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// mostCosts bounds the costs that one group caches.
const mostCosts = 256

// groups gathers the nodes that have the same [rules.Vacancy], so that defrag scores each vacancy
// once. It is rebuilt when prices change.
type groups struct {
	s       *state.State
	all     []*group
	byKey   map[string]*group
	byNode  flat.Column[state.NodeID, *group]
	members flat.Forest[state.NodeID, string, struct{}]
}

type group struct {
	rules.Vacancy
	key       string
	index     int // in all
	partition state.PartitionID
	// largest is an upper bound on the asks that any member could take.
	largest resource.Bound
	tags    state.Tags
	members state.NodeID // the root of their tree, by name

	worth int64
	costs map[[3]int64]rules.Cost
}

func (x *Index) groups() *groups {
	x.refresh()
	if x.nodes.groups == nil {
		byName := func(a, b *string) int { return strings.Compare(*a, *b) }
		x.nodes.groups = &groups{s: x.s, byKey: map[string]*group{}, members: flat.NewPlainForest[state.NodeID](byName)}
		for id := range x.s.LiveNodes() {
			if *x.nodes.filed.At(id) != 0 {
				x.nodes.groups.add(id)
			}
		}
	}
	return x.nodes.groups
}

func (x *groups) of(id state.NodeID) *group { return *x.byNode.At(id) }

func (x *groups) add(id state.NodeID) {
	if x == nil {
		return
	}
	n := x.s.Node(id)
	v := rules.VacancyOf(n, x.s.Pricing.Prices)
	var key []byte
	for _, part := range append([]int64{int64(n.PartitionID), v.CPU, v.MemoryMiB, int64(v.Classes)}, v.Devices...) {
		key = binary.AppendVarint(key, part)
	}
	g := x.byKey[string(key)]
	if g == nil {
		g = &group{Vacancy: v, key: string(key), index: len(x.all), partition: n.PartitionID, worth: v.Worth(x.s.Pricing.Prices)}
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
	x.members.Remove(&g.members, id)
	if g.members == 0 {
		last := x.all[len(x.all)-1]
		x.all[g.index], last.index = last, g.index
		x.all = x.all[:len(x.all)-1]
		delete(x.byKey, g.key)
	}
}

func (x *groups) cost(g *group, shape *state.Shape) rules.Cost {
	ask := [3]int64(shape.Bound[:3])
	c, known := g.costs[ask]
	if !known {
		if g.costs == nil || len(g.costs) == mostCosts {
			g.costs = map[[3]int64]rules.Cost{}
		}
		c = g.CostOf(&shape.Ask, x.s.Pricing.Prices, g.worth)
		g.costs[ask] = c
	}
	return c
}

// cheapest returns the node within a reach that has the lowest defrag cost for the request.
func (p *Probe) cheapest(partition state.PartitionID, reach rules.Reach) (best state.NodeID) {
	x := p.x.groups()
	var least rules.Cost
	p.x.s.Effort += int64(len(x.all))
	for _, g := range x.all {
		if g.partition != partition || !g.tags.Meet(p.Shape.Tags) || !p.Shape.Bound.Within(&g.largest) {
			continue
		}
		c := x.cost(g, p.Shape)
		if best != 0 && c.Compare(least) > 0 {
			continue
		}
		for id := x.members.First(g.members, nil); id != 0; id = x.members.Next(id, nil) {
			n := p.x.s.Node(id)
			if best != 0 && c.Compare(least) == 0 && n.Node > p.x.s.Node(best).Node {
				break
			}
			if p.Within(reach, n) && p.Fits(n) {
				best, least = id, c
				break
			}
		}
	}
	return best
}
