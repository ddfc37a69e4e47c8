package preempt

import (
	"slices"

	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// mostRetries bounds how often one way to seat a gang is tried again with other victims.
const mostRetries = 16

// seatGang seats every member where it is cheapest or, if the constraints then fail, in an arrangement that meets them.
// It returns the last draft that it tried.
func (d *draft) seatGang(budget int) *draft {
	d = d.seatWithRetries((*draft).seatGangCheapest, budget)
	if d.isDeadEnd() && d.shape.NeedsArranging() {
		d = d.again(nil).seatWithRetries((*draft).seatGangAsArranged, budget)
	}
	return d
}

// seatWithRetries goes back on the choice of victims. A cheap one may bring its queue within its guarantee while members are still unseated.
// So after a dead end it avoids each victim in turn, the last first, and then each pair, and so on.
func (d *draft) seatWithRetries(seat func(*draft), budget int) *draft {
	var untried [][]state.AllocationID
	for retries := 0; ; retries++ {
		seat(d)
		for _, t := range slices.Backward(d.taken) {
			if d.needsDebt(t.victim) && retries+len(untried) < mostRetries {
				untried = append(untried, append(slices.Clip(d.avoided), t.first))
			}
		}
		if !d.isDeadEnd() || len(untried) == 0 || d.Work >= budget {
			return d
		}
		d, untried = d.again(untried[0]), untried[1:]
	}
}

func (d *draft) isDeadEnd() bool { return len(d.seats) < d.r.GangSize() && !d.hadNoRight }

// again finishes a draft, and begins another that avoids some victims.
func (d *draft) again(avoided []state.AllocationID) *draft {
	d.finish()
	next := d.newDraft(d.r)
	next.avoided, next.metTurn = avoided, d.metTurn
	return next
}

func (d *draft) seatGangCheapest() {
	d.seatAll(func(int) *offer { return d.cheapest() })
}

// seatGangAsArranged is for a gang whose constraints the cheapest nodes do not meet.
func (d *draft) seatGangAsArranged() {
	if nodes := d.arrange(true); nodes != nil {
		d.seatAll(func(member int) *offer {
			d.updatedSearch()
			o, _ := d.offerOn(nodes[member])
			return o
		})
	}
}

// orWithoutVictims returns another draft for a gang, if this finished one has victims and some arrangement needs none.
// The cheapest node for the first member may have led away from that.
func (d *draft) orWithoutVictims() *draft {
	if !d.r.Gang || !d.shape.NeedsArranging() || !slices.ContainsFunc(d.taken, func(t taking) bool { return !t.trusted }) {
		return d
	}
	other := d.newDraft(d.r)
	defer other.finish()
	for _, n := range other.arrange(false) {
		other.updatedSearch()
		o, _ := other.offerOn(n)
		if o == nil || o.loss > 0 {
			break
		}
		other.accept(o)
	}
	if len(other.seats) < d.r.GangSize() {
		return d
	}
	other.spare()
	return other
}

// arrange returns a node for each member of the gang that meets its constraints, or nil.
func (d *draft) arrange(withVictims bool) (nodes []*state.Node) {
	var offers []rules.Offer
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
		if goes := (withVictims || v.trusted) && d.mightTake(v); v.gang {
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

// seatAll seats a gang by some choice of offers. The gang needs a right for one of its members.
func (d *draft) seatAll(choose func(member int) *offer) {
	isRight := false
	for member := range d.r.GangSize() {
		o := choose(member)
		if o == nil {
			return
		}
		isRight = isRight || o.isRight()
		if member == d.r.GangSize()-1 && !d.justifies(isRight) {
			return
		}
		d.accept(o)
	}
}
