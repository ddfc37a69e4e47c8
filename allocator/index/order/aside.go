package order

import (
	"math"

	"github.com/allot/allot/allocator/state"
)

// AsideReason is why the requests of a lane are of no concern to the work that goes past them.
type AsideReason int8

// The obstacles.
const (
	notAside AsideReason = iota
	// CannotReserve holds until a node is described, or a reservation ends.
	CannotReserve
	// NeverFits holds until a node is described.
	NeverFits
	// UntilTimer holds until the next second.
	UntilTimer
	asideReasons
)

// visitsToSetAside is how many visits cost about as much as setting a lane aside and bringing it back.
const visitsToSetAside = 8

// SetAside notes that a request was looked at in vain. If that goes on, its lane is left out of [Index.FirstsSince] and,
// if it never fits, of [Index.Firsts] too. A search or a listing may go on afterwards.
func (x *Index) SetAside(request state.RequestID, why AsideReason) {
	id := *x.laneOf.At(request)
	l := x.lanes.At(id)
	if l.visits++; l.visits >= visitsToSetAside {
		x.setAsideReason(id, why)
		x.resummarize(id)
		x.refresh()
	}
}

// setAsideReason keeps the lists of lanes that are set aside, and leaves the summaries to its caller.
func (x *Index) setAsideReason(id LaneID, why AsideReason) {
	l := x.lanes.At(id)
	if l.aside != notAside {
		x.asideLinks.Remove(&x.aside[l.aside], id)
	}
	if l.aside, l.visits = why, 0; why != notAside {
		x.asideLinks.Append(&x.aside[why], id)
	}
}

// BringBack returns the lanes that were set aside for a reason to the searches and listings.
func (x *Index) BringBack(why AsideReason) {
	x.bringBack(why)
	x.refresh()
}

func (x *Index) bringBack(why AsideReason) {
	for id := range x.asideLinks.All(x.aside[why]) {
		x.setAsideReason(id, notAside)
		x.resummarize(id)
	}
}

// leaveOut takes from a lane's summary what no listing need see.
func (x *Index) leaveOut(l *lane, sum *summary) {
	sum.mayFit = l.aside != NeverFits
	if l.aside != notAside || l.key.Reserver != 0 && hasItsNodes(x.s.Request(l.first).Reservation) {
		sum.since = math.MaxInt64
	}
	if !sum.mayFit || l.aside == UntilTimer {
		sum.awake = noLanes.awake
	}
}

// hasItsNodes is true of a reservation whose request has nothing more to reserve.
func hasItsNodes(v *state.Reservation) bool { return v != nil && (v.Held || len(v.Spots) > 0) }
