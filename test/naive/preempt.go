package naive

import (
	"slices"

	"github.com/allot/allot/events"
)

// preempt clears room for the first requests of each leaf, in the order that they are served.
func (a *Allocator) preempt() {
	if !a.config.Preemption.Enabled {
		return
	}
	var front []*request
	for _, partition := range a.partitions() {
		for _, leaf := range leavesOf(a.served(partition, false)) {
			front = append(front, a.front(leaf, partition)...)
		}
	}
	for _, r := range front {
		if r.waitingSince.Add(*a.config.Preemption.After) > a.now {
			continue
		}
		if p := a.planFor(r); p != nil {
			p.carryOut()
		}
	}
}

// Victims counts the allocations that preemption would stop for a request, or returns false if it cannot help.
func (a *Allocator) Victims(id events.RequestID) (int, bool) {
	if r, live := a.find(id); live && r.waits() && a.config.Preemption.Enabled {
		if p := a.planFor(r); p != nil {
			return len(p.stopped()), true
		}
	}
	return 0, false
}

// plan is a way to make room. While it is being made, the cluster is as if it had been carried out.
type plan struct {
	a       *Allocator
	r       *request
	victims []victim // all that there could be, in order

	nodes    []*node
	taken    []victim
	unseated int      // the members that must yet be seated for the rest to be of use
	bound    []*queue // those of the request's that must stay within their guarantees
}

// planFor returns nil if preemption cannot help.
func (a *Allocator) planFor(r *request) *plan {
	if r.isHeld() || !a.everFitsOn(r, r.Partition) || len(a.otherLimits(r, r.Partition)) > 0 {
		return nil
	}
	p := &plan{a: a, r: r}
	if p.draft(); len(p.stopped()) == 0 {
		p.keepWhatStartsAtOnce()
	}
	if len(p.nodes) < r.unit() {
		return nil
	}
	return p
}

func (p *plan) draft() {
	a, r := p.a, p.r
	defer a.save()()
	r.reservation = nil
	for _, x := range filter(a.allRunning(), (*allocation).isStopping) {
		x.leave()
	}
	for p.seatUnit() && len(p.nodes) < r.pending() && len(a.otherLimits(r, r.Partition)) == 0 {
	}
	p.unseated = 0
	p.spare(0)
}

// seatUnit makes room for one allocation, or for a whole gang.
func (p *plan) seatUnit() bool {
	p.rankVictims()
	for p.unseated = p.r.unit(); p.unseated > 0; {
		if !p.seatOne() {
			return false
		}
	}
	return true
}

// save returns a function that takes the plan and the cluster back to where they are now.
func (p *plan) save() (restore func()) {
	before, restoreCluster := *p, p.a.save()
	return func() {
		restoreCluster()
		*p = before
	}
}

// seatOne prefers a node that has room, and then the one whose most valued victim is the least so.
func (p *plan) seatOne() bool {
	unreserved := filter(p.a.nodesOf(p.r.Partition), func(n *node) bool { return p.a.reserverOf(n) == nil })
	if n := p.a.best(p.r, unreserved, p.a.allChecks(p.r)); n != nil {
		restore := p.save()
		if p.seatOn(n) == seated {
			return true
		}
		restore()
	}
	n := p.cheapestNode()
	return n != nil && p.seatOn(n) == seated
}

// cheapestNode tries the nodes of the victims in order, until 32 would do or none can be cheaper.
func (p *plan) cheapestNode() (best *node) {
	var tried []*node
	least, compared := len(p.victims), 0
	for rank, v := range p.victims {
		if rank >= least || compared >= 32 {
			break
		}
		if !p.mayTake(v) {
			continue
		}
		for _, n := range v.nodes() {
			if slices.Contains(tried, n) {
				continue
			}
			tried = append(tried, n)
			cost, result := p.costOf(n, rank)
			if result == overMax {
				return best
			}
			if compared += one(result == seated); result == seated && cost < least {
				best, least = n, cost
			}
		}
	}
	return best
}

// costOf returns the rank of the most valued victim that a node would cost, or otherwise if it costs none.
func (p *plan) costOf(n *node, otherwise int) (int, attempt) {
	defer p.save()()
	from := len(p.taken)
	result := p.seatOn(n)
	for rank, v := range slices.Backward(p.victims) {
		if slices.Contains(p.taken[from:], v) {
			return rank, result
		}
	}
	return otherwise, result
}

// attempt is how it went on one node.
type attempt int

const (
	seated attempt = iota
	noRoom
	overMax
)

