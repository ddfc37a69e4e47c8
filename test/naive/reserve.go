package naive

import (
	"cmp"
	"slices"

	"github.com/allot/allot/events"
)

type reservation struct {
	nodes         []*node // one for each allocation, those on one node together; none if it keeps only headroom
	seniority     uint64
	born          uint64
	since         events.Time
	stalled, held bool
	deadline      events.Time
}

// use gives up one allocation's room on a node, if there is any.
func (v *reservation) use(n *node) {
	if i := slices.Index(v.nodes, n); i >= 0 {
		v.nodes = slices.Delete(v.nodes, i, i+1)
	}
}

func (r *request) isHeld() bool { return r.reservation != nil && r.reservation.held }

// reservedMembers counts the allocations that a reserver keeps room for.
func (r *request) reservedMembers() int { return cmp.Or(len(r.reservation.nodes), r.unit()) }

// reservers returns the requests that have reservations, the most senior first.
func (a *Allocator) reservers() []*request {
	return sorted(filter(a.requests, func(r *request) bool { return r.reservation != nil }), func(x, y *request) int {
		return cmp.Compare(x.reservation.seniority, y.reservation.seniority)
	})
}

func (a *Allocator) findReserver(wanted func(*request) bool) *request {
	for _, r := range a.requests {
		if r.reservation != nil && wanted(r) {
			return r
		}
	}
	return nil
}

func (a *Allocator) reserverOf(n *node) *request {
	return a.findReserver(func(r *request) bool { return slices.Contains(r.reservation.nodes, n) })
}

func sameLine(x, y *request) bool { return x.Queue == y.Queue && x.Partition == y.Partition }

// leafReserver returns who has the one reservation of a request's leaf on its partition, or nil.
func (a *Allocator) leafReserver(r *request) *request {
	return a.findReserver(func(other *request) bool { return sameLine(other, r) && !other.isHeld() })
}

// reservedIn sums what some of the reservers in or under a queue keep on a partition.
func (a *Allocator) reservedIn(q *queue, partition string, counts func(*request) bool) events.Resources {
	sum := events.Resources{}
	for _, r := range a.reservers() {
		if r.Partition == partition && q.holds(r) && counts(r) {
			sum = plus(sum, r.Resources, r.reservedMembers())
		}
	}
	return sum
}

// claimed is what runs and all that is reserved.
func (a *Allocator) claimed(q *queue, partition string) events.Resources {
	return plus(used(a.charged(q, partition)), a.reservedIn(q, partition, func(*request) bool { return true }), 1)
}

// reserveAhead lets a request that a placement is about to pass reserve first. It reports whether one did.
func (a *Allocator) reserveAhead(next *placement) bool {
	passed := a.served(next.partition(), false)
	if i := slices.Index(passed, next.request); i >= 0 {
		passed = passed[:i]
	}
	passed = filter(passed, func(r *request) bool { return r.waitingSince.Add(*a.config.ReserveAfter) <= a.now })
	return slices.ContainsFunc(leavesOf(passed), func(leaf string) bool {
		return a.reserveIn(filter(passed, a.queue(leaf).holds), next.request)
	})
}

// reserveIn gives a leaf's reservation to the first of its requests that lacks only room or headroom.
func (a *Allocator) reserveIn(line []*request, passing *request) bool {
	for _, r := range line {
		reserver := a.leafReserver(r)
		if reserver != nil && a.isAhead(reserver, r) || reserver == r && len(r.reservation.nodes) > 0 {
			return false
		}
		if r.isHeld() || len(a.otherLimits(r, r.Partition)) > 0 || !a.everFitsOn(r, r.Partition) {
			continue
		}
		if maxes := a.maxes(r, r.Partition, r.unit()); len(maxes) > 0 {
			if reserver == r || !a.countsAgainst(passing, maxes...) {
				return false
			}
			a.reserve(r, nil)
			return true
		}
		if nodes := a.soonest(r, func(*allocation) bool { return true }); nodes != nil {
			a.reserve(r, nodes)
			return true
		}
	}
	return false
}

