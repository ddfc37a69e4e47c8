package preempt

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/state"
)

const (
	// mostDomainsCompared is how many domains that would do are compared, and mostDomainsRetried how many are tried again after a dead end.
	mostDomainsCompared = 16
	mostDomainsRetried  = 4
	// improvingWork bounds the work that one planner spends on drafts for requests that already have a plan.
	improvingWork = 32_000
	// leastWork is what a request with no plan yet may spend on further drafts, however little of the budget is left.
	leastWork = 8_000
)

// approach is what sets one draft of a plan apart from the others. The zero value seats each allocation where that is cheapest.
type approach struct {
	// domain, if set, has the only nodes that may be used.
	domain *domain
	// opening has the victims that are taken before any seat, and avoided those that are not taken.
	opening []bulkVictim
	avoided []state.AllocationID
	seating seating
	// stepwise is true if a gang's guarantee is judged for the members so far, and for the whole gang only at the end.
	stepwise bool
	// entitled is how many seats another draft has shown a right to.
	entitled int
}

// seating is how the members of a gang are given their nodes.
type seating int

const (
	cheapestFirst seating = iota
	arranged
	arrangedWithoutVictims
)

// choice makes drafts for one request, and keeps the best.
type choice struct {
	// blank is a draft that seats nothing. It is for looking at the cluster between the others.
	blank  *draft
	budget int
	best   *draft
	// These say why drafts could go no further. Denied has the domains in which one lacked a right.
	metTurn, withheldPriority bool
	denied                    []*domain
}

// choose tries each domain, the most promising first. It then improves the plans, goes back to the dead ends,
// and last looks for room that needs no victims.
func (p *Planner) choose(r *state.Request, budget int) *choice {
	c := &choice{blank: p.newDraft(r, approach{}), budget: budget}
	domains := c.blank.domains()
	c.budget = max(budget, p.Work+leastWork)
	plans, deadEnds := c.tryEach(domains)
	slices.SortStableFunc(plans, (*draft).compare)
	for _, d := range plans {
		c.improve(d)
	}
	slices.SortStableFunc(deadEnds, func(a, b *draft) int { return len(b.seats) - len(a.seats) })
	for _, d := range deadEnds[:min(len(deadEnds), mostDomainsRetried)] {
		c.improve(c.retry(d))
	}
	c.tryWithoutVictims()
	c.metTurn = c.metTurn || c.blank.metTurn
	return c
}

func (c *choice) tryEach(domains []*domain) (plans, deadEnds []*draft) {
	for _, in := range domains {
		if len(plans) == mostDomainsCompared || !c.mayGoOn() {
			break
		}
		if c.best != nil && in.mostSeats < len(c.best.seats) {
			continue
		}
		switch d := c.try(approach{domain: in}); {
		case d.isPlan():
			plans = append(plans, d)
		case d.isDeadEnd():
			deadEnds = append(deadEnds, d)
		}
	}
	return plans, deadEnds
}

// improve tries a plan again with other first victims.
func (c *choice) improve(d *draft) {
	if !d.isPlan() || !c.mayGoOn() {
		return
	}
	before := d.Work
	openings := d.openings()
	d.improving += d.Work - before
	for _, opening := range openings {
		if c.mayGoOn() {
			c.try(approach{domain: d.domain, opening: opening, avoided: d.avoided, stepwise: d.stepwise})
		}
	}
}

// tryWithoutVictims is for a request whose best plan stops work. That right also gets it room that it had no right to by itself.
func (c *choice) tryWithoutVictims() {
	if c.best == nil || c.best.cost.loss == 0 {
		return
	}
	entitled := len(c.best.seats)
	if c.blank.r.Gang && c.blank.shape.NeedsArranging() {
		c.try(approach{seating: arrangedWithoutVictims, entitled: entitled})
		return
	}
	for i, in := range c.denied {
		if in != nil && in != c.best.domain && (i == 0 || c.mayGoOn()) {
			c.try(approach{domain: in, entitled: entitled})
		}
	}
}

func (c *choice) mayGoOn() bool {
	return c.blank.Work < c.budget && (c.best == nil || c.blank.improving < improvingWork)
}

// try makes a draft, and keeps it if it is the best plan so far.
func (c *choice) try(a approach) *draft {
	d, before := c.blank.newDraft(c.blank.r, a), c.blank.Work
	d.make(c.budget)
	if c.best != nil {
		d.improving += d.Work - before
	}
	c.metTurn = c.metTurn || d.metTurn
	if d.hadNoRight && !slices.Contains(c.denied, a.domain) {
		c.denied = append(c.denied, a.domain)
	}
	if d.isPlan() && (c.best == nil || d.compare(c.best) < 0) {
		c.best = d
	}
	return d
}

// compare orders plans: by the most seats, by needing no victims, by the domain that could ever hold the most of the request,
// by cost, and then by the tightest domain.
func (d *draft) compare(other *draft) int {
	seats, cost := len(other.seats)-len(d.seats), d.cost.compare(other.cost)
	if d.domain == nil || other.domain == nil || (d.cost.loss == 0) != (other.cost.loss == 0) {
		return cmp.Or(seats, cost)
	}
	a, b, waiting := d.domain, other.domain, d.r.Wanted()
	return cmp.Or(seats, min(b.size, waiting)-min(a.size, waiting), cost, a.size-b.size, slices.Compare(a.values, b.values))
}
