package fit

import (
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// groups gathers the nodes that have the same [rules.Vacancy], so that defrag scores each vacancy
// once. It is rebuilt when prices change. If only GPU work goes by defrag, it leaves out the nodes with no free GPU.
type groups struct {
	s   *state.State
	all []*group
	// serials has a number for each of all that no other group has had. made counts those numbers.
	serials []uint64
	made    uint64
	floors  map[roundedAsk][]costFloor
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
	// lastCost is the cost of lastAsk, if costed is set.
	lastAsk  [3]int64
	lastCost rules.Cost
	costed   bool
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
	if x.s.Policy.Placement != events.PlacementDefrag && !rules.HasFreeGPU(n) {
		return
	}
	v := rules.VacancyOf(n, x.s.Pricing.Prices)
	key := strconv.AppendBool(nil, v.Claimed)
	for _, part := range append([]int64{int64(n.PartitionID), v.CPU, v.MemoryMiB, int64(v.Classes)}, v.Devices...) {
		key = binary.AppendVarint(key, part)
	}
	g := x.byKey[string(key)]
	if g == nil {
		g = &group{Vacancy: v, key: string(key), index: len(x.all), partition: n.PartitionID, worth: v.Worth(x.s.Pricing.Prices)}
		x.byKey[g.key], x.all = g, append(x.all, g)
		x.made++
		x.serials = append(x.serials, x.made)
	}
	g.largest.Raise(new(n.Room.Bound()))
	g.tags |= n.Tags
	x.members.Insert(&g.members, id, n.Node, struct{}{})
	*x.byNode.At(id) = g
}

func (x *groups) remove(id state.NodeID) {
	if x == nil || x.of(id) == nil {
		return
	}
	g := x.of(id)
	*x.byNode.At(id) = nil
	x.members.Remove(&g.members, id)
	if g.members == 0 {
		last := x.all[len(x.all)-1]
		x.all[g.index], x.serials[g.index] = last, x.serials[last.index]
		x.all, x.serials, last.index = x.all[:last.index], x.serials[:last.index], g.index
		delete(x.byKey, g.key)
	}
}

func (x *groups) cost(g *group, shape *state.Shape) rules.Cost {
	if ask := [3]int64(shape.Bound[:3]); !g.costed || g.lastAsk != ask {
		x.s.Effort++
		g.lastAsk, g.lastCost, g.costed = ask, g.CostOf(&shape.Ask, x.s.Pricing.Prices, g.worth), true
	}
	return g.lastCost
}