// soonest returns the nodes that a request would reserve, if only some of the work on them may be waited for, or nil.
func (a *Allocator) soonest(r *request, passes func(*allocation) bool) []*node {
	type seat struct {
		node      *node
		at        events.Time
		shortfall amount
	}
	var seats []seat
	for _, n := range a.lackOnlyRoom(r) {
		if reserver := a.reserverOf(n); reserver == nil || reserver == a.leafReserver(r) {
			for i := range min(r.unit(), a.seats(r, n.lacking(passes))) {
				seats = append(seats, seat{n, a.roomAt(r, n, i+1), a.shortfall(r, n, i+1)})
			}
		}
	}
	var nodes []*node
	for _, s := range sorted(seats, func(x, y seat) int { return cmp.Or(cmp.Compare(x.at, y.at), cmp.Compare(x.shortfall, y.shortfall)) }) {
		nodes = append(nodes, s.node)
	}
	if nodes = r.spreadOver(nodes, nodesUnder(a.ofApp(r))); len(nodes) < r.unit() {
		return nil
	}
	return nodes
}

// reserve gives a request its leaf's reservation. One that had it keeps its seniority.
func (a *Allocator) reserve(r *request, nodes []*node) {
	before := r.reservation
	a.unreserve(a.leafReserver(r))
	v := &reservation{nodes: nodes, seniority: a.n + 1}
	if before != nil {
		v.seniority = before.seniority
	}
	a.begin(r, v)
}

func (a *Allocator) begin(r *request, v *reservation) {
	chosen := v.nodes
	v.nodes = sorted(chosen, func(x, y *node) int { return slices.Index(chosen, x) - slices.Index(chosen, y) })
	r.reservation, v.born, v.since = v, a.n, a.now
	a.emit(&events.Reserved{Reservation: r.describeReservation(), Seniority: v.seniority, Deadline: v.deadline})
}

func (r *request) describeReservation() events.Reservation {
	described := events.Reservation{Request: r.Request, Nodes: []string{}, Members: []int{}, Held: r.isHeld()}
	for _, n := range slices.Compact(slices.Clone(r.reservation.nodes)) {
		described.Nodes, described.Members = append(described.Nodes, n.Node), append(described.Members, count(r.reservation.nodes, n))
	}
	return described
}

// unreserve ends a request's reservation, if there is such a request and it has one.
func (a *Allocator) unreserve(r *request) {
	if r != nil && r.reservation != nil {
		a.emit(&events.Unreserved{Reservation: r.describeReservation()})
		r.reservation = nil
	}
}

func (a *Allocator) tendReservations() {
	for _, r := range a.reservers() {
		if !a.stillServes(r) {
			a.unreserve(r)
		} else if !r.isHeld() && len(r.reservation.nodes) > 0 && a.stalls(r) != r.reservation.stalled {
			a.tendStall(r)
		}
	}
}

func (a *Allocator) stillServes(r *request) bool {
	nodes, willing := r.reservation.nodes, a.lackOnlyRoom(r)
	unfit := func(n *node) bool { return !slices.Contains(willing, n) || a.seats(r, n.emptied()) < count(nodes, n) }
	idlesNodes := !r.isHeld() && len(nodes) > 0 && len(a.maxes(r, r.Partition, r.unit())) > 0
	return a.everFitsOn(r, r.Partition) && !slices.ContainsFunc(nodes, unfit) && !idlesNodes && len(a.otherLimits(r, r.Partition)) == 0
}

// stalls reports whether a reservation has lasted five minutes, and as long as the wait before it, with no start in sight.
func (a *Allocator) stalls(r *request) bool {
	lasted := a.now - r.reservation.since
	return lasted >= 300_000 && lasted >= r.reservation.since-r.waitingSince && a.expectedStart(r) == never
}

// tendStall moves a reservation that stalls, if it can, and otherwise publishes any change in whether it does.
func (a *Allocator) tendStall(r *request) {
	if stalls := a.stalls(r); (!stalls || !a.move(r)) && stalls != r.reservation.stalled {
		r.reservation.stalled = stalls
		a.emit(&events.Stalled{Request: r.Request, Stalled: stalls})
	}
}

func (a *Allocator) tendStalls() {
	for _, r := range a.reservers() {
		if !r.isHeld() {
			a.tendStall(r)
		}
	}
}

// move begins a reservation afresh where only newer work is in its way. It reports whether it could.
func (a *Allocator) move(r *request) bool {
	newer := func(x *allocation) bool { return x.born > r.reservation.born }
	var nodes []*node
	if len(r.reservation.nodes) > 0 {
		if nodes = a.soonest(r, newer); nodes == nil {
			return false
		}
	} else if !a.gainsHeadroom(r, newer) {
		return false
	}
	a.reserve(r, nodes)
	return true
}

func (a *Allocator) lapseHolds() {
	for _, r := range a.reservers() {
		if r.isHeld() && r.reservation.deadline <= a.now {
			a.unreserve(r)
		}
	}
}
