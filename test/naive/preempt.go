package naive

import (
	"slices"

	"github.com/allot/allot/events"
)

// preempt clears room for the requests that have waited long enough, leaf by leaf in the order that they are served.
func (a *Allocator) preempt() {
	if !a.config.Preemption.Enabled {
		return
	}
	var lines [][2]string
	for _, partition := range a.partitions() {
		for _, leaf := range leavesOf(a.served(partition, false)) {
			lines = append(lines, [2]string{leaf, partition})
		}
	}
	for _, line := range lines {
		for slices.ContainsFunc(a.line(line[0], line[1]), a.preemptFor) {
		}
	}
}

// preemptFor carries out a request's plan, and reports whether it had one.
func (a *Allocator) preemptFor(r *request) bool {
	if r.waitingSince.Add(*a.config.Preemption.After) > a.now {
		return false
	}
	p, found := a.planFor(r)
	if !found || r.MaxWait != nil && r.waitingSince.Add(*r.MaxWait) < p.deadline() {
		return false
	}
	notePutOff := a.watchReservations(r, p.nodes())
	fact := a.stake(r, p.nodes(), claim{kind: clearing}, p.deadline())
	fact.Trusts = slices.ContainsFunc(p.taken, victim.isTrusted)
	r.trusted = r.trusted || fact.Trusts
	for _, x := range p.stopped() {
		a.warn(x, events.StopPreemption, r.Request)
	}
	notePutOff()
	a.dropSurplusClaims(r)
	return true
}

// Victims counts the allocations that preemption would stop for a request, or returns false if it cannot help.
func (a *Allocator) Victims(id events.RequestID) (int, bool) {
	if r, live := a.find(id); live && r.waits() && a.config.Preemption.Enabled {
		if p, found := a.planFor(r); found {
			return len(p.stopped()), true
		}
	}
	return 0, false
}

// plan is a way to make room. Its methods return changed copies, and leave the cluster alone.
type plan struct {
	a      *Allocator
	r      *request
	trusts bool // work that should end within the grace is counted on to do so
	// sparesOwnLeaf is true if priority gives no right.
	sparesOwnLeaf bool

	seated []*allocation
	taken  []victim
	approach
	// last is the victim of the opening that counts as taken after the others.
	last *victim
	// losses has that of each seat's bid. Rank and free are the highest among the bids.
	losses []amount
	rank   int
	free   events.Time
	// overdrawn is true if the whole gang exceeds its right.
	hadNoRight, overdrawn bool
}

// approach is what sets one draft of a plan apart from the others.
type approach struct {
	domain *domain
	// avoided has the first allocation of each victim that led an earlier draft into a dead end.
	avoided []*allocation
	// goes, if set, has a gang seated in an arrangement of the room that some victims would leave.
	goes         func(plan, victim) bool
	stopsNothing bool
	// stepwise is true if a gang's guarantee is judged for the members so far, and for the whole gang only at the end.
	stepwise bool
	// entitled is how many seats another draft has shown a right to.
	entitled int
}

func (p plan) nodes() []*node { return nodesUnder(p.seated) }

func (p plan) untrusted() []victim { return slices.DeleteFunc(slices.Clone(p.taken), victim.isTrusted) }

func (p plan) stopped() []*allocation { return workOf(p.untrusted()) }

// view returns a node as it will be once the plan is carried out, stopping work has gone, and every clearing is in use.
func (p plan) view(n *node) *node {
	gone := workOf(p.taken)
	cleared := withClaims(n.lacking((*allocation).isStopping), n, filter(p.a.claimsOn(n), (*claim).isClearing)...)
	return cleared.lacking(func(x *allocation) bool { return slices.Contains(gone, x) }).
		with(filter(p.seated, func(x *allocation) bool { return x.node == n })...)
}

func (a *Allocator) planFor(r *request) (plan, bool) {
	stops := func(limit events.Limit) bool { return limit.Code != events.LimitStrictOrder || !a.isNextToClear(r) }
	if a.isHeld(r) || !a.everFitsOn(r, r.Partition) || slices.ContainsFunc(a.otherLimits(r, r.Partition), stops) {
		return plan{}, false
	}
	blank := plan{a: a, r: r, trusts: !r.trusted}.blank()
	p, found := bestOf(blank.drafts())
	if found && p.wouldBeUndone() {
		blank.sparesOwnLeaf = true
		p, found = bestOf(blank.drafts())
	}
	return p, found
}

