package order

import (
	"iter"
	"math"

	"github.com/allot/allot/allocator/state"
)

// ParkReason says why a lane has been parked: left out of searches and listings that would only look at it in vain.
type ParkReason int8

// The reasons.
const (
	notParked ParkReason = iota
	// CannotReserve lasts until a node is described, the totals change, a claim ends, or a rank changes.
	CannotReserve
	// NeverFits lasts until a node is described, or the totals change.
	NeverFits
	// UntilTimer is for a limit that only time lifts. It lasts until the caller brings the lane back.
	UntilTimer
	// overUserLimit lasts until what runs or waits in the lane's leaf changes, a node is described, or shares change.
	overUserLimit
	parkReasons
)

// visitsToPark is how many visits cost about as much as parking a lane and bringing it back.
const visitsToPark = 8

// Park notes that a request was looked at in vain. After several such visits, its lane is
// parked. It may be called during a search or a listing.
func (x *Index) Park(request state.RequestID, why ParkReason) {
	id := x.LaneOf(request)
	l := x.lanes.At(id)
	l.visits++
	if l.visits >= visitsToPark {
		x.setParkReason(id, why)
		x.resummarize(id)
		x.refresh()
	}
}

// StoppedByUserLimit is like Park, for a candidate that the user limit stops.
func (x *Index) StoppedByUserLimit(c Candidate) {
	// With max_running_apps, work in other leaves decides which users are active.
	if r := x.s.Request(c.Request); c.Account == r.Account && !x.s.Leaf(r).Policy.AppsLimited {
		x.Park(c.Request, overUserLimit)
	}
}

// setParkReason updates the lists of lanes that are parked. The caller must update the summaries.
func (x *Index) setParkReason(id LaneID, why ParkReason) {
	l := x.lanes.At(id)
	if l.parked != notParked {
		x.parkedLinks.Remove(&x.parked[l.parked], id)
	}
	if l.parked == overUserLimit {
		x.overLimitLinks.Remove(&x.entries.At(l.entry).overLimit, id)
	}
	l.parked, l.visits = why, 0
	if why == overUserLimit {
		x.overLimitLinks.Append(&x.entries.At(l.entry).overLimit, id)
	}
	if why != notParked {
		x.parkedLinks.Append(&x.parked[why], id)
	}
}

// BringBack returns the lanes that were parked for a reason to the searches and listings.
func (x *Index) BringBack(why ParkReason) {
	x.bringBack(x.parkedLinks.All(x.parked[why]))
	x.refresh()
}

// usersChanged follows a change that may have raised the user limit of a leaf.
func (x *Index) usersChanged(leaf entryID) {
	x.bringBack(x.overLimitLinks.All(x.entries.At(leaf).overLimit))
}

func (x *Index) bringBack(lanes iter.Seq[LaneID]) {
	for id := range lanes {
		x.setParkReason(id, notParked)
		x.resummarize(id)
	}
}

// leaveOut edits a lane's summary to hide the lane from the searches and listings that have no use for it.
func (x *Index) leaveOut(l *lane, sum *summary) {
	sum.mayFit = l.parked != NeverFits
	if l.parked != notParked || l.key.Reserver != 0 && x.hasAllItsClaims(l) {
		sum.since = math.MaxInt64
	}
	if l.key.Reserver != 0 && x.s.Request(l.first).IsHeld() {
		sum.unheldSince = math.MaxInt64
	}
	if !sum.mayFit || l.parked == UntilTimer || l.parked == overUserLimit || l.key.Limits.AtMaxRunning() {
		sum.awake = noLanes.awake
	}
}

// hasAllItsClaims reports whether the one request of a lane has nothing more to reserve, on the lane's partition.
func (x *Index) hasAllItsClaims(l *lane) bool {
	r := x.s.Request(l.first)
	return x.s.Claimed(r, l.entry.account()) >= r.Wanted()
}
