package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/claims"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// beginTurns gives each leaf that has no turn one for its most senior reservation that has earned it. See rules/turn.go.
func (a *Allocator) beginTurns() {
	if !a.s.Policy.Preemption.Enabled {
		return
	}
	refs := a.reservations()
	slices.SortFunc(refs, func(x, y claimRef) int { return a.s.Claim(x.id).Compare(a.s.Claim(y.id)) })
	for _, ref := range refs {
		c := a.s.Claim(ref.id)
		if c.Kind != state.Reservation || a.s.Account(c.Account).Turns > 0 {
			continue
		}
		r := a.s.Request(c.Owner)
		if at := rules.CreditOf(a.s, r).TurnComesAt(a.s, r, a.fit.Claims.Begin(ref.id)); at > a.s.Now {
			a.wantTick(at)
		} else {
			a.changeKind(ref.id, state.Turn)
		}
	}
}

// endStaleTurn makes a turn an ordinary reservation again, if it is expected to wait longer than any turn can last.
func (a *Allocator) endStaleTurn(id state.ClaimID) {
	c := a.s.Claim(id)
	if c.Kind != state.Turn {
		return
	}
	if most := rules.CreditOf(a.s, a.s.Request(c.Owner)).Most(); most == 0 || a.fit.Claims.Begin(id)-a.s.Now > most {
		a.changeKind(id, state.Reservation)
	}
}

func (a *Allocator) changeKind(id state.ClaimID, kind state.ClaimKind) {
	c, begin := *a.s.Claim(id), a.fit.Claims.Begin(id)
	a.unclaim(id)
	c.Kind = kind
	a.claim(a.s.Request(c.Owner), c, begin, false)
}

// protectionFor returns until when a placement would be protected, or 0. That is so if it uses up a turn. A request that has earned
// its expected run also takes a turn as it starts, if it would be open to preemption or has lost its room before.
func (a *Allocator) protectionFor(p placement) events.Time {
	r := a.s.Request(p.request)
	if !a.s.Policy.Preemption.Enabled || a.s.Borrowed(r, a.s.Node(p.nodes[0])) {
		return 0
	}
	credit, used := rules.CreditOf(a.s, r), a.claimUsedBy(p)
	if credit.Most() == 0 {
		return 0
	}
	onTurn := used != 0 && a.s.Claim(used).Kind == state.Turn
	if !onTurn && (!r.EarnsTurns && !a.endsUpOver(r, r.Account) || credit.TurnComesAt(a.s, r, a.s.Now) > a.s.Now || !a.mayHaveTurn(r)) {
		return 0
	}
	// Its expected run may have grown since its turn came. A turn that fell short of that could do so every time.
	return a.s.Now + max(credit.Earned(a.s.Now), min(rules.LeastTurn(a.s, r), credit.Most()))
}

// mayHaveTurn reports whether a request's leaf has no turn, or one that is only reserved, by itself or a request that ranks behind it.
// Such a turn does not bind the request, which could otherwise take its room and be preempted there, again and again.
func (a *Allocator) mayHaveTurn(r *state.Request) bool {
	leaf := a.s.Account(r.Account)
	return leaf.Turns == 0 || leaf.ReservedTurn != 0 && !rules.Ahead(a.s, a.s.Request(a.s.Claim(leaf.ReservedTurn).Owner), r)
}

// yieldToTurn places the owner of a leaf's reserved turn, if that fits now, instead of a request of no higher priority which would
// be open to preemption. The turn has kept owed work waiting, and that would stop the request at once.
func (a *Allocator) yieldToTurn(next placement) placement {
	r := a.s.Request(next.request)
	turn := a.s.Account(r.Account).ReservedTurn
	if turn == 0 || !a.startsUnprotected(next) {
		return next
	}
	owner := a.s.Request(a.s.Claim(turn).Owner)
	if owner.Priority < r.Priority || len(a.fit.Limits(owner, owner.Account)) > 0 {
		return next
	}
	if nodes := a.fit.Probe(owner).Find(nil, a.s.Account(owner.Account).Partition); len(nodes) > 0 {
		return placement{request: owner.Handle, nodes: nodes}
	}
	return next
}

// startsUnprotected reports whether a placement would take its leaf over its guarantee, with no turn.
func (a *Allocator) startsUnprotected(p placement) bool {
	r := a.s.Request(p.request)
	return a.s.Policy.Preemption.Enabled && !a.s.Borrowed(r, a.s.Node(p.nodes[0])) && a.endsUpOver(r, r.Account) && a.protectionFor(p) == 0
}

// endsUpOver reports whether a grant would leave a leaf over its guarantee, in any resource that it uses.
func (a *Allocator) endsUpOver(r *state.Request, leaf state.AccountID) bool {
	g, ask := rules.Guarantees{State: a.s}, &a.s.Shape(r.Shape).Ask
	excess := g.Use(leaf).Plus(ask, int64(r.GangSize())).Beyond(&a.s.Entitlement(a.s.Account(leaf)).Guarantee)
	return !r.IsHeld() && excess.Overlaps(ask)
}

// endTurnIfOver ends a request's turn once the protected work has ended, or has spent what it earned.
func (a *Allocator) endTurnIfOver(r *state.Request) {
	if r.Protection.Until == 0 {
		return
	}
	runs := r.Gang && r.Running > 0 || !r.Gang && a.s.FindAllocation(r.ID.Allocation(r.Protection.K)) != 0
	if !runs || r.Protection.Until <= a.s.Now {
		a.reshare()
		a.emit(&events.TurnEnded{Request: r.ID, Paid: rules.PriceOfTurn(a.s, r)})
	}
}

// standingReservation is another's reservation that a request is about to override, and when it begins now.
type standingReservation struct {
	id    state.ClaimID
	begin events.Time
}

// reservationsInTheWay returns the reservations of others on some nodes, and those that keep a request from headroom.
func (a *Allocator) reservationsInTheWay(r *state.Request, spots []state.Spot) (found []standingReservation) {
	for _, spot := range spots {
		for _, k := range a.s.Node(spot.Node).Claims {
			found = append(found, standingReservation{k.Claim, a.fit.Claims.Begin(k.Claim)})
		}
	}
	underMaxes := a.fit.Claims.InTheWayUnderMaxes(claims.Start{Request: r, End: a.fit.Cluster.EndOf(r)}, r.Account, r.GangSize())
	slices.SortFunc(underMaxes, func(x, y state.ClaimID) int { return a.s.Claim(x).Compare(a.s.Claim(y)) })
	for _, id := range underMaxes {
		found = append(found, standingReservation{id: id}) // with no begin, since it is put off for certain
	}
	return slices.DeleteFunc(found, func(f standingReservation) bool {
		return a.s.Claim(f.id).Kind != state.Reservation || a.s.Request(a.s.Claim(f.id).Owner) == r
	})
}

// notePutOff lets the owners of the reservations that now begin later earn turns.
func (a *Allocator) notePutOff(overridden []standingReservation) {
	for _, o := range overridden {
		if a.fit.Claims.Begin(o.id) > o.begin {
			a.noteYielded(a.s.Request(a.s.Claim(o.id).Owner))
		}
	}
}

// noteYielded lets a request earn turns, now that it has let owed work pass.
func (a *Allocator) noteYielded(r *state.Request) {
	if !r.EarnsTurns {
		a.emit(&events.Yielded{Request: r.ID})
	}
}
