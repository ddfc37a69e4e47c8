package preempt

import (
	"slices"

	"github.com/allot/allot/allocator/claims"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
)

// offer is the cheapest way that was found to seat one more allocation on a node.
type offer struct {
	price
	takings []taking
}

// isRight reports whether the offer takes work that the request has a right to, or passes a debtor's reservation.
func (o *offer) isRight() bool { return o.loss > 0 || o.rank == passesDebtor }

// outcome is how an attempt on one node went.
type outcome int

const (
	seated outcome = iota
	noRoom
	// noHeadroom is taken not to depend on the node, so no other is tried.
	noHeadroom
)

// offerOn chooses victims for room on a node, and then for headroom under each max. It leaves the draft as it was.
func (d *draft) offerOn(n *state.Node) (*offer, outcome) {
	d.Work += lookWork
	o := &offer{price: price{cost{rank: passesNone}, n}}
	defer func() {
		for _, t := range o.takings {
			d.setGone(t.victim, false)
		}
	}()
	if result := d.respectTurns(n); result != seated {
		d.metTurn = true
		return nil, result
	}
	if !d.cover(o, &d.victimsOn(n, d.trust).victimOrders, func() resource.Vector { return d.s.Missing(d.shape, n, d.peekUsage(n)) }) {
		return nil, noRoom
	}
	for account := d.r.Account; d.s.Account(account).Parent != 0; account = d.s.Account(account).Parent {
		missing := func() resource.Vector { return d.missingUnder(account, 1) }
		if !new(missing()).IsZero() && !d.cover(o, d.victimsUnder(account, d.trust), missing) {
			return nil, noHeadroom
		}
	}
	if !d.ownsAllItLacks(o) {
		return nil, noRoom
	}
	d.setPrice(o)
	return o, seated
}

// ownsAllItLacks judges an offer by what its victims free besides what they were taken for. A gang's maxes are judged when it is whole.
func (d *draft) ownsAllItLacks(o *offer) bool {
	if d.r.Gang {
		return len(d.seats) == 0 || d.ownsRoomOn(o.node, d.seatedOn[o.node.ID]+1)
	}
	return !slices.ContainsFunc(o.takings, func(t taking) bool { return !d.ownsHeadroom(t, 1) })
}

// respectTurns refuses a seat that would delay a turn, if no victim were taken.
func (d *draft) respectTurns(n *state.Node) outcome {
	start, members := claims.Start{Request: d.r, End: d.probe.End(), OnlyTurns: true}, d.seatedOn[n.ID]+1
	switch {
	case len(n.Claims) > 0 && d.fit.Claims.Seats(start, n, members) < members:
		return noRoom
	case len(d.fit.Claims.InTheWayUnderMaxes(start, d.r.Account, len(d.seats)+1)) > 0:
		return noHeadroom
	}
	return seated
}

// missingUnder returns how far some more allocations would take an account past its max.
func (d *draft) missingUnder(account state.AccountID, more int64) resource.Vector {
	return d.pastMax(account, d.shape, d.guarantees().Use(account), more)
}

// pastMax is like [draft.missingUnder], for any shape on top of any use.
func (d *draft) pastMax(account state.AccountID, shape *state.Shape, use resource.Vector, more int64) (missing resource.Vector) {
	for _, need := range shape.Needs {
		if most := d.fit.Cluster.MaxOf(d.s.Account(account), need); most != resource.Unlimited {
			missing.Set(need.Slot, max(0, use.At(need.Slot)+more*need.Amount-most))
		}
	}
	return missing
}

func (d *draft) setPrice(o *offer) {
	for _, t := range o.takings {
		o.loss, o.free = resource.Sum(o.loss, t.loss), max(o.free, t.trustedUntil())
		if !t.trusted {
			o.rank = max(o.rank, d.rankOf(t.victim))
		}
	}
	if o.loss > 0 {
		o.free = 0
		return
	}
	o.free, o.rank = max(o.free, d.victimsOn(o.node, d.trust).stoppedBy), d.passes(o.node)
}

// passes says what reservations are in the way of a seat that needs no victims.
func (d *draft) passes(n *state.Node) int64 {
	start, rank := claims.Start{Request: d.r, End: d.probe.End()}, passesNone
	onNode := d.fit.Claims.InTheWay(start, n, d.seatedOn[n.ID]+1)
	for i, id := range slices.Concat(onNode, d.fit.Claims.InTheWayUnderMaxes(start, d.r.Account, len(d.seats)+1)) {
		c := d.s.Claim(id)
		if c.Kind != state.Reservation {
			continue
		}
		lacking := d.fit.Cluster.ContestedUnderMaxes(d.r, len(d.seats)+1)
		if i < len(onNode) {
			lacking = d.fit.Cluster.ContestedOn(d.r, n, *d.peekUsage(n))
		}
		if d.guarantees().ReservationOwes(c, d.want(lacking)) {
			return passesDebtor
		}
		rank = passesOther
	}
	return rank
}
