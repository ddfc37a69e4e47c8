package allocator

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// mostSpotBytes bounds the names in one claim, so that its decision fits in a message.
const mostSpotBytes = 900 << 10

// claim decides a claim for a request. Only its kind, spots, seniority and deadline are read, and a seniority of 0 is a new one.
// Start is when the request is expected to start there.
func (a *Allocator) claim(r *state.Request, c state.Claim, start events.Time, trusts bool) {
	size := 0
	for i, spot := range c.Spots {
		size += len(a.s.Node(spot.Node).Node) + 8
		if size > mostSpotBytes {
			c.Spots = c.Spots[:i]
			break
		}
	}
	c.Owner, c.Seniority = r.Handle, cmp.Or(c.Seniority, a.s.N+1)
	c.ExpectedRun, _ = a.s.ExpectedRun(r)
	c.FirstStart = 0
	if c.Kind != state.Clearing {
		c.FirstStart = state.Earliest(r.FirstStart, min(start, a.s.Now.Add(state.Span(state.Never))))
	}
	fact := a.s.DescribeClaim(&c)
	fact.Trusts = trusts
	a.emit(&fact)
}

func (a *Allocator) unclaim(id state.ClaimID) {
	described := a.s.DescribeClaim(a.s.Claim(id))
	a.emit(&events.Unreserved{Reservation: described.Reservation, Seniority: described.Seniority})
}

// dropSurplusClaims ends the most junior claims, until a request has no more on any partition than allocations that could start.
func (a *Allocator) dropSurplusClaims(r *state.Request) {
	if len(r.Claims) == 0 || len(a.s.Account(r.Account).Borrows) == 0 && a.s.Claimed(r, r.Account) <= r.Wanted() {
		return
	}
	for _, account := range a.s.AccountsOf(r) {
		surplus := a.s.Claimed(r, account) - r.Wanted()
		for _, id := range slices.Backward(r.Claims) {
			if c := a.s.Claim(id); surplus > 0 && c.Account == account {
				surplus -= c.Members
				a.unclaim(id)
			}
		}
	}
}

func (a *Allocator) dropClaims(r *state.Request) {
	for _, id := range slices.Backward(r.Claims) {
		a.unclaim(id)
	}
}

// dropClaimsOn ends all the claims on a node that is about to go.
func (a *Allocator) dropClaimsOn(n *state.Node) {
	for _, k := range n.Claims {
		a.unclaim(k.Claim)
	}
}

// checkClaimsOn ends the claims that a node with a new description can no longer serve.
func (a *Allocator) checkClaimsOn(n *state.Node) {
	for _, k := range n.Claims {
		if c := a.s.Claim(k.Claim); !a.fit.Probe(a.s.Request(c.Owner)).CouldTake(state.Spot{Node: n.ID, Members: k.Members}, c.Account) {
			a.unclaim(k.Claim)
		}
	}
}

// checkClaims ends every claim that no longer serves.
func (a *Allocator) checkClaims() {
	a.reshare()
	for id := range a.s.Claims() {
		if !a.stillServes(a.s.Claim(id)) {
			a.unclaim(id)
		}
	}
}

// stillServes reports whether a claim's owner lacks nothing but room and headroom, and its nodes could take it.
func (a *Allocator) stillServes(c *state.Claim) bool {
	r := a.s.Request(c.Owner)
	if !slices.Contains(a.s.AccountsOf(r), c.Account) {
		return false
	}
	probe := a.fit.Probe(r)
	cannotTake := func(spot state.Spot) bool { return !probe.CouldTake(spot, c.Account) }
	return probe.EverFitsOn(c.Account) && !slices.ContainsFunc(c.Spots, cannotTake) && (c.Kind == state.Clearing || a.fit.Cluster.OnlyMaxesStop(r, c.Account))
}

// expireClearings gives up the room that was cleared for requests that did not start after all, and reports whether there was any.
func (a *Allocator) expireClearings() (expired bool) {
	for id := range a.timers.due(clearingEnds, a.s.Now) {
		a.unclaim(a.s.Request(state.RequestID(id)).Claims[0])
		expired = true
	}
	return expired
}
