package naive

import (
	"cmp"
	"math"
	"slices"

	"github.com/allot/allot/events"
)

// placement is a request, and the node of each of its allocations that start together.
type placement struct {
	*request
	nodes  []*node
	passes bool // it takes room from reservations that owe it
}

func (p *placement) partition() string { return p.nodes[0].Partition }

// place grants allocations and makes reservations, until nothing more changes.
func (a *Allocator) place() {
	a.endBlocks()
	for again := true; again; again = a.lapseClearings() {
		for next := a.nextPlacement(); next != nil; next = a.nextPlacement() {
			a.serve(next)
		}
		a.reserveAfterTies()
	}
}

func (a *Allocator) serve(next *placement) {
	if !a.reserveAhead(next) {
		next = a.yieldToOwed(a.yieldToTurn(a.yieldToPriority(next)))
		a.noteTies(next)
		a.grant(next)
	}
}

// nextPlacement returns that of the first request in order that can be placed, or nil.
func (a *Allocator) nextPlacement() *placement {
	for _, borrowing := range []bool{false, true} {
		for _, partition := range a.partitions() {
			for _, r := range a.served(partition, borrowing) {
				if p := a.offer(r, partition, a.allChecks(r)); p != nil {
					return p
				}
			}
		}
	}
	return nil
}

// offer returns where a request would go on a partition, or nil.
func (a *Allocator) offer(r *request, partition string, checks []check) *placement {
	nodes := a.seat(r, partition, checks)
	if len(nodes) < r.unit() || len(a.limits(r, partition)) > 0 {
		return nil
	}
	return &placement{request: r, nodes: nodes}
}

// seatMembers returns the node of each allocation that starts at once, for as long as they fit.
func (a *Allocator) seatMembers(r *request, among []*node, checks []check) (nodes []*node) {
	defer a.save()()
	for range r.unit() {
		best := a.best(r, among, checks)
		if best == nil {
			break
		}
		a.allocationOn(r, best).enter()
		nodes = append(nodes, best)
	}
	return nodes
}

// best returns the node that a request likes most among those that pass, or nil.
func (a *Allocator) best(r *request, nodes []*node, checks []check) *node {
	fitting := filter(nodes, func(n *node) bool { return passes(n, checks) })
	if len(fitting) == 0 {
		return nil
	}
	return slices.MinFunc(fitting, a.liking(r))
}

// liking orders the nodes that a request fits on, the best first.
func (a *Allocator) liking(r *request) func(x, y *node) int {
	remoteness := a.remoteness(r)
	return func(x, y *node) int {
		return cmp.Or(remoteness(x)-remoteness(y), one(x.hasFreeGPU())-one(y.hasFreeGPU()),
			trueFirst(len(a.claimsOn(x)) == 0, len(a.claimsOn(y)) == 0), a.byPlacement(r, x, y), cmp.Compare(x.Node, y.Node))
	}
}

func (a *Allocator) placementOf(r *request) events.Placement {
	if r.Resources[events.GPU] > 0 {
		return cmp.Or(a.config.Placement, events.PlacementDefrag)
	}
	return cmp.Or(a.config.Placement, events.PlacementSpread)
}

func (a *Allocator) byPlacement(r *request, x, y *node) int {
	inUse := func(n *node) ratio { return a.share(used(n.running), n.Resources) }
	switch a.placementOf(r) {
	case events.PlacementPack:
		return inUse(y).compare(inUse(x))
	case events.PlacementDefrag:
		return slices.Compare(a.stranding(r, x), a.stranding(r, y))
	}
	return inUse(x).compare(inUse(y))
}

// allocationOn returns the allocation that a request would get on a node.
func (a *Allocator) allocationOn(r *request, n *node) *allocation {
	x := &allocation{request: r, node: n, gpus: n.tightest(r.Resources[events.GPU]), started: a.now, run: a.expectedRun(r)}
	if a.placementOf(r) == events.PlacementDefrag && len(a.claimsOn(n)) == 0 {
		x.gpus, _ = a.cheapestDevices(r, n)
	}
	return x
}

