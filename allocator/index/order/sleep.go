package order

import (
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// mostGrown is how many nodes are worth comparing each sleeping lane with. Past that, it is cheaper to wake the lanes.
const mostGrown = 32

// Grown returns the nodes that have been freed or described since a sleeping lane was last tried. It fits on no other node.
func (x *Index) Grown(id LaneID) []state.NodeID {
	first, _ := slices.BinarySearch(x.grownAt, x.lanes.At(id).compared+1)
	return x.grown[first:]
}

func (x *Index) forgetGrown() { x.grown, x.grownAt = x.grown[:0], x.grownAt[:0] }

// SetAsleep puts to sleep a lane that fits on no node of its partition, or wakes one. It may be called during a search.
func (x *Index) SetAsleep(id LaneID, asleep bool) {
	x.setAsleep(id, asleep)
	x.resummarize(id)
	x.refresh()
}

// setAsleep updates the list of sleeping lanes. The caller must update the summaries.
func (x *Index) setAsleep(id LaneID, asleep bool) {
	l := x.lanes.At(id)
	switch light := int(count(l.wakes&rules.AnyNodeDescribed != 0)); {
	case asleep && !l.asleep:
		x.sleeperLinks.Append(&x.sleepers, id)
		x.lightSleepers += light
	case !asleep && l.asleep:
		x.sleeperLinks.Remove(&x.sleepers, id)
		x.lightSleepers -= light
	}
	l.asleep = asleep
	if !asleep && l.stoppedFor != 0 {
		stopped := x.stoppedByClaims[l.user]
		x.stoppedLinks.Remove(&stopped, id)
		l.stoppedFor, l.standing, x.stoppedByClaims[l.user] = 0, 0, stopped
		if stopped.Len == 0 {
			delete(x.stoppedByClaims, l.user)
		}
	}
}

func (x *Index) noteGrowth(node state.NodeID, described bool) {
	if x.sleepers.Len == 0 {
		return
	}
	x.wakeClearingsOn(x.s.Node(node))
	// A description can lift a check on other nodes: see AppFreed and AnyNodeDescribed in [rules.Wakes].
	if described && (x.s.Node(node).Allocations.Len > 0 || x.lightSleepers > 0) {
		for id := range x.sleeperLinks.All(x.sleepers) {
			x.setAsleep(id, false)
			x.resummarize(id)
		}
		x.forgetGrown()
		return
	}
	if i := slices.Index(x.grown, node); i >= 0 {
		x.grown, x.grownAt = slices.Delete(x.grown, i, i+1), slices.Delete(x.grownAt, i, i+1)
	}
	x.growths++
	x.grown, x.grownAt = append(x.grown, node), append(x.grownAt, x.growths)
	if len(x.grown) > mostGrown {
		x.wakeForGrown()
	}
}

// wakeForGrown wakes every lane that the grown nodes might have room for, and forgets those.
func (x *Index) wakeForGrown() {
	var room resource.Bound
	for _, id := range x.grown {
		room.Raise(new(x.s.Node(id).Room.Bound()))
	}
	mightFit := func(sum *summary) bool { return sum.asleep.Within(&room) }
	x.refresh()
	x.eachLeaf(0, mightFit, func(leaf state.AccountID, borrowing bool) bool {
		for id := x.firstLane(entryOf(leaf, borrowing), mightFit); id != 0; id = x.nextLane(id, mightFit) {
			x.setAsleep(id, false)
			x.resummarize(id)
		}
		return true
	})
	x.forgetGrown()
}

// StoppedByClaim notes that a sleeping lane has failed on some node for a claim alone, or may have for a window or a booking. It may be called during a search.
func (x *Index) StoppedByClaim(id LaneID, standing state.Standing) {
	l := x.lanes.At(id)
	first := x.s.Request(l.first)
	run, _ := x.s.ExpectedRun(first)
	if l.stoppedFor == 0 {
		l.user = x.s.App(first.App).User
		stopped := x.stoppedByClaims[l.user]
		x.stoppedLinks.Append(&stopped, id)
		x.stoppedByClaims[l.user] = stopped
	}
	if x.s.Leaf(first).Policy.Ordering == events.OrderingFair {
		standing = min(standing, state.AboveReservations) // its rank keeps changing
	}
	if run != l.stoppedFor || standing != l.standing {
		l.stoppedFor, l.standing = run, standing
		x.resummarize(id)
		x.refresh()
	}
}

// unbindAhead follows a new claim, or a new rank of its owner. The claim does not bind the lanes ahead of the owner.
func (x *Index) unbindAhead(owner *state.Request) {
	standing, rank := x.laneTrees.Own(x.LaneOf(owner.Handle)).reserver, rules.RankOf(x.s, owner)
	bound := func(sum *summary) bool { return sum.junior > standing }
	for _, account := range x.s.AccountsOf(owner) {
		entry := entryOf(account, account != owner.Account)
		for id := x.firstLane(entry, bound); id != 0 && new(x.rankOfLane(id)).Compare(&rank) < 0; id = x.firstLane(entry, bound) {
			x.lanes.At(id).standing = standing
			x.resummarize(id)
		}
	}
}

// NoteClaimsOn notes that the claims on a node have changed. It must not be called during a search.
func (x *Index) NoteClaimsOn(node state.NodeID) {
	if len(x.stoppedByClaims) == 0 {
		return
	}
	if n := x.s.Node(node); x.entryTrees.Summary(x.roots).asleep.Within(new(n.Room.Bound())) {
		x.noteGrowth(node, false)
		x.refresh()
	}
}

// wakeClearingsOn wakes the requests that have a clearing on a node, and now have room there.
func (x *Index) wakeClearingsOn(n *state.Node) {
	for _, k := range n.Claims {
		c := x.s.Claim(k.Claim)
		if c.Kind != state.Clearing {
			return
		}
		if id := x.LaneOf(c.Owner); x.lanes.At(id).standing > c.Standing() && x.s.Shape(x.lanes.At(id).shape).Bound.Within(new(n.Room.Bound())) {
			x.setAsleep(id, false)
			x.resummarize(id)
		}
	}
}

// wakeShorter wakes the lanes of some users that a claim has stopped, if they are now expected to run for less.
func (x *Index) wakeShorter(users *[4]string) {
	for _, user := range users {
		if user == "" || len(x.stoppedByClaims) == 0 {
			continue
		}
		for id := range x.stoppedLinks.All(x.stoppedByClaims[user]) {
			x.s.Effort++
			if run, _ := x.s.ExpectedRun(x.s.Request(x.lanes.At(id).first)); run < x.lanes.At(id).stoppedFor {
				x.setAsleep(id, false)
				x.resummarize(id)
			}
		}
	}
}