// seatOn makes room on a node and under the maxes, and seats a member there.
func (p *plan) seatOn(n *node) attempt {
	from, reserver := len(p.taken), p.a.reserverOf(n)
	if !slices.Contains(p.a.lackOnlyRoom(p.r), n) || reserver != nil && !p.take(victim{owner: reserver, reservation: reserver.reservation}) {
		return noRoom
	}
	if !p.clear(n, false) && !p.clear(n, true) {
		return noRoom
	}
	p.a.allocationOn(p.r, n).enter()
	p.nodes, p.unseated = append(slices.Clip(p.nodes), n), p.unseated-1
	for _, v := range p.victims {
		if overdrafts := p.overdrafts(); len(overdrafts) == 0 {
			break
		} else if p.a.countsAgainst(v.owner, overdrafts...) {
			p.take(v)
		}
	}
	if len(p.overdrafts()) > 0 {
		return overMax
	}
	if p.spare(from); !p.staysWithin(p.bound) {
		return noRoom
	}
	return seated
}

func (p *plan) overdrafts() []events.Limit { return p.a.maxes(p.r, p.r.Partition, 0) }

// clear takes victims on a node until there is room, or else none. It goes
// round again after taking any, since that can give a right to others.
func (p *plan) clear(n *node, thrifty bool) bool {
	restore, room := p.save(), p.a.roomChecks(p.r)
	for before := -1; before != len(p.taken); {
		before = len(p.taken)
		for _, v := range filter(p.victims, func(v victim) bool { return v.allocation != nil && v.allocation.node == n && p.mayTake(v) }) {
			p.takeFor(n, v, thrifty)
		}
	}
	if !passes(n, room) {
		restore()
	}
	return passes(n, room)
}

// takeFor takes a victim that has what a node lacks. If it is thrifty, it takes the last that a queue can give only to finish the job.
func (p *plan) takeFor(n *node, v victim, thrifty bool) {
	giveBack, room := p.save(), p.a.roomChecks(p.r)
	helps := slices.ContainsFunc(room, func(c check) bool { return c.fails(n) && v.owner.Resources[c.key] > 0 })
	if helps && p.take(v) && thrifty && !passes(n, room) {
		if _, more := p.rightTo(v); !more {
			giveBack()
		}
	}
}

func (p *plan) take(v victim) bool {
	if !p.mayTake(v) {
		return false
	}
	if bound, _ := p.rightTo(v); len(bound) > len(p.bound) {
		p.bound = bound
	}
	v.remove()
	p.taken = append(slices.Clip(p.taken), v)
	return true
}

// spare gives back, the last taken first, each victim from an index on that the plan can do without.
func (p *plan) spare(from int) {
	for _, v := range slices.Backward(p.taken[from:]) {
		v.putBack()
		inTheWay := slices.ContainsFunc(v.nodes(), func(n *node) bool {
			return slices.Contains(p.nodes, n) && (v.allocation == nil || p.overdraws(n))
		})
		if inTheWay || len(p.overdrafts()) > 0 || !p.staysWithin(p.bound) {
			v.remove()
		} else {
			p.taken = without(p.taken, v)
		}
	}
}

func (p *plan) overdraws(n *node) bool {
	short := func(name string) bool { return p.a.blocks(name) && usedOf(n.running, name) > n.Resources[name] }
	return slices.ContainsFunc(p.r.Resources.Names(), short) || slices.Min(append(n.freeOnDevices(), 0)) < 0
}

// stopped returns the allocations that the plan stops.
func (p *plan) stopped() (all []*allocation) {
	for _, v := range p.taken {
		if v.allocation != nil {
			all = append(all, v.allocation.withGang()...)
		}
	}
	return all
}

// keepWhatStartsAtOnce cuts down a plan that stops nothing, so that no reservation gives way to a request that then waits.
func (p *plan) keepWhatStartsAtOnce() {
	defer p.a.save()()
	p.r.reservation = nil
	for _, v := range p.taken {
		v.remove()
	}
	for i, n := range p.nodes {
		if len(p.taken) == 0 || !passes(n, p.a.allChecks(p.r)) || len(p.a.maxes(p.r, p.r.Partition, 1)) > 0 {
			p.nodes = p.nodes[:i]
			return
		}
		p.a.allocationOn(p.r, n).enter()
	}
}

func (p *plan) carryOut() {
	a := p.a
	a.unreserve(p.r)
	for _, v := range p.taken {
		if v.allocation == nil {
			a.unreserve(v.owner)
		}
	}
	deadline := a.now.Add(*a.config.Preemption.Grace)
	for _, x := range a.allRunning() {
		deadline = max(deadline, x.deadline)
	}
	a.begin(p.r, &reservation{nodes: p.nodes, seniority: a.n + 1, held: true, deadline: deadline})
	for _, x := range p.stopped() {
		a.warn(x, events.StopPreemption, p.r.Request)
	}
}
