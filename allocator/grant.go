package allocator

import (
	"github.com/allot/allot/allocator/index/fit"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// grant starts a placement.
func (a *Allocator) grant(p placement) {
	r, first := a.s.Request(p.request), a.s.Node(p.nodes[0])
	account, used := a.s.FindAccount(a.s.Account(r.Account).Queue, first.PartitionID), a.claimUsedBy(p)
	terms := events.Allocated{Payload: r.Payload, Borrowed: a.s.Borrowed(r, first), ProtectedUntil: a.protectionFor(p)}
	terms.ExpectedRun, _ = a.s.KnownRun(r)
	if a.s.ClaimCount() > 0 {
		terms.DueUntil = a.fit.Claims.DueUntil(r, fit.SpotsOf(p.nodes), account)
	}
	left := *a.s.Claim(used)
	var passed []standingReservation
	if p.passes {
		passed = a.reservationsInTheWay(r, fit.SpotsOf(p.nodes))
	}
	a.useClaims(r, used)
	if behind := a.s.Account(account).ReservedTurn; behind != 0 && terms.ProtectedUntil != 0 {
		a.changeKind(behind, state.Reservation)
	}
	task := a.s.NextTask(r, first.Node)
	terms.Attempt = task.Attempts
	for rank, node := range p.nodes {
		fact := terms
		fact.Index = new(task.Index)
		fact.Grant, fact.GPUs, fact.PacedTo = a.s.Grant(r, r.Granted, a.s.Node(node)), a.fit.Devices(r, node), rules.DebtAfterGrant(a.s, r)
		if r.Gang {
			fact.Rank, fact.Leader, *fact.Index = new(rank), first.Node, r.IndexAt(rank)
		}
		a.emit(&fact)
	}
	a.beginTrial(r, first)
	a.notePutOff(passed)
	if used == 0 && r.IsHeld() && a.hasSpentHeadroom(r) {
		a.unclaim(r.Claims[0])
	}
	a.wrapUp(p.request)
	if left.Kind == state.Reservation && len(left.Spots) == 1 && left.Spots[0].Node != first.ID {
		a.handOn(a.s.Node(left.Spots[0].Node), account)
	}
}

// handOn passes a node that has partly drained, for a request that started elsewhere, to another reservation of the leaf.
func (a *Allocator) handOn(n *state.Node, leaf state.AccountID) {
	if heir, places := a.fit.HeirTo(n, leaf); heir != 0 {
		c := *a.s.Claim(heir)
		a.unclaim(heir)
		a.reserve(a.s.Request(c.Owner), &places, c)
	}
}

// hasSpentHeadroom reports whether a request has used, on other nodes, all the headroom that its clearing keeps under some max.
func (a *Allocator) hasSpentHeadroom(r *state.Request) bool {
	for id, need := range a.fit.Cluster.ContestedMaxes(r, r.Account, a.s.Claim(r.Claims[0]).Members) {
		use := rules.Guarantees{State: a.s}.Use(id)
		if use.At(need.Slot)-need.Amount >= a.fit.Cluster.MaxOf(a.s.Account(id), need) {
			return true
		}
	}
	return false
}

// claimUsedBy returns the claim that a placement would use up, or 0.
func (a *Allocator) claimUsedBy(p placement) state.ClaimID {
	return a.fit.Cluster.ClaimUsedOn(a.s.Request(p.request), a.s.Node(p.nodes[0]))
}

// useClaims ends the claims that a grant uses up. A clearing for several allocations only shrinks, which needs no decision.
func (a *Allocator) useClaims(r *state.Request, used state.ClaimID) {
	switch c := a.s.Claim(used); {
	case r.Wanted() == r.GangSize():
		a.dropClaims(r)
	case used != 0 && (c.Kind != state.Clearing || c.Members == 1):
		a.unclaim(used)
	}
}
