package naive

import (
	"cmp"
	"math"
	"slices"

	"github.com/allot/allot/events"
)

// bid is the cheapest way to seat one more allocation of a plan on one node.
type bid struct {
	node  *node
	after plan
	loss  amount
	// rank is the highest among the victims. With none, it says which reservations are passed, and free says when the room should be.
	rank int
	free events.Time
}

const (
	passesNone = math.MinInt + iota
	passesDebtor
	passesOther
)

func cheaperBid(x, y *bid) int {
	return cmp.Or(cmp.Compare(x.loss, y.loss), cmp.Compare(x.rank, y.rank), cmp.Compare(x.free, y.free), breakTie(x.node, y.node))
}

func (b *bid) isRight() bool { return b.loss > 0 || b.rank == passesDebtor }

// accepted returns the plan with the bid's seat.
func (b *bid) accepted() plan {
	p := b.after
	p.losses, p.rank, p.free = append(slices.Clip(p.losses), b.loss), max(p.rank, b.rank), max(p.free, b.free)
	return p
}

// cheapest returns the best bid that the request's constraints allow, or nil.
func (p plan) cheapest() *bid {
	var bids []*bid
	for _, n := range filter(p.usable(), p.allows) {
		if p.lacksOnlyHeadroomOn(n) {
			return nil
		}
		bids = append(bids, p.bidOn(n))
	}
	return first(sorted(without(bids, nil), cheaperBid))
}

// lacksOnlyHeadroomOn reports whether a node has room, and no victims would free the headroom. No other node is then tried.
func (p plan) lacksOnlyHeadroomOn(n *node) bool {
	if onNode, _ := p.inTheWay(n, true); len(onNode)+len(p.a.lacksOn(p.r, p.view(n))) > 0 {
		return false
	}
	_, found := p.coverMaxes()
	return !found
}

func (p plan) coverMaxes() (next plan, found bool) {
	next, found = p, true
	for _, q := range p.a.queue(p.r.Queue).lineage() {
		if found {
			next, found = next.cover(p.a.charged(q, p.r.Partition), func(p plan) events.Resources { return p.lacksUnder(q, 1) })
		}
	}
	return next, found
}

// allows reports whether the limit and same constraints allow a seat on a node, beside those so far and those that are being cleared for its app.
func (p plan) allows(n *node) bool {
	isApart := func(attribute string) bool {
		return !slices.ContainsFunc(joinable(n, attribute, p.a.ownNodes(p.r)), func(value string) bool {
			return having(p.nodes(), attribute, value) == len(p.seated)
		})
	}
	taken := append(p.nodes(), nodesUnder(p.a.ofApp(p.r))...)
	for _, c := range p.a.claims {
		if c.isClearing() && sameLine(c.owner, p.r) && c.owner.app() == p.r.app() {
			taken = append(taken, c.nodes...)
		}
	}
	return !p.r.exceedsAnySpread(n, taken) && !slices.ContainsFunc(p.r.sameAttributes(), isApart)
}

// hasRight reports whether one more allocation could be seated by taking some victim, or a debtor's reservation.
func (p plan) hasRight() bool {
	p.trusts = false
	return len(p.seated) < p.entitled || slices.ContainsFunc(p.usable(), func(n *node) bool {
		b := p.bidOn(n)
		return b != nil && b.isRight()
	})
}

// inTheWay returns the claims that one more seat on a node would delay if no victim were taken: on the node, and under the maxes.
func (p plan) inTheWay(n *node, onlyTurns bool) (onNode, underMaxes []*claim) {
	w := newcomer{p.r, p.a.endIfStarted(p.r), onlyTurns}
	return p.a.inTheWayOn(w, n, count(p.nodes(), n)+1), p.a.inTheWayUnderMaxes(w, p.r.Partition, len(p.seated)+1)
}

// bidOn takes victims for room on a node, and then for headroom under each max. It returns nil if they are too few, or a turn is in the way.
func (p plan) bidOn(n *node) *bid {
	a, r := p.a, p.r
	if onNode, underMaxes := p.inTheWay(n, true); len(onNode)+len(underMaxes) > 0 {
		return nil
	}
	next, found := p.cover(n.running, func(p plan) events.Resources { return a.lacksOn(r, p.view(n)) })
	if found {
		next, found = next.coverMaxes()
	}
	if !found || r.Gang && len(p.seated) > 0 && next.exceedsRightOn(n, count(p.nodes(), n)+1) {
		return nil
	}
	victims := filter(next.taken, func(v victim) bool { return !slices.Contains(workOf(p.taken), v.work[0]) })
	if !r.Gang && slices.ContainsFunc(victims, next.exceedsRightUnderMaxes) {
		return nil
	}
	b := next.price(n, victims)
	b.after.seated = append(slices.Clip(p.seated), &allocation{request: r, node: n, gpus: next.view(n).tightest(r.Resources[events.GPU])})
	return b
}

