package rules

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// reserved keeps a request off a node where it would delay a claim that binds it. Package claims works that out from expected run times.
//
// A request that it has stopped is woken when work ends on the node, when a claim there comes, goes or gets another start, when
// the request's expected run falls, or when it may have come to rank ahead of a claim's owner.
var reserved = Check{
	Code:  events.CheckReserved,
	Kind:  Room,
	Reads: ReadsLeaf | ReadsExpectedRun | ReadsClaims,
	Wakes: NodeDescribed | NodeFreed | ClaimsMoved,
	Fails: func(p *Probe, n *state.Node) Failures {
		return FailsIf(len(n.Claims) > 0 && p.Cluster.Index.SeatsBesideClaims(p, n, 1) == 0)
	},
}

// End returns when the request is expected to end if it starts now. That is never if its queue does not backfill.
func (p *Probe) End() events.Time {
	if p.end == 0 {
		p.end = p.Cluster.EndOf(p.Request)
	}
	return p.end
}

// EndOf is [Probe.End] for any waiting request.
func (c *Cluster) EndOf(r *state.Request) events.Time {
	if !*c.Leaf(r).Policy.Backfill {
		return state.Never
	}
	run, _ := c.ExpectedRun(r)
	return c.Now.Add(run)
}

// Binds reports whether a claim can stand in a request's way at all. Own is the claim that gives the request its seniority, or nil.
func (c *Cluster) Binds(claim *state.Claim, r *state.Request, own *state.Claim) bool {
	switch owner := c.Request(claim.Owner); {
	case owner == r || own != nil && own.Compare(claim) < 0:
		return false
	case claim.Kind == state.Clearing:
		return true
	case claim.Kind == state.Borrowing && c.Account(claim.Account).Partition == c.Account(r.Account).Partition:
		return false
	default:
		return owner.Account != r.Account || !Ahead(c.State, r, owner)
	}
}

// ClaimUsedOn returns the claim that a request would use up by starting on a node, or 0. That is its own claim there, or
// else its most senior reservation on the node's partition.
func (c *Cluster) ClaimUsedOn(r *state.Request, n *state.Node) state.ClaimID {
	if len(r.Claims) == 0 {
		return 0
	}
	for _, k := range n.Claims {
		if c.Request(c.Claim(k.Claim).Owner) == r {
			return k.Claim
		}
	}
	return c.SeniorReservation(r, n.PartitionID)
}

// SeniorReservation returns a request's most senior claim on a partition that is not a clearing, or 0.
func (c *Cluster) SeniorReservation(r *state.Request, partition state.PartitionID) state.ClaimID {
	for _, id := range r.Claims {
		if claim := c.Claim(id); claim.Kind != state.Clearing && c.Account(claim.Account).Partition == partition {
			return id
		}
	}
	return 0
}

// SeniorClaim returns a request's most senior claim on a partition, or nil.
func (c *Cluster) SeniorClaim(r *state.Request, partition state.PartitionID) *state.Claim {
	for _, id := range r.Claims {
		if claim := c.Claim(id); c.Account(claim.Account).Partition == partition {
			return claim
		}
	}
	return nil
}
