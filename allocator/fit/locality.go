package fit

import (
	"iter"
	"maps"
	"slices"

	"github.com/allot/allot/allocator/order"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// places is what a request's preference comes to among the present nodes. It is replaced if its racks change.
type places struct {
	// racks are those named, and those of the hosts named, sorted.
	racks events.Values
	tags  state.Tags

	// asOf is how many nodes had been described when the rest was worked out.
	asOf int
	// nearest is the least reach within which the request could be held, or unknownReach.
	nearest order.Reach
	// inRacks has answers for the nodes that are in many racks.
	inRacks map[state.NodeID]bool
}

const unknownReach order.Reach = -1

// findPlaces works out the preferred places, and waits for none that could never hold the request.
func (p *Probe) findPlaces() {
	j, key := p.j, p.holderKey(p.home, p.request.Unit())
	if p.places = j.places[key]; p.places == nil || p.places.asOf != j.holders.described {
		if racks := p.preferredRacks(); p.places == nil || !slices.Equal(racks, p.places.racks) {
			p.places = &places{racks: racks, tags: state.TagsOf(events.RackAttribute, racks)}
		}
		p.places.asOf, p.places.nearest, p.places.inRacks = j.holders.described, unknownReach, nil
		if j.places == nil || j.outnumbersShapes(len(j.places)) {
			j.places = map[holderKey]*places{}
		}
		j.places[key] = p.places
	}
	if nearest := &p.places.nearest; *nearest == unknownReach && p.patience.Reach < order.Anywhere {
		for *nearest = order.Hosts; *nearest < order.Anywhere && !p.couldBeHeldWithin(*nearest); {
			*nearest++
		}
	}
	p.patience.Reach = max(p.patience.Reach, p.places.nearest)
}

// preferredRacks goes through all the preferred hosts, unless it can add to the racks that it found before.
func (p *Probe) preferredRacks() events.Values {
	j, h := p.j, &p.j.holders
	if p.places == nil || p.places.asOf < j.rackLeftAt || !h.recalls(p.places.asOf) {
		return j.withRacksOf(slices.Compact(slices.Sorted(slices.Values(p.shape.Prefer.Racks))), j.named(p.shape.PreferredHosts))
	}
	elsewhere := func(id state.NodeID) bool { return !j.s.Node(id).Live || !p.onPreferredHost(j.s.Node(id)) }
	return j.withRacksOf(p.places.racks, slices.Values(slices.DeleteFunc(slices.Collect(h.describedSince(p.places.asOf)), elsewhere)))
}

// withRacksOf returns some sorted racks together with those of some nodes.
func (j *Judge) withRacksOf(racks events.Values, nodes iter.Seq[state.NodeID]) events.Values {
	added := map[string]bool{}
	for id := range nodes {
		own := j.racksOf(id)
		*j.racksCounted.At(id) = own
		j.s.Effort += int64(1 + len(own))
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

func (j *Judge) racksOf(id state.NodeID) events.Values {
	if n := j.s.Node(id); n.Live {
		return n.Values(events.RackAttribute)
	}
	return nil
}

// noteRacks follows a description, which may take a node out of a rack that was preferred only for its sake.
func (j *Judge) noteRacks(id state.NodeID) {
	if counted := j.racksCounted.At(id); len(*counted) > 0 && !slices.Equal(*counted, j.racksOf(id)) {
		*counted, j.rackLeftAt = nil, j.holders.described
	}
}

// couldBeHeldWithin reports whether the nodes within a reach, if empty, would have room for the request, and for all of a gang.
func (p *Probe) couldBeHeldWithin(reach order.Reach) bool {
	hosts, left := p.shape.PreferredHosts, p.request.Unit()
	if reach == order.Racks && len(p.places.racks) > 0 {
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
	return reach == order.Anywhere || p.onPreferredHost(n) || reach == order.Racks && p.inPreferredRack(n)
}

// reachOf returns the least reach that a node is within.
func (p *Probe) reachOf(n *state.Node) order.Reach {
	switch {
	case p.places == nil:
	case p.onPreferredHost(n):
		return order.Hosts
	case p.inPreferredRack(n):
		return order.Racks
	}
	return order.Anywhere
}

func (p *Probe) onPreferredHost(n *state.Node) bool {
	p.j.s.Effort += state.CheckEffort
	_, found := slices.BinarySearch(p.shape.PreferredHosts, n.Node)
	return found
}

func (p *Probe) inPreferredRack(n *state.Node) bool {
	racks := n.Values(events.RackAttribute)
	if min(len(racks), len(p.places.racks)) <= shortList {
		return overlaps(racks, p.places.racks)
	}
	in, known := p.places.inRacks[n.ID]
	if !known {
		if p.places.inRacks == nil {
			p.places.inRacks = map[state.NodeID]bool{}
		}
		in = overlaps(racks, p.places.racks)
		p.places.inRacks[n.ID] = in
	}
	return in
}
