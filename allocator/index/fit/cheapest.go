package fit

import (
	"math/bits"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// More cpu or memory never lowers a defrag cost. So the cost of an ask with both rounded down is a floor for many asks,
// and a search works out the true cost only for the groups whose floor could beat the best so far.

// mostRoundedAsks bounds the lists of floors that are kept.
const mostRoundedAsks = 128

// roundedAsk has cpu and memory rounded down to a power of two, of whole cores and of bytes.
type roundedAsk struct{ cpu, memory, gpu int64 }

// costFloor is the cost of a rounded ask in the group with a serial number.
type costFloor struct {
	serial uint64
	cost   rules.Cost
	fits   bool
}

func powerOfTwoBelow(n int64) int64 { return int64(uint64(1) << bits.Len64(uint64(n)) >> 1) }

// floorsFor returns the floor of each group, in the order of all.
func (x *groups) floorsFor(shape *state.Shape) []costFloor {
	const core = int64(events.Unit)
	key := roundedAsk{core * powerOfTwoBelow(shape.Ask.At(resource.CPU)/core), powerOfTwoBelow(shape.Ask.At(resource.Memory)), shape.Ask.At(resource.GPU)}
	floors, known := x.floors[key]
	if !known && len(x.floors) == mostRoundedAsks {
		clear(x.floors)
	}
	if missing := len(x.all) - len(floors); missing > 0 {
		floors = append(floors, make([]costFloor, missing)...)
		put(&x.floors, key, floors)
	}
	ask := resource.Vector{}.With(resource.CPU, key.cpu).With(resource.Memory, key.memory).With(resource.GPU, key.gpu)
	for i, serial := range x.serials {
		if floors[i].serial == serial {
			continue
		}
		g := x.all[i]
		floors[i] = costFloor{serial: serial, fits: g.HasDevicesFor(key.gpu)}
		if floors[i].fits {
			floors[i].cost = g.CostOf(&ask, x.s.Pricing.Prices, g.worth)
		}
	}
	return floors[:len(x.all)]
}

// cheapest returns the node within a reach that has the lowest defrag cost for the request.
func (p *Probe) cheapest(partition state.PartitionID, reach rules.Reach) (best state.NodeID) {
	s, x := p.x.s, p.x.groups()
	var least rules.Cost
	beaten := func(c rules.Cost, id state.NodeID) bool {
		order := c.Compare(least)
		return best != 0 && (order > 0 || order == 0 && s.Node(id).Node > s.Node(best).Node)
	}
	s.Effort += int64(len(x.all))
	for i, floor := range x.floorsFor(p.Shape) {
		if !floor.fits || best != 0 && floor.cost.Compare(least) > 0 {
			continue
		}
		g := x.all[i]
		if g.partition != partition || !g.tags.Meet(p.Shape.Tags) || !p.Shape.Bound.Within(&g.largest) {
			continue
		}
		id := x.members.First(g.members, nil)
		if beaten(floor.cost, id) {
			continue
		}
		for c := x.cost(g, p.Shape); id != 0 && !beaten(c, id); id = x.members.Next(id, nil) {
			if n := s.Node(id); p.Within(reach, n) && p.Fits(n) {
				best, least = id, c
				break
			}
		}
	}
	return best
}
