package naive

import (
	"cmp"
	"slices"

	"github.com/allot/allot/events"
)

// reserveAhead lets a request that a placement is about to pass reserve first. It reports whether one did.
func (a *Allocator) reserveAhead(next *placement) bool {
	own := a.served(next.partition(), false)
	if at := slices.Index(own, next.request); at >= 0 {
		return a.reserveAmong(own[:at], next) || a.reserveAmong(a.idleBehind(next.request, own[at:]), next)
	}
	borrowers := a.served(next.partition(), true)
	return a.reserveAmong(own, next) || a.reserveAmong(borrowers[:slices.Index(borrowers, next.request)], next)
}

// idleBehind returns those of some requests that began to wait before another arrived, and whose branch is idle.
func (a *Allocator) idleBehind(passing *request, behind []*request) []*request {
	return filter(behind, func(r *request) bool {
		if r.Queue == passing.Queue || r.waitingSince >= passing.arrived {
			return false
		}
		return a.isIdle(first(reversed(a.apart(r, passing))), r.Partition)
	})
}

func (a *Allocator) isIdle(q *queue, partition string) bool {
	guarantee := a.guarantee(q, partition)
	return q.hasAccess(partition) && a.share(guarantee, a.total(partition)).num > 0 && a.share(a.load(q, partition), guarantee).num == 0
}

// tie is a placement in a queue that ran nothing.
type tie struct {
	*queue
	winner *placement
}

// noteTies keeps the last tie among the children of each parent.
func (a *Allocator) noteTies(next *placement) {
	for _, q := range a.queue(next.Queue).lineage() {
		if next.partition() == next.Partition && q.parent != nil && len(a.charged(q, next.Partition)) == 0 {
			others := filter(a.ties, func(t tie) bool { return t.parent.path != q.parent.path || t.winner.Partition != next.Partition })
			a.ties = append(others, tie{q, next})
		}
	}
}

// reserveAfterTies lets one request reserve for each winner that has more work waiting, from the idle siblings that now rank ahead of it.
func (a *Allocator) reserveAfterTies() {
	for _, t := range a.ties {
		line := filter(a.served(t.winner.Partition, false), t.parent.holds)
		ahead := line[:max(0, slices.IndexFunc(line, t.holds))]
		a.reserveAmong(filter(ahead, func(r *request) bool { return a.isIdle(first(reversed(a.apart(r, t.winner.request))), r.Partition) }), t.winner)
	}
	a.ties = nil
}

func (a *Allocator) reserveAmong(passed []*request, next *placement) bool {
	passed = filter(passed, func(r *request) bool { return r.waitingSince.Add(*a.config.ReserveAfter) <= a.now })
	return slices.ContainsFunc(leavesOf(passed), func(leaf string) bool { return a.reserveIn(filter(passed, a.queue(leaf).holds), next) })
}

// reserveIn makes a reservation for the first of a leaf's requests that lacks only room or headroom.
func (a *Allocator) reserveIn(line []*request, next *placement) bool {
	partition := next.partition()
	for _, r := range line {
		if a.claimedMembers(r, partition) >= r.wanted() || !a.everFitsOn(r, partition) || len(a.otherLimits(r, partition)) > 0 {
			continue
		}
		if maxes := a.maxesBesideClaims(r, partition, nil); len(maxes) > 0 {
			isUsed := func(m headroom) bool { return m.holds(next.request) }
			return partition == r.Partition && slices.ContainsFunc(maxes, isUsed) && a.reserveHeadroom(r)
		}
		if found := a.soonestPlaces(r, partition, nil, never); found.nodes != nil {
			a.reserve(r, found, claim{kind: reservation})
			return true
		}
	}
	return false
}

// maxesBesideClaims returns those that could not take a request beside its own claims and those that bind it, but for one that it replaces.
func (a *Allocator) maxesBesideClaims(r *request, partition string, replaced *claim) []headroom {
	counts := func(c *claim) bool { return c != replaced && (c.owner == r || a.binds(c, r, replaced)) }
	return filter(a.contestedMaxes(r, partition, r.unit()), func(m headroom) bool { return keptBy(filter(m.claims, counts))[m.name] > m.spare() })
}

// reserveHeadroom gives a request its leaf's one reservation of headroom, unless one that ranks ahead has that.
func (a *Allocator) reserveHeadroom(r *request) bool {
	present := a.claimsThat(func(c *claim) bool { return sameLine(c.owner, r) && len(c.nodes) == 0 })
	if len(a.claimsOf(r)) > 0 || len(present) > 0 && !a.isAhead(r, present[0].owner) || a.isShutOut(r, r.Partition) {
		return false
	}
	start := a.forecast().headroomAt(r, r.Partition, a.expectedRun(r), func(c *claim) bool { return c != first(present) })
	if start < never {
		a.reserve(r, places{start: start, displaced: present}, claim{kind: reservation})
	}
	return start < never
}

