package order

import (
	"iter"
	"math"

	"github.com/allot/allot/allocator/state"
)

// AsideReason says why a lane has been set aside: left out of searches and listings that would only look at it in vain.
type AsideReason int8

// The reasons.
const (
	notAside AsideReason = iota
	// CannotReserve lasts until a node is described, the totals change, a claim ends, or a rank changes.
	CannotReserve
	// NeverFits lasts until a node is described, or the totals change.
	NeverFits
	// UntilTimer is for a limit that only time lifts. It lasts until the caller brings the lane back.
	UntilTimer
	// overUserLimit lasts until what runs or waits in the lane's leaf changes, a node is described, or shares change.
	overUserLimit
	asideReasons
)

// visitsToSetAside is how many visits cost about as much as setting a lane aside and bringing it back.
const visitsToSetAside = 8

// SetAside notes that a request was looked at in vain. After several such visits, its lane is set
// aside. It may be called during a search or a listing.
func (x *Index) SetAside(request state.RequestID, why AsideReason) {
	id := x.LaneOf(request)
	l := x.lanes.At(id)
	l.visits++
	if l.visits >= visitsToSetAside {
		x.setAsideReason(id, why)
		x.resummarize(id)
		x.refresh()
	}
}

// StoppedByUserLimit is like SetAside, for a candidate that the user limit stops.
func (x *Index) StoppedByUserLimit(c Candidate) {
	// With max_running_apps, work in other leaves decides which users are active.
	if r := x.s.Request(c.Request); c.Account == r.Account && !x.s.Leaf(r).Policy.AppsLimited {
		x.SetAside(c.Request, overUserLimit)
	}
}

// setAsideReason updates the lists of lanes that are set aside. The caller must update the summaries.
func (x *Index) setAsideReason(id LaneID, why AsideReason) {
	l := x.lanes.At(id)
	if l.aside != notAside {
		x.asideLinks.Remove(&x.aside[l.aside], id)
	}
	if l.aside == overUserLimit {
		x.overLimitLinks.Remove(&x.entries.At(l.entry).overLimit, id)
	}
	l.aside, l.visits = why, 0
	if why == overUserLimit {
		x.overLimitLinks.Append(&x.entries.At(l.entry).overLimit, id)
	}
	if why != notAside {
		x.asideLinks.Append(&x.aside[why], id)
	}
}

// BringBack returns the lanes that were set aside for a reason to the searches and listings.
func (x *Index) BringBack(why AsideReason) {
	x.bringBack(x.asideLinks.All(x.aside[why]))
	x.refresh()
}

// usersChanged follows a change that may have raised the user limit of a leaf.
func (x *Index) usersChanged(leaf entryID) {
	x.bringBack(x.overLimitLinks.All(x.entries.At(leaf).overLimit))
}

func (x *Index) bringBack(lanes iter.Seq[LaneID]) {
	for id := range lanes {
		x.setAsideReason(id, notAside)
		x.resummarize(id)
	}
}

// leaveOut edits a lane's summary to hide the lane from the searches and listings that have no use for it.
func (x *Index) leaveOut(l *lane, sum *summary) {
	sum.mayFit = l.aside != NeverFits
	if l.aside != notAside || l.key.Reserver != 0 && x.hasAllItsClaims(l) {
		sum.since = math.MaxInt64
	}
	if l.key.Reserver != 0 && x.s.Request(l.first).IsHeld() {
		sum.unheldSince = math.MaxInt64
	}
	if !sum.mayFit || l.aside == UntilTimer || l.aside == overUserLimit || l.key.Limits.AtMaxRunning() {
		sum.awake = noLanes.awake
	}
}

// hasAllItsClaims reports whether the one request of a lane has nothing more to reserve, on the lane's partition.
func (x *Index) hasAllItsClaims(l *lane) bool {
	r := x.s.Request(l.first)
	return x.s.Claimed(r, l.entry.account()) >= r.Wanted()
}