// isNextToClear reports whether all that ranks ahead of a request in its leaf has a clearing.
func (a *Allocator) isNextToClear(r *request) bool {
	return !slices.ContainsFunc(a.line(r.Queue, r.Partition), func(ahead *request) bool {
		return a.isAhead(ahead, r) && a.contends(ahead) && (!a.isHeld(ahead) || ahead.trusted || a.clearingOf(ahead).members() < ahead.wanted())
	})
}

// wouldBeUndone reports whether a plan stops work of the request's own leaf, for room that it would then owe to a request that waits.
func (p plan) wouldBeUndone() bool {
	a, r := p.a, p.r
	if !a.isPreemptible(r) || !slices.ContainsFunc(p.untrusted(), func(v victim) bool { return v.Queue == r.Queue && !v.borrowed }) {
		return false
	}
	return slices.ContainsFunc(a.served(r.Partition, false), func(rival *request) bool {
		if rival.Queue == r.Queue || a.isHeld(rival) || !a.everFitsOn(rival, r.Partition) || len(a.otherLimits(rival, r.Partition)) > 0 {
			return false
		}
		lacking, fits := p.takesFrom(rival)
		return fits && a.owes(r, p.use, want{request: rival, allocations: rival.unit(), lacking: lacking})
	})
}

// takesFrom returns what a rival would lack beside a plan's seats, and whether it could start on their nodes without them.
func (p plan) takesFrom(rival *request) (lacking []string, fits bool) {
	a, unseated, seats := p.a, p, 0
	unseated.seated = nil
	for _, n := range a.lackOnlyRoom(rival, rival.Partition) {
		if here := min(rival.unit(), a.seats(rival, unseated.view(n))); here > 0 && slices.Contains(p.nodes(), n) {
			lacking, seats = append(lacking, a.lacksOn(rival, p.view(n).withMore(rival, here-1)).Names()...), seats+here
		}
	}
	for _, q := range a.queue(rival.Queue).lineage() {
		for name, ask := range rival.Resources {
			spare := a.limitOf(q, rival.Partition, name) - ask*amount(rival.unit())
			if unseated.use(q, rival.Partition)[name] > spare {
				return nil, false
			}
			if p.use(q, rival.Partition)[name] > spare {
				lacking = append(lacking, name)
			}
		}
	}
	return lacking, seats >= rival.unit()
}

// seatEach seats as many allocations as it can. Each needs a right of its own.
func (p plan) seatEach() plan {
	for len(p.seated) < p.r.wanted() && !p.meetsUserLimit() {
		b := p.cheapest()
		if b == nil {
			break
		}
		if !b.isRight() && !p.lastRightExtends() && !p.hasRight() {
			p.hadNoRight = true
			break
		}
		p = b.accepted()
	}
	return p
}

// lastRightExtends reports whether the right to the last victim covers one more seat.
func (p plan) lastRightExtends() bool {
	if len(p.untrusted()) == 0 {
		return false
	}
	v := first(reversed(p.untrusted()))
	v.wanted = p.want(v.wanted.lacking)
	return !p.hasLostRightTo(v)
}

func (p plan) meetsUserLimit() bool {
	defer p.a.save()()
	for _, x := range p.seated {
		x.enter()
	}
	return len(p.a.userLimit(p.r, p.r.Partition)) > 0
}

// seatGang seats as much of a gang as it can. It needs a right for one member.
func (p plan) seatGang() plan {
	next, isRight := p.bids(), len(p.taken) > 0
	for member := range p.r.unit() {
		b := next(p)
		if b == nil || b.loss > 0 && p.stopsNothing {
			return p
		}
		isRight = isRight || b.isRight()
		if member == p.r.unit()-1 && !isRight && !p.hasRight() {
			p.hadNoRight = true
			return p
		}
		p = b.accepted()
	}
	p.taken = slices.Clone(p.taken)
	for i := range p.taken {
		p.taken[i].wanted.allocations = p.r.unit()
	}
	p.overdrawn = slices.ContainsFunc(p.taken, p.exceedsRightUnderMaxes) ||
		slices.ContainsFunc(p.nodes(), func(n *node) bool { return p.exceedsRightOn(n, count(p.nodes(), n)) })
	return p
}

// exceedsRightUnderMaxes judges the right to a victim by what a start lacks under the maxes above it, too.
func (p plan) exceedsRightUnderMaxes(v victim) bool {
	for _, q := range p.a.queue(p.r.Queue).lineage() {
		if q.holds(v.request) {
			v.wanted.lacking = slices.Concat(v.wanted.lacking, p.blank().lacksUnder(q, p.r.unit()).Names())
		}
	}
	return p.hasLostRightTo(v)
}

