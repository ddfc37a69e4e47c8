package rules

import (
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
)

// A reservation that is not on a turn does not bind a request to which it owes its room. Any grant or release can change who owes
// whom, so the ordinary search, whose requests sleep, leaves this out. It holds while [state.State.SupposePassing] does.

// PassesOn reports whether a request is passing reservations, and a claim on a node owes it room.
func (c *Cluster) PassesOn(r *state.Request, claim *state.Claim, n *state.Node) bool {
	return r == c.Passing && c.passes(claim, c.ContestedOn(r, n, n.Usage))
}

// PassesUnderMaxes is like [Cluster.PassesOn], for headroom.
func (c *Cluster) PassesUnderMaxes(r *state.Request, claim *state.Claim) bool {
	return r == c.Passing && c.passes(claim, c.ContestedUnderMaxes(r, r.GangSize()))
}

func (c *Cluster) passes(claim *state.Claim, lacking resource.Vector) bool {
	amount := resource.Vector{}.Plus(&c.Shape(c.Passing.Shape).Ask, c.LeftToPass())
	return Guarantees{State: c.State}.ReservationOwes(claim, &Want{c.Passing.Account, amount, lacking})
}

// ContestedOn returns what one allocation of a request would lack on a node with some usage, if the others' reservations were in use too.
func (c *Cluster) ContestedOn(r *state.Request, n *state.Node, usage state.Usage) resource.Vector {
	for _, k := range n.Claims {
		if claim := c.Claim(k.Claim); claim.Kind != state.Clearing && c.Request(claim.Owner) != r {
			usage.Place(n, &c.Shape(c.Request(claim.Owner).Shape).Ask, k.Members)
		}
	}
	return c.Missing(c.Shape(r.Shape), n, &usage)
}

// ContestedUnderMaxes has some of each resource that a request would lack under its maxes, if every claim were in use.
func (c *Cluster) ContestedUnderMaxes(r *state.Request, allocations int) (lacking resource.Vector) {
	for _, need := range c.ContestedMaxes(r, r.Account, allocations) {
		lacking.Set(need.Slot, 1)
	}
	return lacking
}
