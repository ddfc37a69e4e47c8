package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/index/order"
	"github.com/allot/allot/allocator/rules"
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
	passing, reserver := a.s.Request(c.Request), a.s.Request(a.s.Account(leaf).ReservedFor)
	for id := range a.order.FirstsSince(leaf, since) {
		r := a.s.Request(id)
		if leaf == passing.Account && !rules.Ahead(a.s, r, passing) ||
			reserver.Reservation != nil && (rules.Ahead(a.s, reserver, r) || reserver == r && len(r.Reservation.Spots) > 0) {
			break
		}
		if !a.fit.EverFitsOn(r, leaf) {
			a.order.SetAside(id, order.CannotReserve)
			continue
		}
		limits := a.fit.Limits(r, leaf)
		if r.IsHeld() || !rules.OnlyMaxes(limits) {
			continue
		}
		if len(limits) > 0 {
			// Work that is not under the max that stops it costs it nothing.
			if r == reserver || !a.fit.Cluster.CountsAgainst(limits, c.Account, &a.s.Shape(passing.Shape).Ask) {
				break
			}
			a.reserve(id, nil)
			return true
		}
		if spots := a.fit.Spots(r); spots != nil {
			a.reserve(id, spots)
			return true
		}
		if a.fit.OnlySpotsMatter(r) {
			a.order.SetAside(id, order.CannotReserve)
		}
	}
	return false
}

// reserve gives a request its leaf's reservation. One that only moves keeps its seniority.
func (a *Allocator) reserve(id state.RequestID, spots []state.Spot) {
	r := a.s.Request(id)
	before := r.Reservation
	a.unreserve(a.s.Request(a.s.Account(r.Account).ReservedFor))
	v := state.Reservation{Spots: spots, Seniority: a.s.N + 1}
	if before != nil {
		v.Seniority = before.Seniority
	}
	a.emitReserved(r, &v)
}

func (a *Allocator) emitReserved(r *state.Request, v *state.Reservation) {
	size := 0
	for i, spot := range v.Spots {
		size += len(a.s.Node(spot.Node).Node) + 8
		if size > mostSpotBytes {
			v.Spots = v.Spots[:i]
			break
		}
	}
	a.emit(&events.Reserved{Reservation: a.s.DescribeReservation(r, v), Seniority: v.Seniority, Deadline: v.Deadline})
}

func (a *Allocator) unreserve(r *state.Request) {
	if r.Reservation != nil {
		a.emit(&events.Unreserved{Reservation: a.s.DescribeReservation(r, r.Reservation)})
	}
}

// updateReservations ends those that no longer serve, and notes which of those on nodes have stalled.
func (a *Allocator) updateReservations() {
	for _, id := range slices.Clone(a.s.Reservers()) {
		switch r := a.s.Request(id); {
		case !a.stillServes(r):
			a.unreserve(r)
		case !r.IsHeld() && len(r.Reservation.Spots) > 0 && a.isStalled(id) != r.Reservation.Stalled:
			a.flipStall(id)
		}
	}
}

func (a *Allocator) stillServes(r *state.Request) bool {
	if !a.fit.EverFitsOn(r, r.Account) || !a.fit.SpotsStillFit(r) {
		return false
	}
	// A node is not kept idle for a request that a max stops: that one reserves headroom instead.
	limits := a.fit.Limits(r, r.Account)
	return r.IsHeld() || len(limits) == 0 || len(r.Reservation.Spots) == 0 && rules.OnlyMaxes(limits)
}

// stallsAt is when a reservation has lasted five minutes, and as long as the wait before it.
func stallsAt(r *state.Request) events.Time {
	return r.Reservation.Since + max(stallMillis, r.Reservation.Since-r.WaitingSince)
}

func (a *Allocator) isStalled(id state.RequestID) bool {
	if a.s.Now < stallsAt(a.s.Request(id)) {
		return false
	}
	_, known := a.fit.ExpectedStart(id)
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
		spots = a.fit.NewerSpots(r)
		if spots == nil {
			return false
		}
	} else if !a.fit.OnlyNewerOverMax(r) {
		return false
	}
	a.reserve(id, spots)
	return true
}

// updateStalls does, at a tick, what costs a pass over the nodes or over a queue's work.
func (a *Allocator) updateStalls() {
	for _, id := range slices.Clone(a.s.Reservers()) {
		r := a.s.Request(id)
		if r.IsHeld() || a.s.Now < stallsAt(r) {
			continue
		}
		switch _, known := a.fit.ExpectedStart(id); {
		case known == r.Reservation.Stalled:
			a.flipStall(id)
		case known:
			a.step.tickDue = state.Earliest(a.step.tickDue, a.fit.NextOverrunUnderMaxes(r))
		default:
			a.move(id)
		}
	}
}

// expireHeldRoom gives up the room that was cleared for requests that did not start after all.
func (a *Allocator) expireHeldRoom() {
	for _, id := range slices.Clone(a.s.Reservers()) {
		if r := a.s.Request(id); r.IsHeld() && r.Reservation.Deadline <= a.s.Now {
			a.unreserve(r)
		}
	}
}

// nextReservationChange returns when time alone will next change what some reservation allows, or 0.
func (a *Allocator) nextReservationChange() (next events.Time) {
	for _, id := range a.s.Reservers() {
		r := a.s.Request(id)
		if r.IsHeld() {
			next = state.Earliest(next, r.Reservation.Deadline)
			continue
		}
		if at := stallsAt(r); at > a.s.Now {
			next = state.Earliest(next, at)
		}
		for _, spot := range r.Reservation.Spots {
			for _, end := range a.s.Endings(a.s.Node(spot.Node)) {
				if end >= a.s.Now {
					next = state.Earliest(next, end+1)
					break
				}
			}
		}
	}
	return next
}