// isShutOut reports whether a request's leaf has reserved every node of a partition, and no request behind it has a claim.
func (a *Allocator) isShutOut(r *request, partition string) bool {
	return len(a.ownersBehind(r)) == 0 &&
		!slices.ContainsFunc(a.nodesOf(partition), func(n *node) bool { return a.leafsReservationOn(n, r) == nil })
}

func (a *Allocator) ownersBehind(r *request) []*request {
	return filter(a.line(r.Queue, r.Partition), func(other *request) bool { return a.isAhead(r, other) && len(a.claimsOf(other)) > 0 })
}

func (a *Allocator) leafsReservationOn(n *node, r *request) *claim {
	return first(filter(a.claimsOn(n), func(c *claim) bool { return !c.isClearing() && sameLine(c.owner, r) }))
}

// places is what a reservation would take, and from which reservations of its own leaf.
type places struct {
	nodes     []*node
	start     events.Time
	displaced []*claim
}

func (a *Allocator) reserve(r *request, found places, like claim) {
	a.unreserve(found.displaced...)
	a.stake(r, found.nodes, like, found.start)
}

// soonestPlaces returns what a request would reserve in place of a reservation that moves, if any. It has no nodes unless it starts by a cutoff.
func (a *Allocator) soonestPlaces(r *request, partition string, moving *claim, cutoff events.Time) (found places) {
	var offers []offer
	switch {
	case r.unit() > 1:
		offers = a.earliestArrangement(r, a.openingsForGang(r, partition, moving))
	case moving != nil || !r.needsArranging() || a.claimedMembers(r, partition) == 0:
		offers = a.openingsForOne(r, partition, moving, cutoff)
		offers = offers[:min(1, len(offers))]
	}
	for _, o := range offers {
		if o.at > cutoff {
			return places{}
		}
		found.nodes, found.start = append(found.nodes, o.node), max(found.start, o.at)
		found.displaced = append(found.displaced, a.leafsReservationOn(o.node, r))
	}
	found.displaced = without(without(unique(found.displaced), nil), moving)
	return found
}

// opening returns when a node should have room for some allocations for a run, if their leaf's reservation there had gone.
func (a *Allocator) opening(r *request, n *node, allocations int, run events.Time) events.Time {
	displaced := a.leafsReservationOn(n, r)
	return a.forecast().roomAt(r, slices.Repeat([]*node{n}, allocations), run, func(c *claim) bool { return c != displaced })
}

// breakTie orders nodes that are equally good to reserve or to clear.
func breakTie(x, y *node) int {
	return cmp.Or(one(x.hasGPUs())-one(y.hasGPUs()), cmp.Compare(x.Node, y.Node))
}

func (n *node) hasGPUs() bool { return len(n.freeOnDevices()) > 0 }

func earliestFirst(offers []offer) []offer {
	return sorted(filter(offers, func(o offer) bool { return o.at < never }), func(x, y offer) int { return cmp.Compare(x.at, y.at) })
}

// openingsForOne compares the 32 nodes that first have room, and then 8 that requests behind this one have reserved.
func (a *Allocator) openingsForOne(r *request, partition string, moving *claim, cutoff events.Time) []offer {
	timed := func(nodes []*node, run events.Time) (offers []offer) {
		for _, n := range nodes {
			offers = append(offers, offer{n, 1, a.opening(r, n, 1, run)})
		}
		return earliestFirst(offers)
	}
	willing := sorted(a.lackOnlyRoom(r, partition), breakTie)
	open := filter(willing, func(n *node) bool { return a.leafsReservationOn(n, r) == nil })
	openings := timed(open, 1)
	if nearest, byLuck := a.nearestFit(r, open, openings, moving, cutoff); byLuck {
		return nearest
	}
	soonest := nodesIn(openings[:min(manyNodes, len(openings))])
	open = filter(open, func(n *node) bool { return slices.Contains(soonest, n) })
	var taken []*node
	for _, owner := range reversed(a.ownersBehind(r)) {
		for _, c := range reversed(slices.DeleteFunc(a.ownClaims(owner, partition), (*claim).isClearing)) {
			taken = append(taken, filter(unique(c.nodes), func(n *node) bool { return slices.Contains(willing, n) })...)
		}
	}
	return timed(slices.Concat(open, taken[:min(8, len(taken))]), a.window(r, a.expectedRun(r)))
}

// openingsForGang returns when each node that a gang could reserve has room for more members.
func (a *Allocator) openingsForGang(r *request, partition string, moving *claim) (offers []offer) {
	for _, n := range sorted(a.lackOnlyRoom(r, partition), breakTie) {
		if c := a.leafsReservationOn(n, r); c != nil && c != moving && !a.isAhead(r, c.owner) {
			continue
		}
		for i := range min(r.unit(), a.seats(r, n.emptied())) {
			if at, last := a.opening(r, n, i+1, a.window(r, a.expectedRun(r))), len(offers)-1; i > 0 && offers[last].at == at {
				offers[last].seats++
			} else {
				offers = append(offers, offer{n, 1, at})
			}
		}
	}
	return earliestFirst(offers)
}
