// Package order keeps the waiting requests in the order that they are served,
// at every change, and finds the first that might be placed without looking at
// the others.
//
// Requests that no check can tell apart share a lane, of which only the first
// matters. Each leaf has a tree of lanes, and each parent a tree of the seats of
// its children. Every subtree knows the least that anything in it asks for, so a
// search passes over whatever is too large for the room or for a queue's max.
//
// A lane that gets past those bounds and yet fits on no node is put to sleep. It
// is then compared only with the nodes that gain room, until one could take it.
//
// All of this is derived from the state, and none of it changes an answer. The
// package is no promise to other programs.
package order

import (
	"maps"
	"slices"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Index is the order of one state's waiting requests.
type Index struct {
	s *state.State

	places  flat.Column[state.RequestID, place]
	members flat.Forest[state.RequestID, requestRank, events.Time] // summed up by the longest wait

	lanes      flat.Table[LaneID, lane]
	lanesByKey map[laneKey]LaneID
	laneTrees  flat.Forest[LaneID, requestRank, summary]
	apps       flat.Column[state.AppID, appLanes]
	appLinks   flat.Links[LaneID]
	bundles    map[bundleKey]LaneID
	aside      [obstacles]flat.List[LaneID]
	asideLinks flat.Links[LaneID]
	second     int64 // of the last input

	seats     flat.Column[seatID, seat]
	seatTrees flat.Forest[seatID, Standing, summary]
	passes    seatID                // the tree of root's seats
	unsettled []seatID              // seats whose key or summary may be out of date
	made      map[seatID]*madeSeats // by parent
	madeTrees flat.Forest[seatID, madeRank, madeSummary]
	fair      flat.List[seatID]
	fairLinks flat.Links[seatID]

	sleepers     flat.List[LaneID]
	sleeperLinks flat.Links[LaneID]
	softSleepers int
	grown        []state.NodeID

	softWaits, maxWaits timers
}

// New indexes a state.
func New(s *state.State) *Index {
	x := &Index{
		s:          s,
		members:    flat.NewForest[state.RequestID]((*requestRank).compare, func(into, from *events.Time) { *into = min(*into, *from) }),
		lanesByKey: map[laneKey]LaneID{},
		bundles:    map[bundleKey]LaneID{},
		laneTrees:  flat.NewForest[LaneID]((*requestRank).compare, (*summary).merge),
		seatTrees:  flat.NewForest[seatID]((*Standing).Compare, (*summary).merge),
		made:       map[seatID]*madeSeats{},
		madeTrees:  flat.NewForest[seatID]((*madeRank).compare, (*madeSummary).merge),
		softWaits:  newTimers(),
		maxWaits:   newTimers(),
	}
	for id := range s.Requests() {
		if s.Request(id).Pending() > 0 {
			x.refile(id)
		}
	}
	x.settle()
	return x
}

// Clone returns a copy of the index, for a clone of its state.
func (x *Index) Clone(s *state.State) *Index {
	c := *x
	c.s = s
	c.places, c.members = x.places.Clone(), x.members.Clone()
	c.lanes, c.lanesByKey, c.laneTrees = x.lanes.Clone(), maps.Clone(x.lanesByKey), x.laneTrees.Clone()
	c.apps, c.appLinks = x.apps.Clone(), x.appLinks.Clone()
	c.bundles, c.asideLinks = maps.Clone(x.bundles), x.asideLinks.Clone()
	c.seats, c.seatTrees, c.unsettled = x.seats.Clone(), x.seatTrees.Clone(), nil
	c.made, c.madeTrees, c.fairLinks = make(map[seatID]*madeSeats, len(x.made)), x.madeTrees.Clone(), x.fairLinks.Clone()
	for parent, m := range x.made {
		c.made[parent] = &madeSeats{slices.Clone(m.trees), m.limit}
	}
	c.sleeperLinks, c.grown = x.sleeperLinks.Clone(), slices.Clone(x.grown)
	c.softWaits, c.maxWaits = x.softWaits.clone(), x.maxWaits.clone()
	return &c
}

// Observe follows a decision that did not reshape the state.
func (x *Index) Observe(c *state.Changes) {
	if c.Request != 0 {
		x.refile(c.Request)
	}
	if c.Rebooked && c.Request != 0 {
		x.touch(seatOf(x.s.Request(c.Request).Account, false))
		x.touch(seatOf(x.s.Request(c.Request).Account, true))
	}
	if c.App != 0 {
		x.recharge(c.App, c.Freed)
	}
	if c.Account != 0 && x.passes != 0 {
		x.touch(seatOf(c.Account, false))
		x.touch(seatOf(c.Account, true))
	}
	if c.Described || c.Unreserved {
		x.bringBack(CannotReserve)
	}
	if c.Described {
		x.bringBack(NeverFits)
	}
	if c.Freed || c.Described {
		x.noteGrowth(c.Node, c.Described)
	}
	x.settle()
}

// Advance ends the soft waits that are over, and reports whether there were any.
func (x *Index) Advance() bool {
	if second := x.s.Second(); second != x.second {
		x.second = second
		x.bringBack(Paced)
		x.settle()
	}
	ended := false
	for t, ok := x.softWaits.Min(); ok && t.at <= x.s.Now; t, ok = x.softWaits.Min() {
		x.refile(t.request)
		x.settle()
		ended = true
	}
	return ended
}

// FirstToGiveUp returns the waiting request whose max_wait ends first, and when. It is 0 if there is none.
func (x *Index) FirstToGiveUp() (state.RequestID, events.Time) {
	t, _ := x.maxWaits.Min()
	return t.request, t.at
}

// NextDeadline returns when the next soft wait or max_wait ends, or 0.
func (x *Index) NextDeadline() events.Time {
	soft, _ := x.softWaits.Min()
	hard, _ := x.maxWaits.Min()
	return Earliest(soft.at, hard.at)
}
