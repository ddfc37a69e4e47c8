package rules

import (
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// locality makes a request wait for its preferred hosts, and then for their racks, for locality_wait each.
// It does not wait for places that it could never fit in.
//
// A request that it has stopped is woken when that wait ends. It is also woken when any node is described,
// since that can change which racks are preferred, and whether the preferred places are worth waiting for.
var locality = Check{
	Code: events.CheckLocality,
	Kind: SoftWait,
	WaitEnds: func(s *state.State, r *state.Request) events.Time {
		_, ends := reachOf(s, r)
		return ends
	},
	Reads: ReadsReach,
	Wakes: WaitEnded | AnyNodeDescribed,
	Fails: func(p *Probe, n *state.Node) Failures { return FailsIf(!p.Within(p.Reach, n)) },
}

// Reach is how far from its preferred places a request will go.
type Reach int32

// The reaches, nearest first.
const (
	Hosts Reach = iota
	Racks
	Anywhere
)

// reachOf returns the reach that a request's wait has come to, and when that next widens, or 0.
func reachOf(s *state.State, r *state.Request) (Reach, events.Time) {
	prefer := s.Shape(r.Shape).Prefer
	if prefer == nil {
		return Anywhere, 0
	}
	reach := Hosts
	if len(prefer.Hosts) == 0 {
		reach = Racks
	}
	for ends := r.WaitingSince; reach < Anywhere; reach++ {
		ends = ends.Add(*s.Policy.LocalityWait)
		if s.Now < ends {
			return reach, ends
		}
	}
	return Anywhere, 0
}

// PreferredRacks are the racks that a request names, and the racks of the live hosts that it names.
type PreferredRacks interface {
	// Contain reports whether a node is in any of them.
	Contain(*state.Node) bool
}

// Prefer completes the probe of a request that has a preference. If the request is still waiting for nearby nodes,
// it calls nearest for the least reach within which the request would fit on empty nodes.
func (p *Probe) Prefer(racks PreferredRacks, nearest func() Reach) {
	p.Racks = racks
	p.Reach, _ = reachOf(p.Cluster.State, p.Request)
	if p.Reach < Anywhere {
		p.Reach = max(p.Reach, nearest())
	}
}

// Within reports whether a node is within a reach of the preferred places.
func (p *Probe) Within(reach Reach, n *state.Node) bool {
	return reach == Anywhere || p.PrefersHost(n) || reach == Racks && p.Racks.Contain(n)
}

// ReachOf returns the least reach that a node is within.
func (p *Probe) ReachOf(n *state.Node) Reach {
	switch {
	case p.Racks == nil:
	case p.PrefersHost(n):
		return Hosts
	case p.Racks.Contain(n):
		return Racks
	}
	return Anywhere
}

// PrefersHost reports whether the request names the node as a preferred host.
func (p *Probe) PrefersHost(n *state.Node) bool {
	p.Cluster.Effort += state.CheckEffort
	_, found := slices.BinarySearch(p.Shape.PreferredHosts, n.Node)
	return found
}
