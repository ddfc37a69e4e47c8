package preempt

import (
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// Priority could make a loop. A leaf's small request is owed room, and gets it. Its large, urgent request takes that room over,
// and so goes past the guarantee. Another leaf's small request is then owed the room, and that leaf does the same.

// wouldBeUndone reports whether a plan stops work of the request's own leaf, for room that it would then owe to a request that waits.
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
		want := rules.Want{Leaf: rival.Account, Amount: resource.Vector{}.Plus(&d.s.Shape(rival.Shape).Ask, int64(rival.GangSize()))}
		if !after.MightOwe(holder, rival.Account, &want.Amount) || !d.isFreeToPreempt(rival) {
			continue
		}
		onNodes, fits := d.roomTakenFrom(rival)
		underMaxes, allowed := d.headroomTakenFrom(rival)
		want.Lacking = onNodes.Plus(&underMaxes, 1)
		if fits && allowed && after.Owes(holder, &want) {
			return true
		}
	}
	return false
}

func (d *draft) isFreeToPreempt(r *state.Request) bool {
	return !r.IsHeld() && d.fit.EverFitsOn(r, r.Account) && d.fit.Cluster.OnlyMaxesStop(r, r.Account)
}

// roomTakenFrom returns what a rival would lack beside the plan's seats, and whether it would fit on their nodes without them.
func (d *draft) roomTakenFrom(rival *state.Request) (lacking resource.Vector, fits bool) {
	probe, seats := d.fit.Probe(rival), 0
	for id := range d.seatedOn {
		n := d.s.Node(id)
		if !probe.LacksOnlyRoom(n, probe.Home) {
			continue
		}
		if here := min(rival.GangSize(), d.s.Seats(probe.Shape, n, d.withoutSeats(n))); here > 0 {
			lacking, seats = lacking.Plus(new(d.s.MissingFor(probe.Shape, n, *d.peekUsage(n), here)), 1), seats+here
		}
	}
	return lacking, seats >= rival.GangSize()
}

// headroomTakenFrom is like [draft.roomTakenFrom], for the maxes above a rival.
func (d *draft) headroomTakenFrom(rival *state.Request) (lacking resource.Vector, allowed bool) {
	shape, members := d.s.Shape(rival.Shape), int64(rival.GangSize())
	for id := rival.Account; d.s.Account(id).Parent != 0; id = d.s.Account(id).Parent {
		use := d.guarantees().Use(id)
		lacking.Add(new(d.pastMax(id, shape, use, members)), 1)
		if d.s.IsUnder(d.r.Account, id) {
			use = use.Plus(&d.shape.Ask, -int64(len(d.seats)))
		}
		if !new(d.pastMax(id, shape, use, members)).IsZero() {
			return lacking, false
		}
	}
	return lacking, true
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
