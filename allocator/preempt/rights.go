package preempt

import (
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// want is what the request asks of its guarantee: its whole gang, or the allocations that are seated and one more.
func (d *draft) want(lacking resource.Vector) *rules.Want {
	members := len(d.seats) + 1
	if d.r.Gang && (!d.stepwise || members > d.r.GangSize()) {
		members = d.r.GangSize()
	}
	return &rules.Want{Leaf: d.r.Account, Amount: resource.Vector{}.Plus(&d.shape.Ask, int64(members)), Lacking: lacking}
}

// verdict is what can be said of a victim without a look at the guarantees.
type verdict int

const (
	forbidden verdict = iota
	allowed
	allowedIfOwed
)

// judge lets a request take borrowed work, work of lower priority in its own leaf, and work of queues that owe it room.
func (d *draft) judge(v *victim) verdict {
	switch {
	case len(d.gone) > 0 && d.gone[v.first]:
		return forbidden
	case d.shape.Spreads && v.app == d.r.App:
		return forbidden // it counts towards the request's limit constraints, which must hold whoever is spared
	case v.trusted:
		return allowed
	case v.exempt && !d.IgnoresExemptions:
		return forbidden
	case v.borrowed || v.leaf == d.r.Account && v.priority < d.r.Priority && !d.sparesOwnLeaf:
		return allowed
	case v.leaf == d.r.Account:
		return forbidden
	case v.protected && !d.IgnoresTurns:
		d.metTurn = true
		return forbidden
	}
	return allowedIfOwed
}

// needsDebt reports whether a victim that was taken had to owe the room.
func (d *draft) needsDebt(v *victim) bool { return !v.trusted && !v.borrowed && v.leaf != d.r.Account }

func (d *draft) mayTake(v *victim, w *rules.Want) bool {
	verdict := d.judge(v)
	return verdict == allowed || verdict == allowedIfOwed && !slices.Contains(d.avoided, v.first) && (d.owes(v, w) || d.owesBeforeLast(v, w))
}

func (d *draft) owes(v *victim, w *rules.Want) bool {
	return d.guarantees().Owes(rules.Holder{Leaf: v.leaf, Ask: v.ask}, w)
}

// lastRightExtends reports whether the right to the last victim covers one more seat, for which it may have left room.
func (d *draft) lastRightExtends() bool {
	for _, t := range slices.Backward(d.taken) {
		if !t.trusted {
			return d.staysWithin(taking{t.victim, d.want(t.want.Lacking)}, d.freed)
		}
	}
	return false
}

// mightTake is false only if mayTake will be, for every request that shares the search.
func (d *draft) mightTake(v *victim) bool {
	verdict := d.judge(v)
	might := verdict == allowed
	if verdict == allowedIfOwed {
		might = d.search.mightBeOwedBy(d.s, v.leaf)
	}
	d.search.sawVictim = d.search.sawVictim || might && !v.trusted
	return might
}

// spare gives back, the dearest first, each victim that the plan can do without.
func (d *draft) spare() {
	dearestLast := slices.SortedFunc(slices.Values(d.taken), func(a, b taking) int { return cheaper(a.victim, b.victim) })
	// Once a victim whose right was earned has been spared, the one that earned it may be needed no more.
	for before := -1; before != len(d.gone); {
		before = len(d.gone)
		earned := slices.DeleteFunc(slices.Clone(dearestLast), func(t taking) bool { return !d.gone[t.first] || d.staysWithin(t, nil) })
		for _, t := range slices.Backward(dearestLast) {
			d.spareIfNeedless(t.victim, earned)
		}
		if len(earned) == 0 {
			break
		}
	}
	d.taken = slices.DeleteFunc(d.taken, func(t taking) bool { return !d.gone[t.first] })
}

// spareIfNeedless gives a victim back, unless the plan needs its room, or needs it gone to keep the right to some others.
func (d *draft) spareIfNeedless(v *victim, earned []taking) {
	if !d.gone[v.first] {
		return
	}
	d.setGone(v, false)
	losesRight := func(t taking) bool { return d.gone[t.first] && !d.staysWithin(t, d.freed) }
	if d.overfills(v) || slices.ContainsFunc(earned, losesRight) {
		d.setGone(v, true)
	} else {
		d.noteVictim(v)
	}
}

// staysWithin reports whether the request's branch is within its guarantee, as far as a taking needs that, once some of its use is freed.
func (d *draft) staysWithin(t taking, freed map[state.AccountID]resource.Vector) bool {
	g := rules.Guarantees{State: d.s, Freed: freed}
	return !d.needsDebt(t.victim) || g.StaysWithin(g.Branch(d.r.Account, t.leaf), t.want)
}

// A victim that was taken for one resource also frees others, in which the request may be over its guarantee. If those were not
// judged, two requests could preempt each other for ever.

// ownsHeadroom judges the right to a victim again, with what some allocations lacked under the maxes above it before any was taken.
func (d *draft) ownsHeadroom(t taking, allocations int) bool {
	want := *t.want
	for id := meeting(d.s, d.r.Account, t.leaf); d.s.Account(id).Parent != 0; id = d.s.Account(id).Parent {
		want.Lacking = want.Lacking.Plus(new(d.pastMax(id, d.shape, rules.Guarantees{State: d.s}.Use(id), int64(allocations))), 1)
	}
	return d.staysWithin(taking{t.victim, &want}, d.freed)
}

// ownsRoomOn judges the right to the victims on a node again, by all that some members of a gang lacked there.
func (d *draft) ownsRoomOn(n *state.Node, members int) bool {
	here := d.victimsOn(n, !d.r.Trusted) // even while hasRight suspends trust, since earlier seats have relied on it
	want := d.want(d.s.MissingFor(d.shape, n, here.usage, members))
	exceeds := func(v *victim) bool { return d.gone[v.first] && !d.staysWithin(taking{v, want}, d.freed) }
	return want.Lacking.IsZero() || !slices.ContainsFunc(here.all, exceeds)
}

// overfills reports whether a victim that was given back leaves too little room or headroom for the seats.
func (d *draft) overfills(v *victim) bool {
	for id := range d.allocationsOf(v) {
		if n := d.s.Node(d.s.Allocation(id).Node); d.seatedOn[n.ID] > 0 && d.probe.Overfills(n, d.usageOn(n)) && !d.fitsOnOtherDevices(n) {
			return true
		}
	}
	for account := d.r.Account; d.s.Account(account).Parent != 0; account = d.s.Account(account).Parent {
		if !new(d.missingUnder(account, 0)).IsZero() {
			return true
		}
	}
	return false
}

// fitsOnOtherDevices reports whether the seats on a node would fit if their devices were chosen again.
func (d *draft) fitsOnOtherDevices(n *state.Node) bool {
	if d.shape.Ask.At(resource.GPU) == 0 {
		return false
	}
	d.Work += int(n.Allocations.Len)
	return d.s.Seats(d.shape, n, d.withoutSeats(n)) >= d.seatedOn[n.ID]
}

// withoutSeats returns a node's usage once the draft's victims have gone, and before its seats are taken.
func (d *draft) withoutSeats(n *state.Node) *state.Usage {
	usage := d.victimsOn(n, d.trust).usage
	for id := range d.s.OnNode(n) {
		a, first := d.s.Allocation(id), id
		if r := d.s.Request(a.Request); r.Gang {
			first = r.Allocations.First
		}
		if d.gone[first] {
			usage.Add(d.s.AskOf(a), a.GPUs, -1)
		}
	}
	return &usage
}
