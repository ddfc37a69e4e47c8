package order

import (
	"github.com/allot/allot/allocator/claims"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Candidate is the first request of a lane, on one partition.
type Candidate struct {
	Lane    LaneID
	Request state.RequestID
	// Account is the one that the request would be charged to.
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

// Nodes is what a search needs to know of the nodes.
type Nodes interface {
	// LargestRoom is an upper bound on the asks that any node of a partition could take now.
	LargestRoom(state.PartitionID) resource.Bound
	// LendingOn bounds what the claims on a node allow.
	LendingOn(*state.Node) claims.Lending
}

// Placer is what a search offers its candidates to.
type Placer interface {
	Nodes
	// Try tries to place a candidate. If that is asleep and fits on a grown node, Try must wake it.
	Try(Candidate) Step
}

// Search offers candidates in the order that they are served, and skips only ones that cannot be
// placed. It reports whether the placer stopped it.
func (x *Index) Search(placer Placer) bool {
	w := x.newSearch(placer)
	w.placer = placer
	anyAsk := resource.Nothing
	anyAsk[resource.Apps] = 1
	if w.amongQueues(0, anyAsk) {
		return true
	}
	x.forgetGrown()
	return false
}

func (x *Index) newSearch(nodes Nodes) search {
	x.lenders = x.lenders[:0]
	w := search{x: x, nodes: nodes}
	for i, id := range x.grown {
		w.addGrown(id, x.grownAt[i])
	}
	return w
}

func (w *search) addGrown(id state.NodeID, at uint64) {
	if n := w.x.s.Node(id); n.Live {
		w.grownRoom.Raise(new(n.Room.Bound()))
		w.grownTags |= n.OwnTags()
		w.noteLending(n, at)
	}
}

type search struct {
	x         *Index
	nodes     Nodes
	placer    Placer
	grownRoom resource.Bound
	grownTags state.Tags
}

// mightBePlaced reports whether a subtree has a lane that is worth trying. It ignores limits for sleeping lanes: one that fits on
// a grown node must be woken now, even if a limit stops it, because the list of grown nodes is about to be emptied.
func (w *search) mightBePlaced(sum *summary, room *resource.Bound) bool {
	w.x.s.Effort++
	return sum.awake.Within(room) || sum.tags.Meet(w.grownTags) && sum.asleep.Within(&w.grownRoom) && w.claimsMightAllow(sum, 0)
}

// lender is what the claims on a grown node allow.
type lender struct {
	room, spare resource.Bound
	window      events.Duration
	standing    state.Standing
	grownAt     uint64
}

func (w *search) noteLending(n *state.Node, grownAt uint64) {
	if len(w.x.stoppedByClaims) > 0 {
		l := w.nodes.LendingOn(n)
		w.x.lenders = append(w.x.lenders, lender{n.Room.Bound(), l.Spare.Bound(), state.Span(max(0, l.Until-w.x.s.Now)), l.Standing, grownAt})
	}
}

// claimsMightAllow looks at the nodes that have grown after some count of growths.
func (w *search) claimsMightAllow(sum *summary, after uint64) bool {
	for i := len(w.x.lenders) - 1; i >= 0 && w.x.lenders[i].grownAt > after; i-- {
		l := &w.x.lenders[i]
		if sum.asleep.Within(&l.spare) || (sum.shortest <= l.window || sum.senior <= l.standing) && sum.asleep.Within(&l.room) {
			return true
		}
	}
	return len(w.x.lenders) == 0
}

func (w *search) amongQueues(parent entryID, room resource.Bound) (stopped bool) {
	wanted := func(sum *summary) bool { return w.mightBePlaced(sum, &room) }
	return !w.x.eachChild(parent, wanted, func(id entryID) bool {
		left := w.narrow(room, w.x.s.Account(id.account()))
		if w.x.entries.At(id).lanes != 0 {
			return !w.amongLanes(id, left)
		}
		return !w.amongQueues(id, left)
	})
}

// narrow cuts a bound down to what an account's max and its max_running_apps let through.
func (w *search) narrow(room resource.Bound, a *state.Account) resource.Bound {
	if a.Parent == 0 {
		room = w.nodes.LargestRoom(a.Partition)
	}
	room.Lower(new(w.x.headroom(a)))
	if !rules.HasRoomForApp(w.x.s.Queue(a.Queue)) {
		room[resource.Apps] = 0
	}
	return room
}

func (w *search) amongLanes(entry entryID, room resource.Bound) (stopped bool) {
	wanted := func(sum *summary) bool { return w.mightBePlaced(sum, &room) }
	for id := w.x.firstLane(entry, wanted); id != 0; id = w.x.nextLane(id, wanted) {
		l := w.x.lanes.At(id)
		if l.asleep && (l.compared == w.x.growths || !w.claimsMightAllow(w.x.laneTrees.Own(id), l.compared)) {
			continue
		}
		if step := w.placer.Try(Candidate{id, l.first, l.entry.account(), l.asleep}); step != NextLane {
			return step == Stop
		}
		l.compared = w.x.growths
	}
	return false
}
