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
	return min(a.longestTurn(r), events.Time(floor(amount(a.now-r.submitted-r.paid), rate.num, rate.den)))
}

// turnHasCome reports whether a request's leaf has no turn, and it has earned both its expected run and its wait until some time.
func (a *Allocator) turnHasCome(r *request, start events.Time) bool {
	reserved := slices.ContainsFunc(a.claims, func(c *claim) bool { return c.kind == turn && sameLine(c.owner, r) })
	runs := slices.ContainsFunc(a.requests, func(other *request) bool { return other.protection.until != 0 && sameLine(other, r) })
	return !reserved && !runs && a.earned(r) >= max(cmp.Or(a.knownRun(r), minute), start-a.now)
}

func (a *Allocator) beginTurn(c *claim) {
	if a.config.Preemption.Enabled && c.kind == reservation && a.turnHasCome(c.owner, a.forecast().begin(c)) {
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
	if p.partition() != r.Partition || a.longestTurn(r) == 0 || !a.usesTurn(p) && (!r.earnsTurns && !a.endsUpOver(r) || !a.turnHasCome(r, a.now)) {
		return 0
	}
	return a.now + max(1, a.earned(r))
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
	paid := a.now - r.submitted
	if rate := a.earningRate(r); rate.num > 0 {
		paid = events.Time(ceil(amount(min(a.now, r.protection.until)-r.protection.since), rate.den, rate.num))
	}
	r.protection = protection{}
	for _, later := range filter(a.requests, func(other *request) bool { return sameLine(other, r) && other.born >= r.born }) {
		later.paid = min(later.paid+paid, a.now-later.submitted)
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