// price is that of a seat on a node, for which the plan has just taken some victims.
func (p plan) price(n *node, victims []victim) *bid {
	b := &bid{node: n, after: p, loss: lossOf(victims), rank: passesNone}
	if b.loss == 0 {
		b.rank, b.free = p.passes(n), stoppedBy(n.running)
	}
	for _, v := range victims {
		if b.loss == 0 {
			b.free = max(b.free, v.ends)
		} else if !v.isTrusted() {
			b.rank = max(b.rank, p.rankOf(v))
		}
	}
	return b
}

// passes says which reservations are in the way of a seat that needs no victims.
func (p plan) passes(n *node) int {
	a, r := p.a, p.r
	rankOf := func(claims []*claim, lacking []string) (ranks []int) {
		for _, c := range filter(claims, func(c *claim) bool { return c.kind == reservation }) {
			ranks = append(ranks, passesOther-one(a.owes(c.owner, a.withReservations(p.use), p.want(lacking))))
		}
		return ranks
	}
	onNode, underMaxes := p.inTheWay(n, false)
	ranks := append(rankOf(onNode, a.contestedOn(r, p.view(n), n)), rankOf(underMaxes, a.contestedUnderMaxes(r, len(p.seated)+1))...)
	return cmp.Or(first(distinct(ranks)), passesNone)
}

// promisingOffers returns the seats that each node would have without the work that goes, the most promising node first.
func (p plan) promisingOffers(goes func(victim) bool) (offers []offer) {
	var promises []*bid
	for _, n := range p.usable() {
		promises = append(promises, p.promise(n, filter(p.victimsAmong(n.running), p.mightTake)))
	}
	for _, b := range sorted(promises, cheaperBid) {
		view := p.taking(filter(b.after.taken, goes)...).view(b.node)
		offers = append(offers, offer{node: b.node, seats: min(p.r.unit(), p.a.seats(p.r, view))})
	}
	return filter(offers, func(o offer) bool { return o.seats > 0 })
}

// mightTake reports whether the request would have a right to a victim, if it lacked all that its guarantee still has room for.
func (p plan) mightTake(v victim) bool {
	if !p.needsDebt(v) {
		return true
	}
	own, w := p.a.apart(p.r, v.request), want{request: p.r, allocations: p.r.unit()}
	branch, use := own[len(own)-1], p.a.use(own[len(own)-1], w.Partition)
	if p.mightTakeInside(own[:len(own)-1]) {
		// Victims inside the branch might free all that it uses.
		w.stopped = []*allocation{{request: &request{Accepted: events.Accepted{Queue: w.Queue, Resources: use}}}}
	}
	holder := &request{Accepted: events.Accepted{Queue: v.Queue, Resources: w.Resources}}
	return p.a.owes(holder, p.a.use, p.a.unspent(branch, w))
}

// mightTakeInside reports whether the request might have a victim inside a branch, given its own queues below that.
func (p plan) mightTakeInside(below []*queue) bool {
	w := want{request: p.r, allocations: p.r.unit()}
	hasRoom := func(q *queue) bool { return p.a.staysWithin(q, p.a.unspent(q, w)) }
	return slices.ContainsFunc(below, hasRoom) || slices.ContainsFunc(p.a.charged(p.a.queue(events.RootQueue), w.Partition), p.isBeneath)
}

// isBeneath reports whether some work has borrowed the request's partition, or has a lower priority in its leaf.
func (p plan) isBeneath(x *allocation) bool {
	return p.a.borrows(x.request, p.r.Partition) || x.Queue == p.r.Queue && x.Priority < p.r.Priority
}

// unspent returns a want that lacks all that a queue's guarantee still has room for.
func (a *Allocator) unspent(q *queue, w want) want {
	guarantee, use := a.guarantee(q, w.Partition), a.useWith(q, w)
	w.lacking = filter(w.Resources.Names(), func(name string) bool {
		return a.blocks(name) && (guarantee[name] == 0 || use[name] <= guarantee[name])
	})
	return w
}

// promise is what one seat on a node would cost if victims could be taken in part.
func (p plan) promise(n *node, victims []victim) *bid {
	a, total := p.a, p.a.total(p.r.Partition)
	here := func(v victim) amount { return amount(count(nodesUnder(v.work), n)) }
	each := func(v victim) amount { return a.ran(v) / here(v) * amount(one(!v.isTrusted())) }
	b := &bid{node: n, after: p.taking(victims...), rank: math.MaxInt}
	for name, left := range a.lacksOn(p.r, p.view(n)) {
		loss := amount(0)
		holders := filter(victims, func(v victim) bool { return v.Resources[name] > 0 })
		for _, v := range sorted(holders, func(x, y victim) int { return cmp.Compare(each(x), each(y)) }) {
			freed := min(left, v.Resources[name]*here(v))
			left, loss, b.rank = left-freed, loss+floor(each(v), freed, total[name]), min(b.rank, p.rankOf(v))
		}
		if name == events.Memory || a.config.Calculator != events.CalculatorMemory {
			b.loss = max(b.loss, loss)
		}
	}
	if b.loss == 0 {
		b.rank = passesNone
	}
	return b
}
