// Package claims works out when each claim begins, and what other work may start beside it.
//
// A claim keeps resources for its owner from some time on. Work may start if, for each claim that binds it, it is expected to end
// before the claim begins, or leaves enough room then. A reservation begins when all its places should have room, given the
// expected ends of running work and the senior claims. A clearing binds from now on, and counts only on work that has been told to stop by its deadline.
//
// Everything here is derived from the state and the time. It decides nothing.
package claims

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// minute is how finely the end of a claim that is due follows the clock, in milliseconds.
const minute = 60_000

// Schedule caches the begin of each claim. It is brought up to date when it is read, from the nodes that have changed.
type Schedule struct {
	s     *state.State
	rules *rules.Cluster

	timings flat.Column[state.ClaimID, timing]
	nodes   flat.Column[state.NodeID, nodeView]
	// stale has the nodes whose work or claims have changed, and queue the claims whose begin may have, the most senior last.
	stale []state.NodeID
	queue []state.ClaimID
	// timers has, for each node with claims, when time alone next changes them.
	timers    flat.Forest[state.NodeID, timer, struct{}]
	timerRoot state.NodeID
	asOf      events.Time

	// onChange is told of each node that may now treat waiting work differently.
	onChange func(state.NodeID)
	maxes    maxCache
}

// timing is when a claim with spots begins. A time of 0 is now.
type timing struct {
	begin events.Time
	// ready has when each spot's node first has room, after the senior claims. An entry may be too early, never too late.
	ready []events.Time
	// changed has the spots whose nodes have changed since then. The claim is in the queue while there are any.
	changed []int32
}

type timer struct {
	at   events.Time
	node state.NodeID
}

// nodeView is what is cached of a node that has claims.
type nodeView struct {
	stale, timed bool
	// then has, for each of its claims, the work that is left when that begins. It is empty until it is needed.
	then []state.Usage
	// unclaimed is its room less all that claims keep, once it has been summed.
	unclaimed resource.Vector
	summed    bool
	sole      soleClaim
}

// New returns the schedule of a cluster.
func New(cluster *rules.Cluster, onChange func(state.NodeID)) *Schedule {
	x := &Schedule{s: cluster.State, rules: cluster, onChange: onChange, asOf: cluster.Now}
	x.timers = flat.NewPlainForest[state.NodeID](func(a, b *timer) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.node, b.node)) })
	for id := range x.s.Claims() {
		x.add(id)
	}
	return x
}

// Observe follows a decision.
func (x *Schedule) Observe(c *state.Changes) {
	if c.Claim != 0 {
		x.add(c.Claim)
	}
	if c.Unclaimed != nil {
		x.markAll(*c.Unclaimed)
	}
	if c.Reranked {
		for _, id := range x.s.Request(c.Request).Claims {
			x.markAll(x.s.Claim(id).Spots)
		}
	}
	x.Touch(c.Retimed)
}

func (x *Schedule) add(id state.ClaimID) {
	*x.timings.At(id) = timing{begin: -1, ready: make([]events.Time, len(x.s.Claim(id).Spots))}
	x.markAll(x.s.Claim(id).Spots)
}

// Touch notes that a node's work or description has changed.
func (x *Schedule) Touch(id state.NodeID) {
	if id != 0 && x.s.ClaimCount() > 0 && len(x.s.Node(id).Claims) > 0 {
		x.mark(id)
	}
}

func (x *Schedule) markAll(spots []state.Spot) {
	for _, spot := range spots {
		x.mark(spot.Node)
	}
}

func (x *Schedule) mark(id state.NodeID) {
	if view := x.nodes.At(id); !view.stale {
		view.stale, x.stale = true, append(x.stale, id)
	}
}

// Update brings the schedule up to date. Every answer does so first.
func (x *Schedule) Update() {
	if x.asOf != x.s.Now {
		x.asOf = x.s.Now
		for id := x.timers.First(x.timerRoot, nil); id != 0 && x.timers.Key(id).at <= x.s.Now; id = x.timers.Next(id, nil) {
			x.mark(id)
		}
	}
	if len(x.stale) == 0 {
		return
	}
	for _, id := range x.stale {
		for _, k := range x.s.Node(id).Claims {
			if x.noteSpot(k) {
				x.queue = append(x.queue, k.Claim)
			}
		}
	}
	slices.SortFunc(x.queue, x.juniorFirst)
	for len(x.queue) > 0 {
		id := x.queue[len(x.queue)-1]
		x.queue = x.queue[:len(x.queue)-1]
		x.retime(id)
	}
	for _, id := range x.stale {
		x.reset(id)
	}
	x.stale = x.stale[:0]
}

func (x *Schedule) juniorFirst(a, b state.ClaimID) int { return x.s.Claim(b).Compare(x.s.Claim(a)) }

// noteSpot notes that a claim's node has changed, and reports whether the claim must now be queued.
func (x *Schedule) noteSpot(k state.NodeClaim) bool {
	if x.s.Claim(k.Claim).Kind == state.Clearing {
		return false
	}
	t := x.timings.At(k.Claim)
	t.changed = append(t.changed, k.Spot)
	return len(t.changed) == 1
}

// normal returns 0 for a time that has come.
func (x *Schedule) normal(at events.Time) events.Time {
	if at <= x.s.Now {
		return 0
	}
	return at
}

