package order

import (
	"math"

	"github.com/allot/allot/allocator/state"
)

// Obstacle is why the requests of a lane are of no concern to the work that goes past them.
type Obstacle int8

// The obstacles.
const (
	noObstacle Obstacle = iota
	// CannotReserve holds until a node is described, or a reservation ends.
	CannotReserve
	// NeverFits holds until a node is described.
	NeverFits
	// Paced holds until the next second.
	Paced
	obstacles
)

// visitsToSetAside is how many visits cost about as much as setting a lane aside and bringing it back.
const visitsToSetAside = 8

// SetAside notes that a request was looked at in vain. If that goes on, its lane is left out of [Index.FirstsSince] and,
// if it never fits, of [Index.Firsts] too. A search or a listing may go on afterwards.
func (x *Index) SetAside(request state.RequestID, why Obstacle) {
	id := x.places.At(request).lane
	l := x.lanes.At(id)
	if l.visits++; l.visits >= visitsToSetAside {
		x.setObstacle(id, why)
		x.resummarize(id)
		x.settle()
	}
}

// setObstacle keeps the lists of lanes that are set aside, and leaves the summaries to its caller.
func (x *Index) setObstacle(id LaneID, why Obstacle) {
	l := x.lanes.At(id)
	if l.obstacle != noObstacle {
		x.asideLinks.Remove(&x.aside[l.obstacle], id)
	}
	if l.obstacle, l.visits = why, 0; why != noObstacle {
		x.asideLinks.Append(&x.aside[why], id)
	}
}

func (x *Index) bringBack(why Obstacle) {
	for id := range x.asideLinks.All(x.aside[why]) {
		x.setObstacle(id, noObstacle)
		x.resummarize(id)
	}
}

// leaveOut takes from a lane's summary what no listing need see.
func (x *Index) leaveOut(l *lane, sum *summary) {
	sum.mayFit = l.obstacle != NeverFits
	if l.obstacle != noObstacle || l.holder != 0 && hasItsNodes(x.s.Request(l.holder).Reservation) {
		sum.since = math.MaxInt64
	}
	if !sum.mayFit || l.obstacle == Paced {
		sum.awake = noLanes.awake
	}
}

// hasItsNodes is true of a reservation whose request has nothing more to reserve.
func hasItsNodes(v *state.Reservation) bool { return v != nil && (v.Held || len(v.Spots) > 0) }