// exceedsRightOn judges the right to the victims on a node by all that some members lack there.
func (p plan) exceedsRightOn(n *node, members int) bool {
	lacking := p.a.lacksOn(p.r, p.blank().view(n).withMore(p.r, members-1)).Names()
	return len(lacking) > 0 && slices.ContainsFunc(p.taken, func(v victim) bool {
		v.wanted = p.want(lacking)
		v.wanted.allocations = min(v.wanted.allocations, p.r.unit())
		return slices.Contains(nodesUnder(v.work), n) && (p.r.trusted || !p.a.endsWithinGrace(v.work[0])) && p.hasLostRightTo(v)
	})
}

// bids returns how the next member's bid is found: where it is cheapest, or in an arrangement.
func (p plan) bids() func(plan) *bid {
	if p.goes == nil {
		return plan.cheapest
	}
	arranged := p.a.earliestArrangement(p.r, p.promisingOffers(func(v victim) bool { return p.goes(p, v) }))
	return func(p plan) *bid {
		if arranged == nil {
			return nil
		}
		return p.bidOn(arranged[len(p.seated)].node)
	}
}

// spare gives back, the dearest first, each victim that the plan can do without.
func (p plan) spare() plan {
	before := len(p.taken)
	for _, v := range reversed(sorted(p.taken, cheaper)) {
		fewer := p.sparing(v)
		overdraws := func(q *queue) bool { return len(fewer.lacksUnder(q, 0)) > 0 }
		if !slices.ContainsFunc(nodesUnder(v.work), fewer.overfills) && !slices.ContainsFunc(p.a.queue(p.r.Queue).lineage(), overdraws) &&
			!slices.ContainsFunc(fewer.taken, fewer.hasLostRightTo) {
			p = fewer
		}
	}
	if len(p.taken) < before {
		return p.spare()
	}
	return p
}

// hasLostRightTo reports whether a victim owed room only while others, inside the request's branch, were taken too.
func (p plan) hasLostRightTo(v victim) bool {
	v.wanted.stopped = p.stopped()
	return p.needsDebt(v) && !p.a.staysWithin(first(reversed(p.a.apart(p.r, v.request))), v.wanted)
}

// overfills reports whether a node lacks room for the plan's seats there, even if their devices were chosen again.
func (p plan) overfills(n *node) bool {
	seats, unseated := count(p.nodes(), n), p
	unseated.seated = nil
	return seats > 0 && p.a.isOverfull(p.view(n), p.r) && p.a.seats(p.r, unseated.view(n)) < seats
}

// isOverfull judges the resources that a request uses.
func (a *Allocator) isOverfull(n *node, r *request) bool {
	return slices.ContainsFunc(r.Resources.Names(), func(name string) bool {
		return a.blocks(name) && usedOf(n.running, name) > n.Resources[name] || name == events.GPU && slices.Min(append(n.freeOnDevices(), 0)) < 0
	})
}

// lacksUnder returns how far some more allocations would take a queue past its max.
func (p plan) lacksUnder(q *queue, more int) events.Resources {
	use, lacking := plus(p.use(q, p.r.Partition), p.r.Resources, more), events.Resources{}
	for name := range p.r.Resources {
		if over := use[name] - p.a.limitOf(q, p.r.Partition, name); over > 0 {
			lacking[name] = over
		}
	}
	return lacking
}

// deadline is when all the work that the plan counts on should have gone.
func (p plan) deadline() events.Time {
	a := p.a
	deadline := a.now + a.grace()*events.Time(len(a.strictOrder(p.r))) // it must wait for the head's room too
	for _, v := range p.taken {
		deadline = max(deadline, v.ends, a.now+a.graceOf(v.request)*events.Time(one(!v.isTrusted())))
	}
	for _, n := range p.nodes() {
		deadline = max(deadline, stoppedBy(n.running))
	}
	for _, m := range a.contestedMaxes(p.r, p.r.Partition, len(p.seated)) {
		deadline = max(deadline, stoppedBy(m.work))
	}
	return deadline
}

// stoppedBy returns when the last grace among some work ends, or 0.
func stoppedBy(work []*allocation) (last events.Time) {
	for _, x := range work {
		last = max(last, x.deadline)
	}
	return last
}
