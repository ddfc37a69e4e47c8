package preempt

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

const (
	// mostRetries bounds how often one way to seat a gang is tried again with other victims.
	mostRetries = 16
	// mostSuspects is how many victims of one dead end are avoided in turn. The rest of the retries are left for pairs.
	mostSuspects = 8
)

func (d *draft) isDeadEnd() bool { return d.r.Gang && !d.isPlan() && !d.hadNoRight }

// retry looks for a way out of a gang's dead end: with its victims in another order, with other victims, in an arrangement that meets
// its constraints, and then stepwise. It returns the last draft that it tried.
func (c *choice) retry(d *draft) *draft {
	if !c.mayGoOn() || d.domain != nil && d.newDraft(d.r, approach{domain: d.domain}).arrange() == nil {
		return d
	}
	if reordered := c.takeLargestLast(d); reordered.isPlan() {
		return reordered
	}
	d = c.avoidVictims(d)
	if d.isDeadEnd() && d.shape.NeedsArranging() && (c.best == nil || c.mayGoOn()) {
		d = c.avoidVictims(c.try(approach{domain: d.domain, seating: arranged}))
	}
	if d.isDeadEnd() && d.mightEarnRight() && c.mayGoOn() {
		d = c.avoidVictims(c.try(approach{domain: d.domain, stepwise: true}))
	}
	return d
}

// takeLargestLast is for a gang that needs a large victim, and others of the same queue that owe nothing once that has gone.
func (c *choice) takeLargestLast(d *draft) *draft {
	suspects := d.suspects()
	if len(suspects) == 0 {
		return d
	}
	largest := bulkVictim{victim: suspects[0].victim, lacks: []resource.Vector{suspects[0].want.Lacking}}
	return c.try(approach{domain: d.domain, opening: []bulkVictim{largest}})
}

// avoidVictims goes back on the choice of victims. A cheap one may bring its queue within its guarantee while members are still unseated.
// So after a dead end it avoids each suspect in turn, then each pair, and so on.
func (c *choice) avoidVictims(d *draft) *draft {
	var sets [][]state.AllocationID
	for tried := 0; d.isDeadEnd() && c.mayGoOn(); tried++ {
		for _, t := range d.suspects() {
			set := append(slices.Clone(d.avoided), t.first)
			slices.Sort(set)
			if len(sets) < mostRetries && !slices.ContainsFunc(sets, func(other []state.AllocationID) bool { return slices.Equal(set, other) }) {
				sets = append(sets, set)
			}
		}
		if tried == len(sets) {
			break
		}
		next := d.approach
		next.avoided = sets[tried]
		d = c.try(next)
	}
	return d
}

// suspects returns the victims that have used up the most of their queues' debts: the largest first, and then the last.
func (d *draft) suspects() []taking {
	taken := slices.DeleteFunc(slices.Clone(d.taken), func(t taking) bool { return !d.needsDebt(t.victim) })
	size := func(t taking) int64 {
		return d.s.Share(t.ask, &d.s.PartitionOf(d.r).Total).Floor(t.members * lossScale)
	}
	slices.Reverse(taken)
	slices.SortStableFunc(taken, func(a, b taking) int { return cmp.Compare(size(b), size(a)) })
	return taken[:min(len(taken), mostSuspects)]
}

// mightEarnRight reports whether one of the request's queues has too little guarantee left for it, and might gain some from victims inside it.
func (d *draft) mightEarnRight() bool {
	g, amount := rules.Guarantees{State: d.s}, resource.Vector{}.Plus(&d.shape.Ask, int64(max(d.r.GangSize(), len(d.seats)+1)))
	for id := d.r.Account; d.s.Account(id).Parent != 0; id = d.s.Account(id).Parent {
		if !g.StaysWithin(id, &rules.Want{Amount: amount, Lacking: amount}) && d.search.mightTakeInside(g, id) {
			return true
		}
	}
	return false
}

// seatGang seats as many members as it can. The gang needs a right for one of them.
func (d *draft) seatGang() {
	next, isRight := d.offers(), len(d.taken) > 0
	for member := range d.r.GangSize() {
		o := next()
		if o == nil || o.loss > 0 && d.seating == arrangedWithoutVictims {
			return
		}
		isRight = isRight || o.isRight()
		if member == d.r.GangSize()-1 && !d.justifies(isRight) {
			return
		}
		d.accept(o)
	}
	d.overdrawn = !d.ownsWholeGang()
}

// ownsWholeGang judges the right to each victim again, for all the members and with all the victims gone.
func (d *draft) ownsWholeGang() bool {
	for _, t := range d.taken {
		t.want.Amount = resource.Vector{}.Plus(&d.shape.Ask, int64(d.r.GangSize()))
		if !d.ownsHeadroom(t, d.r.GangSize()) {
			return false
		}
	}
	for id, members := range d.seatedOn {
		if !d.ownsRoomOn(d.s.Node(id), members) {
			return false
		}
	}
	return true
}

// offers returns a function that finds the offer for the next member, or nil.
func (d *draft) offers() func() *offer {
	if d.seating == cheapestFirst {
		return d.cheapest
	}
	nodes := d.arrange()
	return func() *offer {
		if nodes == nil {
			return nil
		}
		d.updatedSearch()
		o, _ := d.offerOn(nodes[len(d.seats)])
		return o
	}
}

// arrange returns a node for each member of the gang that meets its constraints, or nil.
func (d *draft) arrange() (nodes []*state.Node) {
	var offers []rules.Offer
	withVictims := d.seating != arrangedWithoutVictims
	d.promising(func(b *bound) (keep, more bool) {
		if seats := d.mostSeatsOn(b.node, withVictims); seats > 0 {
			offers = append(offers, rules.Offer{Node: b.node, Seats: seats})
		}
		return true, withVictims || b.loss == 0
	})
	taken, result := d.probe.Seat(offers)
	if result != rules.Seated {
		return nil
	}
	for _, place := range taken {
		nodes = append(nodes, slices.Repeat([]*state.Node{place.Node}, place.Seats)...)
	}
	return nodes
}

// mostSeatsOn counts the members that a node would have room for, without the work that is trusted to end, and perhaps all that might be taken.
func (d *draft) mostSeatsOn(n *state.Node, withVictims bool) int {
	victims := d.victimsOn(n, d.trust)
	usage, takeable := victims.usage, map[state.RequestID]bool{}
	for _, v := range victims.all {
		if goes := (withVictims || v.trusted) && d.mightTake(v) && !slices.Contains(d.avoided, v.first); v.gang {
			takeable[v.request] = goes
		} else if goes {
			usage.Add(v.ask, d.s.Allocation(v.first).GPUs, -1)
		}
	}
	for id := range d.s.OnNode(n) {
		if a := d.s.Allocation(id); takeable[a.Request] {
			usage.Add(d.s.AskOf(a), a.GPUs, -1)
		}
	}
	d.Work += len(victims.all)
	return min(d.r.GangSize(), d.s.Seats(d.shape, n, &usage))
}
