package naive

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot/allot/events"
)

// protection is the running part of a turn.
type protection struct {
	since, until events.Time
	work         []*allocation
}

func (a *Allocator) isProtected(x *allocation) bool {
	return a.now < x.protection.until && slices.Contains(x.protection.work, x)
}

// earningRate is the running time that a request earns for each moment that it waits.
func (a *Allocator) earningRate(r *request) ratio {
	guarantee, size := a.guarantee(a.queue(r.Queue), r.Partition), plus(events.Resources{}, r.Resources, r.unit())
	maps.DeleteFunc(size, func(name string, _ amount) bool { return !a.blocks(name) })
	times := largestShare(size, guarantee)
	if times.num == 0 {
		return largestShare(guarantee, a.total(r.Partition))
	}
	return ratio{min(times.den, times.num), times.num}
}

// longestTurn is 0 for a request that earns none.
func (a *Allocator) longestTurn(r *request) events.Time {
	if rate := a.earningRate(r); !a.config.Preemption.Enabled || rate.num == 0 || rate.num == rate.den && !r.earnsTurns {
		return 0
	}
	return millis(*a.config.Preemption.MaxTurn)
}

func (a *Allocator) earned(r *request) events.Time {
	rate := a.earningRate(r)
	return min(a.longestTurn(r), events.Time(floor(amount(a.now-r.arrived-r.paid), rate.num, rate.den)))
}

// hasEarned reports whether a request has earned both its expected run and its wait until some time.
func (a *Allocator) hasEarned(r *request, start events.Time) bool {
	return a.earned(r) >= max(a.leastTurn(r), start-a.now)
}

func (a *Allocator) leastTurn(r *request) events.Time { return cmp.Or(a.knownRun(r), minute) }

// reservedTurn returns the reservation of a request's leaf that is on a turn, or nil.
func (a *Allocator) reservedTurn(r *request) *claim {
	return first(a.claimsThat(func(c *claim) bool { return c.kind == turn && sameLine(c.owner, r) }))
}

func (a *Allocator) leafRunsOnTurn(r *request) bool {
	return slices.ContainsFunc(a.requests, func(other *request) bool { return other.protection.until != 0 && sameLine(other, r) })
}

func (a *Allocator) beginTurn(c *claim) {
	r := c.owner
	if a.config.Preemption.Enabled && c.kind == reservation && a.reservedTurn(r) == nil && !a.leafRunsOnTurn(r) && a.hasEarned(r, a.forecast().begin(c)) {
		a.changeKind(c, turn)
	}
}

func (a *Allocator) endStaleTurn(c *claim) {
	if c.kind == turn && (a.longestTurn(c.owner) == 0 || a.forecast().begin(c)-a.now > a.longestTurn(c.owner)) {
		a.changeKind(c, reservation)
	}
}

func (a *Allocator) changeKind(c *claim, kind claimKind) {
	begin := a.forecast().begin(c)
	a.unreserve(c)
	a.stake(c.owner, c.nodes, claim{kind: kind, seniority: c.seniority}, begin)
}

// protectedUntil returns 0 unless a placement uses up a turn, or takes one as it starts.
func (a *Allocator) protectedUntil(p *placement) events.Time {
	r := p.request
	if p.partition() != r.Partition || a.longestTurn(r) == 0 || !a.usesTurn(p) && !a.takesTurn(r) {
		return 0
	}
	return a.now + max(a.earned(r), min(a.leastTurn(r), a.longestTurn(r)))
}

// takesTurn is for a request that starts now. It may take its leaf's turn from a reservation that does not rank ahead of it.
func (a *Allocator) takesTurn(r *request) bool {
	reserved := a.reservedTurn(r)
	return (r.earnsTurns || a.endsUpOver(r)) && a.hasEarned(r, a.now) && !a.leafRunsOnTurn(r) && (reserved == nil || !a.isAhead(reserved.owner, r))
}

// yieldToTurn gives the room to the owner of a leaf's reserved turn, if it fits now, and a placement of no higher priority could be preempted.
func (a *Allocator) yieldToTurn(next *placement) *placement {
	if c := a.reservedTurn(next.request); c != nil && a.startsUnprotected(next) && c.owner.Priority >= next.Priority {
		return cmp.Or(a.offer(c.owner, c.owner.Partition, a.allChecks(c.owner)), next)
	}
	return next
}

func (a *Allocator) usesTurn(p *placement) bool {
	c := a.usedUpOn(p.request, p.nodes[0])
	return c != nil && c.kind == turn
}

// endTurnIfOver charges a turn that is spent, or whose work has ended, to its request and the later ones of its leaf.
func (a *Allocator) endTurnIfOver(r *request) {
	if r.protection.until == 0 || slices.ContainsFunc(r.running, a.isProtected) {
		return
	}
	paid := a.now - r.arrived
	if rate := a.earningRate(r); rate.num > 0 {
		paid = events.Time(ceil(amount(min(a.now, r.protection.until)-r.protection.since), rate.den, rate.num))
	}
	r.protection = protection{}
	for _, later := range filter(a.requests, func(other *request) bool { return sameLine(other, r) && other.born >= r.born && !other.Blocked }) {
		later.paid = min(later.paid+paid, a.now-later.arrived)
	}
	a.emit(&events.TurnEnded{Request: r.Request, Paid: duration(paid)})
}

func (a *Allocator) endSpentTurns() {
	for _, r := range sorted(a.requests, func(x, y *request) int { return cmp.Compare(x.protection.until, y.protection.until) }) {
		a.endTurnIfOver(r)
	}
}

func (a *Allocator) noteYielded(r *request) {
	if !r.earnsTurns {
		r.earnsTurns = true
		a.emit(&events.Yielded{Request: r.Request})
	}
}
