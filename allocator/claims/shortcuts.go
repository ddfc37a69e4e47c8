package claims

import (
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// seatsBesideOne is a shortcut for the commonest case: a node with one claim, and work that needs no GPU and has no claim there.
func (x *Schedule) seatsBesideOne(start Start, n *state.Node, most int) (seats int, plain bool) {
	if start.OnlyTurns || start.Request == x.s.Passing || len(n.Claims) != 1 {
		return 0, false
	}
	sole, ask := x.soleClaimOn(n), &x.s.Shape(start.Request.Shape).Ask
	switch {
	case !sole.ordinary || ask.At(resource.GPU) > 0:
		return 0, false
	case sole.ownerAccount == start.Request.Account && (start.Ranks == nil || start.Ranks.StandingOf(start.Request) <= sole.standing || start.Request.IsHeld()):
		return 0, false
	case start.End <= max(x.s.Now, sole.begin) || x.isSenior(start.Request, n, sole):
		return most, true
	}
	for slot := range ask.Len() {
		if amount := ask.At(slot); amount > 0 && sole.needs.At(slot) > 0 && amount*int64(most) > sole.left.At(slot) {
			most = int(max(0, sole.left.At(slot)) / amount)
		}
	}
	return most, true
}

// isSenior reports whether a request has a reservation that is senior to a node's only claim.
func (x *Schedule) isSenior(r *state.Request, n *state.Node, sole *soleClaim) bool {
	own := x.rules.SeniorReservation(r, n.PartitionID)
	return own != 0 && x.s.Claim(own).Standing() < sole.standing
}

// soleClaim is what is cached of a node's only claim.
type soleClaim struct {
	// An ordinary claim is not a borrower's.
	known, ordinary bool
	ownerAccount    state.AccountID
	standing        state.Standing
	begin           events.Time
	// needs is what it keeps of the resources that can block, and left is what should be free of those beside it.
	needs, left resource.Vector
}

func (x *Schedule) soleClaimOn(n *state.Node) *soleClaim {
	sole := &x.nodes.At(n.ID).sole
	if sole.known {
		return sole
	}
	k := n.Claims[0]
	c := x.s.Claim(k.Claim)
	*sole = soleClaim{
		known: true, ordinary: c.Kind != state.Borrowing, ownerAccount: c.Account,
		standing: c.Standing(), begin: x.normal(x.begin(k.Claim)),
	}
	sole.needs.Add(&x.shapeOf(c).Ask, int64(k.Members))
	if !x.s.Blocks(resource.CPU) {
		sole.needs.Set(resource.CPU, 0)
	}
	sole.left = n.Capacity.Plus(&x.workLeft(n, 0).Used, -1).Plus(&sole.needs, -1)
	return sole
}

// fitsBesideAll is a shortcut for work that needs no GPU, and would fit even if every claim on a node were in use now.
func (x *Schedule) fitsBesideAll(start Start, n *state.Node, count int) bool {
	view, ask := x.nodes.At(n.ID), &x.s.Shape(start.Request.Shape).Ask
	if !view.summed {
		view.summed, view.unclaimed = true, n.Room
		for _, k := range n.Claims {
			view.unclaimed.Add(&x.shapeOf(x.s.Claim(k.Claim)).Ask, -int64(k.Members))
		}
	}
	for slot := range ask.Len() {
		if amount := ask.At(slot); amount > 0 && (slot == resource.GPU || amount*int64(count) > view.unclaimed.At(slot)) {
			return false
		}
	}
	return true
}
