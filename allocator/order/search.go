package order

import (
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
)

// Candidate is the first request of a lane, on one partition.
type Candidate struct {
	Lane    LaneID
	Request state.RequestID
	// Account is the one that it would be charged to.
	Account state.AccountID
	Asleep  bool
}

// Step tells a search how to go on.
type Step int

// The ways to go on.
const (
	NextLane Step = iota
	NextLeaf      // only for a leaf in which no lane sleeps
	Stop
)

// Placer is what a search asks.
type Placer interface {
	// LargestRoom bounds the asks that any node of a partition could take now.
	LargestRoom(state.PartitionID) resource.Bound
	// Try must wake a candidate that is asleep, if it fits on a grown node.
	Try(Candidate) Step
}

// Search offers candidates in the order that they are served, leaving out only
// some that cannot be placed. It reports whether it was told to stop.
func (x *Index) Search(placer Placer) bool {
	w := walk{x: x, placer: placer}
	for _, id := range x.grown {
		if n := x.s.Node(id); n.Live {
			w.grownRoom.Raise(new(n.Room.Bound()))
			w.grownTags |= n.OwnTags()
		}
	}
	anyAsk := resource.Nothing
	anyAsk[resource.Apps] = 1
	if w.amongSeats(0, anyAsk) {
		return true
	}
	x.grown = x.grown[:0]
	return false
}

type walk struct {
	x         *Index
	placer    Placer
	grownRoom resource.Bound
	grownTags state.Tags
}

// worthALook ignores limits for those asleep, which must be woken whether or not a limit holds them.
func (w *walk) worthALook(sum *summary, room *resource.Bound) bool {
	w.x.s.Effort++
	return sum.awake.Within(room) || sum.tags.Meet(w.grownTags) && sum.asleep.Within(&w.grownRoom)
}

func (w *walk) amongSeats(parent seatID, room resource.Bound) (stopped bool) {
	wanted := func(sum *summary) bool { return w.worthALook(sum, &room) }
	return !w.x.eachChild(parent, wanted, func(id seatID) bool {
		left := w.narrow(room, w.x.s.Account(id.account()))
		if w.x.seats.At(id).lanes != 0 {
			return !w.amongLanes(id, left)
		}
		return !w.amongSeats(id, left)
	})
}

// narrow returns what is left of some room for asks that are charged to an account.
func (w *walk) narrow(room resource.Bound, a *state.Account) resource.Bound {
	if a.Parent == 0 {
		room = w.placer.LargestRoom(a.Partition)
	}
	room.Lower(new(w.x.headroom(a)))
	if q := w.x.s.Queue(a.Queue); int(q.RunningApps) >= q.Policy.MaxApps {
		room[resource.Apps] = 0
	}
	return room
}

func (w *walk) amongLanes(seat seatID, room resource.Bound) (stopped bool) {
	wanted := func(sum *summary) bool { return w.worthALook(sum, &room) }
	for id := w.x.firstLane(seat, wanted); id != 0; id = w.x.nextLane(id, wanted) {
		l := w.x.lanes.At(id)
		if step := w.placer.Try(Candidate{id, l.first, l.seat.account(), l.asleep}); step != NextLane {
			return step == Stop
		}
	}
	return false
}
