package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/fit"
	"github.com/allot/allot/allocator/order"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

const (
	// stallMillis is the least that a reservation lasts before it can stall.
	stallMillis = 5 * 60 * 1000
	// mostSpotBytes bounds the names in one reservation, so that its decision fits in a message.
	mostSpotBytes = 900 << 10
)

// reserveAhead lets a request that a candidate is about to pass reserve first. It reports whether one did.
func (a *Allocator) reserveAhead(c order.Candidate) bool {
	since := a.s.Now.Add(-*a.s.Policy.ReserveAfter)
	return !a.order.EachLeafPassed(c, since, func(leaf state.AccountID) bool { return !a.reserveIn(leaf, c, since) })
}

// reserveIn gives a leaf's reservation to its first request that has waited
// long enough and lacks only room or headroom, unless that one has it.
func (a *Allocator) reserveIn(leaf state.AccountID, c order.Candidate, since events.Time) bool {
	passing, holder := a.s.Request(c.Request), a.s.Request(a.s.Account(leaf).Holder)
	for id := range a.order.FirstsSince(leaf, since) {
		r := a.s.Request(id)
		if leaf == passing.Account && !order.Ahead(a.s, r, passing) ||
			holder.Reservation != nil && (order.Ahead(a.s, holder, r) || holder == r && len(r.Reservation.Spots) > 0) {
			break
		}
		if !a.judge.EverFitsOn(r, leaf) {
			a.order.SetAside(id, order.CannotReserve)
			continue
		}
		limits := a.judge.Limits(r, leaf)
		if r.IsHeld() || !fit.OnlyMaxes(limits) {
			continue
		}
		if len(limits) > 0 {
			// Work that is not under the max that stops it costs it nothing.
			if r == holder || !a.judge.CountsAgainst(limits, c.Account, &a.s.Shape(passing.Shape).Ask) {
				break
			}
			a.reserve(id, nil)
			return true
		}
		if spots := a.judge.Spots(r); spots != nil {
			a.reserve(id, spots)
			return true
		}
		if a.judge.OnlySpotsMatter(r) {
			a.order.SetAside(id, order.CannotReserve)
		}
	}
	return false
}

// reserve gives a request its leaf's reservation. One that only moves keeps its seniority.
func (a *Allocator) reserve(id state.RequestID, spots []state.Spot) {
	r := a.s.Request(id)
	before := r.Reservation
	a.unreserve(a.s.Request(a.s.Account(r.Account).Holder))
	v := state.Reservation{Spots: spots, Seniority: a.s.N + 1}
	if before != nil {
		v.Seniority = before.Seniority
	}
	a.emitReserved(r, &v)
}

func (a *Allocator) emitReserved(r *state.Request, v *state.Reservation) {
	size := 0
	for i, spot := range v.Spots {
		if size += len(a.s.Node(spot.Node).Node) + 8; size > mostSpotBytes {
			v.Spots = v.Spots[:i]
			break
		}
	}
	a.emit(&events.Reserved{Reservation: a.s.Describe(r, v), Seniority: v.Seniority, Deadline: v.Deadline})
}

func (a *Allocator) unreserve(r *state.Request) {
	if r.Reservation != nil {
		a.emit(&events.Unreserved{Reservation: a.s.Describe(r, r.Reservation)})
	}
}

// tendReservations ends those that no longer serve, and notes which of those on nodes have stalled.
func (a *Allocator) tendReservations() {
	for _, id := range slices.Clone(a.s.Holders()) {
		switch r := a.s.Request(id); {
		case !a.stillServes(r):
			a.unreserve(r)
		case !r.IsHeld() && len(r.Reservation.Spots) > 0 && a.isStalled(id) != r.Reservation.Stalled:
			a.flipStall(id)
		}
	}
}

func (a *Allocator) stillServes(r *state.Request) bool {
	if !a.judge.EverFitsOn(r, r.Account) || !a.judge.SpotsHold(r) {
		return false
	}
	// A node is not kept idle for a request that a max stops: that one reserves headroom instead.
	limits := a.judge.Limits(r, r.Account)
	return r.IsHeld() || len(limits) == 0 || len(r.Reservation.Spots) == 0 && fit.OnlyMaxes(limits)
}

// stallsAt is when a reservation has lasted five minutes, and as long as the wait before it.
func stallsAt(r *state.Request) events.Time {
	return r.Reservation.Since + max(stallMillis, r.Reservation.Since-r.WaitingSince)
}

func (a *Allocator) isStalled(id state.RequestID) bool {
	if a.s.Now < stallsAt(a.s.Request(id)) {
		return false
	}
	_, known := a.judge.ExpectedStart(id)
	return !known
}

// flipStall stalls a reservation, unless it can move, or notes that it is no longer stalled.
func (a *Allocator) flipStall(id state.RequestID) {
	if r := a.s.Request(id); r.Reservation.Stalled || !a.move(id) {
		a.emit(&events.Stalled{Request: r.ID, Stalled: !r.Reservation.Stalled})
	}
}

// move begins a reservation afresh where all the work in its way is newer than
// it, and so is of a kind that comes and goes. It reports whether it could.
func (a *Allocator) move(id state.RequestID) bool {
	r := a.s.Request(id)
	var spots []state.Spot
	if len(r.Reservation.Spots) > 0 {
		if spots = a.judge.NewerSpots(r); spots == nil {
			return false
		}
	} else if !a.judge.OnlyNewerOverMax(r) {
		return false
	}
	a.reserve(id, spots)
	return true
}

// tendStalls does, at a tick, what costs a pass over the nodes or over a queue's work.
func (a *Allocator) tendStalls() {
	for _, id := range slices.Clone(a.s.Holders()) {
		r := a.s.Request(id)
		if r.IsHeld() || a.s.Now < stallsAt(r) {
			continue
		}
		switch _, known := a.judge.ExpectedStart(id); {
		case known == r.Reservation.Stalled:
			a.flipStall(id)
		case known:
			a.step.tickDue = order.Earliest(a.step.tickDue, a.judge.NextOverrunUnderMaxes(r))
		default:
			a.move(id)
		}
	}
}

// lapseHolds gives up the room that was cleared for requests that did not start after all.
func (a *Allocator) lapseHolds() {
	for _, id := range slices.Clone(a.s.Holders()) {
		if r := a.s.Request(id); r.IsHeld() && r.Reservation.Deadline <= a.s.Now {
			a.unreserve(r)
		}
	}
}

// nextReservationChange returns when time alone will next change what some reservation allows, or 0.
func (a *Allocator) nextReservationChange() (next events.Time) {
	for _, id := range a.s.Holders() {
		r := a.s.Request(id)
		if r.IsHeld() {
			next = order.Earliest(next, r.Reservation.Deadline)
			continue
		}
		if at := stallsAt(r); at > a.s.Now {
			next = order.Earliest(next, at)
		}
		for _, spot := range r.Reservation.Spots {
			for _, end := range a.s.Endings(a.s.Node(spot.Node)) {
				if end >= a.s.Now {
					next = order.Earliest(next, end+1)
					break
				}
			}
		}
	}
	return next
}
