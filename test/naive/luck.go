package naive

import (
	"cmp"
	"slices"

	"github.com/allot/allot/events"
)

// Among many nodes, the earliest start is mostly luck unless it rests on estimates. Reservations then go by fit.

const manyNodes = 32

func (n *node) restsOnEstimates() bool {
	return !slices.ContainsFunc(n.running, func(x *allocation) bool { return x.Estimate == 0 })
}

// nearestFit reports whether the openings on some nodes are a matter of luck. If so, it returns the one to reserve, if any.
func (a *Allocator) nearestFit(r *request, open []*node, openings []offer, moving *claim, cutoff events.Time) ([]offer, bool) {
	if len(openings) < manyNodes || openings[0].restsOnEstimates() {
		return nil, false
	}
	stuckAfter := a.now + 4*(openings[manyNodes-1].at-a.now)
	if moving != nil && a.forecast().begin(moving) <= stuckAfter {
		return nil, true
	}
	nearest := sorted(open, func(x, y *node) int {
		return cmp.Or(one(x.hasGPUs())-one(y.hasGPUs()), len(a.claimsOn(x))-len(a.claimsOn(y)), cmp.Compare(a.shortfall(r, x), a.shortfall(r, y)))
	})
	for _, n := range nearest[:manyNodes] {
		if at := a.opening(r, n, 1, a.window(r, a.expectedRun(r))); at <= min(stuckAfter, cutoff) {
			return []offer{{n, 1, at}}, true
		}
	}
	return nil, false
}

// handOn gives the node of a reservation whose request has started elsewhere to the one of its leaf that gains most in fit.
func (a *Allocator) handOn(left *claim) {
	n := left.nodes[0]
	if len(a.nodesOf(n.Partition)) <= manyNodes || len(a.claimsOn(n)) > 0 || n.restsOnEstimates() {
		return
	}
	newest := reversed(filter(a.claims, func(c *claim) bool { return c.owner.Queue == left.owner.Queue && c.partition == left.partition }))
	gain := func(c *claim) amount { return a.shortfall(c.owner, c.nodes[0]) - a.shortfall(c.owner, n) }
	heirs := filter(newest[:min(len(newest), manyNodes)], func(c *claim) bool {
		return c.kind == reservation && len(c.nodes) == 1 && gain(c) > 0 && slices.Contains(a.lackOnlyRoom(c.owner, c.partition), n)
	})
	if heir := first(sorted(heirs, func(x, y *claim) int { return cmp.Compare(gain(y), gain(x)) })); heir != nil {
		start := a.opening(heir.owner, n, 1, 1)
		a.reserve(heir.owner, places{nodes: []*node{n}, start: start, displaced: []*claim{heir}}, *heir)
	}
}
