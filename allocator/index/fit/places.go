package fit

import (
	"iter"
	"maps"
	"slices"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// placesCache has what each preference comes to among the present nodes, for rules/locality.go.
type placesCache struct {
	byKey map[cacheKey]*places
	// racksAdded has the racks that each node has added to some preference, as a preferred host.
	racksAdded flat.Column[state.NodeID, events.Values]
	// rackLostAt is the count of descriptions when such a node last changed racks. Older entries cannot just be added to.
	rackLostAt int
}

// places implements [rules.PreferredRacks]. It is replaced when its racks change, so a pointer to it can be part of a key.
type places struct {
	racks events.Values // sorted
	tags  state.Tags

	// asOf is the count of descriptions that the fields below hold for.
	asOf int
	// nearest is the least reach within which the request would fit on empty nodes, or unknownReach.
	nearest rules.Reach
	// contains caches Contain for the nodes that are in many racks.
	contains map[state.NodeID]bool
}

const unknownReach rules.Reach = -1

// Contain implements [rules.PreferredRacks].
func (pl *places) Contain(n *state.Node) bool {
	racks := n.Values(events.RackAttribute)
	if min(len(racks), len(pl.racks)) <= shortList {
		return rules.Overlap(racks, pl.racks)
	}
	in, known := pl.contains[n.ID]
	if !known {
		in = rules.Overlap(racks, pl.racks)
		put(&pl.contains, n.ID, in)
	}
	return in
}

func (p *Probe) findPlaces() {
	x, key := p.x, p.cacheKey(p.Home, rules.EligibilityChecks, rules.ReadsGangSize)
	p.places = x.places.byKey[key]
	if p.places == nil || p.places.asOf != x.descriptions.count {
		if racks := p.preferredRacks(); p.places == nil || !slices.Equal(racks, p.places.racks) {
			p.places = &places{racks: racks, tags: state.TagsOf(events.RackAttribute, racks)}
		}
		p.places.asOf, p.places.nearest, p.places.contains = x.descriptions.count, unknownReach, nil
		store(x, &x.places.byKey, key, p.places)
	}
	p.Prefer(p.places, p.nearestReach)
}

// preferredRacks looks at every preferred host, unless it can add those that were described since to the racks that it had.
func (p *Probe) preferredRacks() events.Values {
	x := p.x
	if p.places == nil || p.places.asOf < x.places.rackLostAt || !x.descriptions.reachBackTo(p.places.asOf) {
		return x.withRacksOf(slices.Compact(slices.Sorted(slices.Values(p.Shape.Prefer.Racks))), x.named(p.Shape.PreferredHosts))
	}
	described := slices.Collect(x.descriptions.since(p.places.asOf))
	hosts := slices.DeleteFunc(described, func(id state.NodeID) bool { return !x.s.Node(id).Live || !p.PrefersHost(x.s.Node(id)) })
	return x.withRacksOf(p.places.racks, slices.Values(hosts))
}

// withRacksOf returns some sorted racks, with the racks of some nodes added.
func (x *Index) withRacksOf(racks events.Values, nodes iter.Seq[state.NodeID]) events.Values {
	added := map[string]bool{}
	for id := range nodes {
		own := x.racksOf(id)
		*x.places.racksAdded.At(id) = own
		x.s.Effort += int64(1 + len(own))
		for _, rack := range own {
			if _, known := slices.BinarySearch(racks, rack); !known {
				added[rack] = true
			}
		}
	}
	if len(added) > 0 {
		racks = slices.AppendSeq(slices.Clone(racks), maps.Keys(added))
		slices.Sort(racks)
	}
	return racks
}

func (x *Index) racksOf(id state.NodeID) events.Values {
	if n := x.s.Node(id); n.Live {
		return n.Values(events.RackAttribute)
	}
	return nil
}

// noteRacks follows a description. The node may have left a rack that was preferred only because the node was in it.
func (x *Index) noteRacks(id state.NodeID) {
	if added := x.places.racksAdded.At(id); len(*added) > 0 && !slices.Equal(*added, x.racksOf(id)) {
		*added, x.places.rackLostAt = nil, x.descriptions.count
	}
}

func (p *Probe) nearestReach() rules.Reach {
	if p.places.nearest == unknownReach {
		p.places.nearest = rules.Hosts
		for p.places.nearest < rules.Anywhere && !p.fitsIfEmptyWithin(p.places.nearest) {
			p.places.nearest++
		}
	}
	return p.places.nearest
}

// fitsIfEmptyWithin reports whether the nodes within a reach would have room for the request's whole gang, if they were empty.
func (p *Probe) fitsIfEmptyWithin(reach rules.Reach) bool {
	hosts, left := p.Shape.PreferredHosts, p.Request.GangSize()
	if reach == rules.Racks && len(p.places.racks) > 0 {
		hosts = nil // any node may be in one of the racks
	} else if len(hosts) == 0 {
		return false
	}
	for id := range p.x.candidates(hosts) {
		if n := p.x.s.Node(id); p.FitsIfEmpty(n) && p.Within(reach, n) {
			left -= p.x.s.Seats(p.Shape, n, &state.Usage{})
		}
		if left <= 0 {
			return true
		}
	}
	return false
}