// retime works out a reservation's begin. If that has changed, so may those of the junior claims on its nodes.
func (x *Schedule) retime(id state.ClaimID) {
	c, t := x.s.Claim(id), x.timings.At(id)
	begin := x.normal(x.beginOf(id))
	t.changed = t.changed[:0]
	if begin == t.begin {
		return
	}
	t.begin = begin
	for _, spot := range c.Spots {
		x.mark(spot.Node)
		n := x.s.Node(spot.Node)
		for _, junior := range n.Claims[indexOn(n, id)+1:] {
			if x.noteSpot(junior) {
				at, _ := slices.BinarySearchFunc(x.queue, junior.Claim, x.juniorFirst)
				x.queue = slices.Insert(x.queue, at, junior.Claim)
			}
		}
	}
}

func indexOn(n *state.Node, id state.ClaimID) int {
	return slices.IndexFunc(n.Claims, func(k state.NodeClaim) bool { return k.Claim == id })
}

// beginOf returns the first time at which all of a reservation's nodes have room for its owner's whole expected run.
func (x *Schedule) beginOf(id state.ClaimID) events.Time {
	c, t := x.s.Claim(id), x.timings.At(id)
	slices.Sort(t.changed)
	t.changed = slices.Compact(t.changed)
	for _, spot := range t.changed {
		t.ready[spot] = x.roomOn(id, c.Spots[spot], x.s.Now)
	}
	begin := max(x.s.Now, slices.Max(t.ready))
	x.s.Effort += int64(len(t.ready)) / 32
	// A gang may have thousands of nodes. Those that have not changed still agree to its begin.
	disagrees := func(spot int32) bool { return x.laterOn(id, c.Spots[spot], begin) > begin }
	if len(c.Spots) == 1 || x.normal(begin) == t.begin && !slices.ContainsFunc(t.changed, disagrees) {
		return begin
	}
	for i, agreed := 0, 0; agreed < len(c.Spots) && begin < state.Never; i, agreed = (i+1)%len(c.Spots), agreed+1 {
		if at := x.laterOn(id, c.Spots[i], begin); at > begin {
			begin, agreed = at, 0
		}
	}
	return begin
}

// roomOn returns when, from some time on, a spot's node has room after the claims that are senior there.
func (x *Schedule) roomOn(id state.ClaimID, spot state.Spot, from events.Time) events.Time {
	n := x.s.Node(spot.Node)
	return x.soonest(x.needOf(x.s.Claim(id), spot.Members), n, n.Claims[:indexOn(n, id)], from, state.Never)
}

// laterOn is roomOn for a time by which the node has had room once. Only a senior claim can take that away again.
func (x *Schedule) laterOn(id state.ClaimID, spot state.Spot, from events.Time) events.Time {
	if x.s.Node(spot.Node).Claims[0].Claim == id {
		return from
	}
	return x.roomOn(id, spot, from)
}

// reset drops what is cached of a changed node, and sets its timer.
func (x *Schedule) reset(id state.NodeID) {
	view, n := x.nodes.At(id), x.s.Node(id)
	if view.timed {
		x.timers.Remove(&x.timerRoot, id)
	}
	*view = nodeView{timed: len(n.Claims) > 0, then: view.then[:0]}
	if view.timed {
		x.timers.Insert(&x.timerRoot, id, timer{x.nextChangeOn(n), id}, struct{}{})
	}
	x.onChange(id)
}

// nextChangeOn returns when time alone next changes a begin on a node, or the work that is left then.
func (x *Schedule) nextChangeOn(n *state.Node) events.Time {
	ahead, next := x.s.NextEnding(n)
	for i, k := range n.Claims {
		c := x.s.Claim(k.Claim)
		if begin := x.begin(k.Claim); begin > x.s.Now {
			next = min(next, begin)
			continue
		}
		next = min(next, ahead)
		if c.Kind == state.Clearing {
			next = min(next, max(x.s.Now, c.Deadline)+1)
		} else if len(n.Claims) > 1 {
			next = min(next, x.nextMinute())
		}
		// A claim that is due may no longer fit before a senior one.
		for _, senior := range n.Claims[:i] {
			if closes := x.begin(senior.Claim) - x.windowOf(c) + 1; closes > x.s.Now {
				next = min(next, closes)
			}
		}
	}
	return next
}

func (x *Schedule) nextMinute() events.Time { return (x.s.Now/minute + 1) * minute }

// NextChange returns when time alone may next let other work start beside a claim, or 0.
func (x *Schedule) NextChange() events.Time {
	x.Update()
	next := cmp.Or(x.maxes.next, state.Never)
	if x.timerRoot != 0 {
		next = min(next, x.timers.Key(x.timers.First(x.timerRoot, nil)).at)
	}
	if next >= state.Never {
		return 0
	}
	return next
}

// Begin returns when a claim begins: now at the earliest, and possibly [state.Never].
func (x *Schedule) Begin(id state.ClaimID) events.Time {
	x.Update()
	return x.begin(id)
}

func (x *Schedule) begin(id state.ClaimID) events.Time {
	switch c := x.s.Claim(id); {
	case c.Kind == state.Clearing:
		return x.s.Now
	case len(c.Spots) == 0:
		return x.headroomBegin(id)
	}
	return max(x.s.Now, x.timings.At(id).begin)
}

// period returns from when and until when a claim's owner should use its room.
func (x *Schedule) period(id state.ClaimID) (begin, end events.Time) {
	c := x.s.Claim(id)
	switch begin = x.begin(id); {
	case c.Kind == state.Clearing:
		return begin, max(begin, c.Deadline) + runOf(c)
	case begin == x.s.Now:
		return begin, x.nextMinute() + runOf(c)
	}
	return begin, begin + runOf(c)
}

// runOf returns a claim's length. One that was made by rules version 1 records none.
func runOf(c *state.Claim) events.Time { return cmp.Or(state.Millis(c.ExpectedRun), state.UnknownRun) }

func (x *Schedule) shapeOf(c *state.Claim) *state.Shape { return x.s.Shape(x.s.Request(c.Owner).Shape) }
