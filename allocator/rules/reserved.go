package rules

import (
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// reserved keeps a request off a reserved node, unless running there cannot delay the request that reserved it.
// That depends on a forecast of when the node's work ends, which index/fit/backfill.go makes.
//
// A request that only this check stops does not sleep, since almost any change can move that forecast.
var reserved = Check{
	Code:  events.CheckReserved,
	Kind:  Room,
	Reads: ReadsLeaf | ReadsEstimate | ReadsReservation,
	Wakes: AnyDecision,
	Fails: func(p *Probe, n *state.Node) Failures {
		return FailsIf(n.ReservedFor != 0 && (p.AvoidReserved || p.Cluster.Index.DelaysReservation(p, n)))
	},
}

// Binds reports whether a reserver's reservation can stand in the way of a request at all. It does not bind a request
// that ranks ahead in the same leaf, unless the reservation is room that is held by a preemption.
func (c *Cluster) Binds(reserver, r *state.Request) bool {
	return reserver != r && (reserver.IsHeld() || reserver.Account != r.Account || !Ahead(c.State, r, reserver))
}

// KeepsHeadroom reports whether a reserver's reservation counts against the maxes of a request. Of two
// reservers, only the newer counts the older's reservation, or both could wait for ever.
func (c *Cluster) KeepsHeadroom(reserver, r *state.Request) bool {
	theirs, own := reserver.Reservation, r.Reservation
	switch {
	case theirs.Stalled || !c.Binds(reserver, r):
		return false
	case own == nil:
		return true
	case theirs.Held != own.Held:
		return theirs.Held
	}
	return theirs.Seniority < own.Seniority
}

// reservedFrom sums the headroom under an account that reservations keep from a request.
func (c *Cluster) reservedFrom(r *state.Request, account state.AccountID, slot resource.Slot) (kept int64) {
	if c.Account(account).Reserved.At(slot) == 0 {
		return 0
	}
	for _, id := range c.Reservers() {
		if reserver := c.Request(id); c.IsUnder(reserver.Account, account) && c.KeepsHeadroom(reserver, r) {
			kept += c.Shape(reserver.Shape).Ask.At(slot) * int64(reserver.Reservation.Members)
		}
	}
	return kept
}
