package naive

import (
	"cmp"
	"slices"

	"github.com/allot/allot/events"
)

// The allocator bounds the domains that it tries, the large victims that it weighs, and its work. The model does not, since no test comes near those bounds.

// drafts makes plans for a request by every approach. Each is tried from this one, which is blank.
func (p plan) drafts() (all []plan) {
	var deadEnds []plan
	for _, blank := range p.inEachDomain() {
		d := blank.draft()
		all = append(all, d.withOpenings()...)
		if d.isDeadEnd() {
			deadEnds = append(deadEnds, d)
		}
	}
	for _, d := range deadEnds {
		all = append(all, d.retry().withOpenings()...)
	}
	return append(all, p.withoutVictims(all)...)
}

func bestOf(drafts []plan) (plan, bool) {
	whole := sorted(filter(drafts, plan.isWhole), betterPlan)
	return first(whole), len(whole) > 0
}

// betterPlan prefers the most seats, no victims, the domain that could ever hold the most, the least cost, and then the tightest domain.
func betterPlan(x, y plan) int {
	seats := len(y.seated) - len(x.seated)
	cost := cmp.Or(cmp.Compare(lossOf(x.taken), lossOf(y.taken)), cmp.Compare(x.rank, y.rank), cmp.Compare(x.free, y.free))
	if x.domain == nil || y.domain == nil || (lossOf(x.taken) == 0) != (lossOf(y.taken) == 0) {
		return cmp.Or(seats, cost)
	}
	return cmp.Or(seats, min(y.domain.size, y.r.wanted())-min(x.domain.size, x.r.wanted()), cost, x.domain.size-y.domain.size, x.domain.index-y.domain.index)
}

// domain is the nodes that share a value of each "same" attribute. Size counts its seats if it were empty, and index orders it by its values.
type domain struct {
	nodes       []*node
	size, index int
}

// inEachDomain returns the plan once for each domain, if it has to choose one.
func (p plan) inEachDomain() (plans []plan) {
	if len(p.r.sameAttributes()) == 0 || p.r.wanted() == 1 {
		return []plan{p}
	}
	var offers []offer
	for _, n := range p.usable() {
		offers = append(offers, offer{node: n, seats: min(p.a.seats(p.r, n.asNew()), p.mostOnHost(n, p.r.wanted()))})
	}
	for i, within := range domains(offers, p.r.sameAttributes(), p.a.ownNodes(p.r)) {
		p.domain = &domain{nodes: nodesIn(within), index: i}
		for _, o := range within {
			p.domain.size += o.seats
		}
		plans = append(plans, p)
	}
	return plans
}

// usable returns the nodes of the plan's domain that lack nothing but room.
func (p plan) usable() []*node {
	if p.domain != nil {
		return p.domain.nodes
	}
	return p.a.lackOnlyRoom(p.r, p.r.Partition)
}

// mostOnHost returns how many of some seats a limit on host allows on a node.
func (p plan) mostOnHost(n *node, seats int) int {
	for _, c := range p.r.Constraints {
		if c.Limit > 0 && c.Attribute == events.HostAttribute {
			seats = min(seats, c.Limit-count(nodesUnder(p.a.ofApp(p.r)), n))
		}
	}
	return seats
}

// blank returns a plan with the same approach, that has taken and seated nothing.
func (p plan) blank() plan {
	return plan{a: p.a, r: p.r, trusts: p.trusts, sparesOwnLeaf: p.sparesOwnLeaf, approach: p.approach, rank: passesNone}
}

func (p plan) draft() plan {
	if p.r.Gang {
		p = p.seatGang()
	} else {
		p = p.seatEach()
	}
	if p.isWhole() {
		return p.spare()
	}
	return p
}

func (p plan) isWhole() bool   { return len(p.seated) >= p.r.unit() && !p.overdrawn }
func (p plan) isDeadEnd() bool { return p.r.Gang && !p.isWhole() && !p.hadNoRight }

// retry goes on from a dead end: with its largest victim last, with other victims, in an arrangement that meets the constraints, and then stepwise.
func (p plan) retry() plan {
	inArrangement, stepwise := p.blank(), p.blank()
	inArrangement.goes, stepwise.stepwise = plan.mightUse, true
	if suspects := p.suspects(); len(suspects) > 0 {
		largest := bulkVictim{victim: suspects[0], lacks: [][]string{suspects[0].wanted.lacking}}
		if reordered := p.blank().open([]bulkVictim{largest}).draft(); reordered.isWhole() {
			return reordered
		}
	}
	p = p.avoidVictims()
	if p.isDeadEnd() && p.r.needsArranging() {
		p = inArrangement.draft().avoidVictims()
	}
	if p.isDeadEnd() && p.mightEarnRight() {
		p = stepwise.draft().avoidVictims()
	}
	return p
}

func (p plan) mightUse(v victim) bool { return !slices.Contains(p.avoided, v.work[0]) }

// suspects returns the eight largest victims that had to owe their room. Of equal ones, the last is first.
func (p plan) suspects() []victim {
	size := func(v victim) amount {
		share := p.a.share(v.Resources, p.a.total(p.r.Partition))
		return floor(amount(len(v.work))<<20, share.num, share.den)
	}
	all := sorted(reversed(filter(p.taken, p.needsDebt)), func(x, y victim) int { return cmp.Compare(size(y), size(x)) })
	return all[:min(len(all), 8)]
}

// avoidVictims avoids each of a dead end's suspects in turn, then each pair, and so on.
func (p plan) avoidVictims() plan {
	const mostRetries = 16
	var sets [][]*allocation
	for i := 0; p.isDeadEnd() && i < mostRetries; i++ {
		for _, v := range p.suspects() {
			set := sorted(append(slices.Clone(p.avoided), v.work[0]), func(x, y *allocation) int { return cmp.Compare(x.born, y.born) })
			if !slices.ContainsFunc(sets, func(other []*allocation) bool { return slices.Equal(set, other) }) {
				sets = append(sets, set)
			}
		}
		if i == len(sets) {
			break
		}
		p = p.blank()
		p.avoided = sets[i]
		p = p.draft()
	}
	return p
}

// mightEarnRight reports whether one of the request's queues has too little guarantee left for the gang, and might have victims inside it.
func (p plan) mightEarnRight() bool {
	own, w := p.a.queue(p.r.Queue).lineage(), want{request: p.r, allocations: p.r.unit(), lacking: p.r.Resources.Names()}
	return slices.ContainsFunc(own, func(q *queue) bool {
		return !p.a.staysWithin(q, w) && p.mightTakeInside(own[:slices.Index(own, q)])
	})
}

// withoutVictims tries for room that the request has no right to by itself, if the best of some drafts stops work.
func (p plan) withoutVictims(drafts []plan) (more []plan) {
	best, found := bestOf(drafts)
	if !found || len(best.stopped()) == 0 {
		return nil
	}
	p.entitled = len(best.seated)
	if p.r.Gang && p.r.needsArranging() {
		p.goes, p.stopsNothing = func(_ plan, v victim) bool { return v.isTrusted() }, true
		return []plan{p.draft()}
	}
	for _, d := range drafts {
		if d.hadNoRight && d.domain != best.domain {
			p.domain = d.domain
			more = append(more, p.draft())
		}
	}
	return more
}
