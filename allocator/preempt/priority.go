package preempt

import (
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// Priority could make a loop. A leaf's small request is owed room, and gets it. Its large, urgent request takes that room over,
// and so goes past the guarantee. Another leaf's small request is then owed the room, and that leaf does the same.

// wouldBeUndone reports whether a plan stops work of the request's own leaf, for room that it might then owe to a request that waits.
func (d *draft) wouldBeUndone() bool {
	isOwn := func(v *victim) bool { return v.leaf == d.r.Account && !v.borrowed }
	if !*d.s.Leaf(d.r).Policy.Preemptible || !slices.ContainsFunc(d.stopped(), isOwn) {
		return false
	}
	after, holder := rules.Guarantees{State: d.s, Change: d.change}, rules.Holder{Leaf: d.r.Account, Ask: &d.shape.Ask}
	mightOweIn := func(branch state.AccountID) (all, owners bool) {
		return after.MightOwe(holder, branch, new(d.s.Names.Least())), false
	}
	for id := range d.order.AllRivals(d.r.Account, mightOweIn) {
		rival := d.s.Request(id)
		amount := resource.Vector{}.Plus(&d.s.Shape(rival.Shape).Ask, int64(rival.GangSize()))
		if after.MightOwe(holder, rival.Account, &amount) && d.competesWith(rival) {
			return true
		}
	}
	return false
}

// competesWith reports whether a request that is free to preempt could use a node of the plan, or its headroom.
func (d *draft) competesWith(rival *state.Request) bool {
	if rival.IsHeld() || !d.fit.EverFitsOn(rival, rival.Account) || !d.fit.Cluster.OnlyMaxesStop(rival, rival.Account) {
		return false
	}
	probe := d.fit.Probe(rival)
	couldUse := func(id state.NodeID) bool { return probe.LacksOnlyRoom(d.s.Node(id), probe.Home) }
	return d.fit.Cluster.SharesMax(rival, d.r.Account) || slices.ContainsFunc(d.seats, couldUse)
}

// chooseLasting is like choose, but uses no priority if the plan that did would be undone.
func (p *Planner) chooseLasting(r *state.Request, budget int) *choice {
	c := p.choose(r, budget)
	if c.best == nil || !c.best.wouldBeUndone() {
		return c
	}
	p.sparesOwnLeaf = true
	defer func() { p.sparesOwnLeaf = false }()
	c = p.choose(r, budget)
	c.withheldPriority = true
	return c
}