func (a *Allocator) grant(p *placement) {
	r := p.request
	run, dueUntil, protectedUntil := a.knownRun(r), a.dueUntil(p), a.protectedUntil(p)
	used := a.usedUpOn(r, p.nodes[0])
	notePutOff := func() {}
	if p.passes {
		notePutOff = a.watchReservations(r, p.nodes)
	}
	a.useClaims(p)
	if behind := a.reservedTurn(r); behind != nil && protectedUntil != 0 {
		a.changeKind(behind, reservation)
	}
	r.firstStart, r.trusted = 0, false
	for rank, n := range p.nodes {
		x := a.allocationOn(r, n)
		x.task = a.startTask(r, n)
		x.id, x.born, x.run, x.dueUntil = r.Request.Allocation(r.granted), a.n+1, run, dueUntil
		r.granted, r.running = r.granted+1, append(r.running, x)
		x.enter()
		fact := &events.Allocated{Grant: x.grant(), GPUs: x.gpus, Payload: r.Payload, Borrowed: n.Partition != r.Partition}
		fact.Index, fact.Attempt = new(x.task.index), len(r.history(x.task))
		fact.ExpectedRun, fact.DueUntil, fact.ProtectedUntil = duration(run), dueUntil, protectedUntil
		fact.PacedTo = a.charge(r, one(r.isBulk())*(r.units(r.granted)/100-r.units(r.granted-1)/100), math.MaxInt64)
		if r.Gang {
			fact.Rank, fact.Leader = &rank, p.nodes[0].Node
		}
		a.emit(fact)
	}
	if protectedUntil != 0 {
		r.protection = protection{a.now, protectedUntil, slices.Clone(r.running[len(r.running)-len(p.nodes):])}
	}
	a.beginTrial(r, p.nodes[0])
	notePutOff()
	a.shrinkClearing(r)
	if c := a.clearingOf(r); used == nil && c != nil && a.hasSpentHeadroom(c) {
		a.unreserve(c)
	}
	a.wrapUp(r)
	if used != nil && used.kind == reservation && len(unique(used.nodes)) == 1 && used.nodes[0] != p.nodes[0] {
		a.handOn(used)
	}
}

// hasSpentHeadroom reports whether some max would be full even without a clearing.
func (a *Allocator) hasSpentHeadroom(c *claim) bool {
	return slices.ContainsFunc(a.contestedMaxes(c.owner, c.partition, c.members()), func(m headroom) bool {
		return a.use(m.queue, c.partition)[m.name]-m.need >= m.limit
	})
}

// useClaims ends the claims that a placement uses up. A clearing for several allocations only shrinks.
func (a *Allocator) useClaims(p *placement) {
	switch c := a.usedUpOn(p.request, p.nodes[0]); {
	case p.wanted() == p.unit():
		a.dropClaims(p.request)
	case c == nil:
	case c.isClearing() && c.members() > 1:
		at := slices.Index(c.nodes, p.nodes[0])
		c.nodes = slices.Delete(c.nodes, at, at+1)
	default:
		a.unreserve(c)
	}
}

// yieldToPriority gives the room to a more urgent request of the same app
// instead, if that one only declines it and would be left with no other.
func (a *Allocator) yieldToPriority(next *placement) *placement {
	partition := next.partition()
	declining := filter(a.waiting(), func(r *request) bool {
		mayTake := r.Partition == partition || a.borrows(r, partition) && a.borrows(next.request, partition)
		return r.app() == next.app() && r.Priority > next.Priority && mayTake && (a.reachByTime(r) < elsewhere || a.waitsToBorrow(r))
	})
	for _, urgent := range sorted(declining, a.leafOrder(a.queue(next.Queue))) {
		if instead := a.offer(urgent, partition, a.hardChecks(urgent)); instead != nil && !a.fitsAfter(urgent, next) {
			return a.yieldToPriority(instead)
		}
	}
	return next
}

func (a *Allocator) fitsAfter(r *request, next *placement) bool {
	defer a.save()()
	for _, n := range next.nodes {
		a.allocationOn(next.request, n).enter()
	}
	return slices.ContainsFunc(a.partitionsFor(r), func(partition string) bool {
		return a.offer(r, partition, a.hardChecks(r)) != nil
	})
}
