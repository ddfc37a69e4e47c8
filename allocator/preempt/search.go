package preempt

import (
	"cmp"
	"container/heap"
	"math"
	"slices"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/invariants"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// mostCompared is how many nodes that would do are compared, for one allocation.
const mostCompared = 32

// cost orders ways to make room.
type cost struct {
	loss int64
	// rank is the highest among the victims. With none, it says what reservations are passed.
	rank int64
	// free is when the room should be free, if there are no victims.
	free events.Time
}

// price orders the nodes that an allocation could be seated on.
type price struct {
	cost
	node *state.Node
}

// The ranks of a node that needs no victims.
const (
	passesNone int64 = math.MinInt64 + iota
	passesDebtor
	passesOther
)

func (a cost) compare(b cost) int {
	return cmp.Or(cmp.Compare(a.loss, b.loss), cmp.Compare(a.rank, b.rank), cmp.Compare(a.free, b.free))
}

func (a *price) compare(b *price) int {
	if a.loss != b.loss {
		return cmp.Compare(a.loss, b.loss)
	}
	return cmp.Or(a.cost.compare(b.cost), rules.BreakTie(a.node, b.node))
}

// bound is a lower bound on a node's price, as of some length of the log of changed nodes, and in some round.
type bound struct {
	price
	asOf, round int
}

type boundHeap []bound

func (h boundHeap) Len() int           { return len(h) }
func (h boundHeap) Less(i, j int) bool { return h[i].compare(&h[j].price) < 0 }
func (h boundHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *boundHeap) Push(b any)        { *h = append(*h, b.(bound)) }

func (h *boundHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// search has the nodes that might be cleared for one kind of request, the most promising first. Like requests share it.
type search struct {
	bounds boundHeap
	// seen is how far it has caught up with the log of changed nodes. Dropped has the nodes that it has left out since they last did.
	seen    int
	dropped []state.NodeID
	// lastRight is where the request last turned out to have a right to something.
	lastRight *state.Node
	// gangs has the gangs on its nodes, once they have been needed.
	gangs []*victim
	*outlook
}

// outlook is what a search's bounds take from the queues of its requests.
type outlook struct {
	// leaf and amount are the requests'. Round is the planner's when they were set.
	leaf   state.AccountID
	amount resource.Vector
	round  int
	// needsNoDebt is true if the requests might take borrowed work, or work of lower priority.
	needsNoDebt bool
	relations   flat.Column[state.AccountID, relation]
	// asked has the leaves whose work it has met.
	asked []state.AccountID
	// sawVictim is true if any work was worth counting.
	sawVictim bool
}

type searchKey struct {
	rules.Key
	trust, stepwise, sparesOwnLeaf bool
}

// relation is how a leaf stands to the requests' own.
type relation struct {
	known    bool
	nearness int16
	// mightOwe says whether its work is worth counting, once that has been asked.
	asked, mightOwe bool
}

func (s *outlook) relationTo(cluster *state.State, leaf state.AccountID) *relation {
	r := s.relations.At(leaf)
	if !r.known {
		r.known = true
		for id := meeting(cluster, s.leaf, leaf); cluster.Account(id).Parent != 0; id = cluster.Account(id).Parent {
			r.nearness++
		}
	}
	return r
}

func (s *outlook) mightBeOwedBy(cluster *state.State, leaf state.AccountID) bool {
	r := s.relations.At(leaf)
	if !r.asked {
		r.asked, r.mightOwe = true, s.askAgain(cluster, leaf)
		s.asked = append(s.asked, leaf)
	}
	return r.mightOwe
}

func (s *outlook) askAgain(cluster *state.State, leaf state.AccountID) bool {
	g := rules.Guarantees{State: cluster}
	if branch := g.Branch(s.leaf, leaf); s.mightTakeInside(g, branch) {
		g.Freed = map[state.AccountID]resource.Vector{branch: g.Use(branch)}
	}
	return g.MightOwe(rules.Holder{Leaf: leaf, Ask: &s.amount}, s.leaf, &s.amount)
}

// mightTakeInside is false only if no plan can have a first victim inside one of the requests' own queues.
func (s *outlook) mightTakeInside(g rules.Guarantees, branch state.AccountID) bool {
	for id := s.leaf; id != branch; id = g.Account(id).Parent {
		if !new(g.Unspent(id, &s.amount)).IsZero() {
			return true
		}
	}
	return s.needsNoDebt
}

// leftOutDebtor reports whether a leaf that could owe the requests nothing now might.
func (s *outlook) leftOutDebtor(cluster *state.State) bool {
	return slices.ContainsFunc(s.asked, func(leaf state.AccountID) bool { return !s.relations.At(leaf).mightOwe && s.askAgain(cluster, leaf) })
}

// takesNoMoreThan reports whether the bounds that were worked out for an earlier outlook are no higher than this one's.
func (s *outlook) takesNoMoreThan(cluster *state.State, earlier *outlook) bool {
	gains := func(leaf state.AccountID) bool {
		was := earlier.relationTo(cluster, leaf)
		return s.mightBeOwedBy(cluster, leaf) && (!was.mightOwe || s.relationTo(cluster, leaf).nearness < was.nearness)
	}
	return !s.needsNoDebt && !gains(earlier.leaf) && !slices.ContainsFunc(earlier.asked, gains)
}

// updatedSearch returns the draft's search, brought up to date.
func (d *draft) updatedSearch() *search {
	switch {
	case d.domain == nil:
		d.joinSearch()
	case d.search == nil:
		d.search = d.searchOfDomain()
	}
	d.catchUp()
	return d.search
}

func (d *draft) searchKey() searchKey {
	key := d.probe.Key(^rules.RoomChecks, rules.ReadsPartition|rules.ReadsPriority|rules.ReadsGangSize)
	return searchKey{key, d.trust, d.stepwise && d.domain == nil, d.sparesOwnLeaf}
}

// joinSearch gives the draft the search that like requests share.
func (d *draft) joinSearch() {
	key := d.searchKey()
	d.search = d.searches[key]
	if d.search == nil || d.search.round != d.round {
		d.beginSearch(d.search)
		d.searches[key] = d.search
	}
}

func (d *draft) catchUp() {
	for ; d.search.seen < len(d.changed); d.search.seen++ {
		id := d.changed[d.search.seen]
		if *d.changedAt.At(id) == d.search.seen+1 && d.mayUse(d.s.Node(id)) { // or it changed again later
			d.pushBound(d.s.Node(id))
		}
	}
}

func (d *draft) pushBound(n *state.Node) {
	if b, possible := d.boundOn(n); possible {
		heap.Push(&d.search.bounds, b)
	}
}

// beginSearch takes over the search of like requests in another leaf, if no more work owes these room than those. That spares
// a pass over all work: each bound is worked out again only when it comes first.
func (d *draft) beginSearch(earlier *search) {
	d.search = &search{seen: len(d.changed), outlook: &outlook{leaf: d.r.Account, round: d.round}}
	d.search.needsNoDebt = d.hasBorrowers(d.s.Account(d.r.Account).Partition) || d.outranksWork(d.r)
	d.search.amount.Add(&d.shape.Ask, int64(d.r.GangSize()))
	if earlier != nil {
		d.Work += lookWork * len(earlier.asked)
		d.search.gangs = earlier.gangs
	}
	if earlier == nil || !d.search.takesNoMoreThan(d.s, earlier.outlook) {
		d.search.bounds = d.allBounds()
		return
	}
	d.search.bounds, d.search.seen, d.search.sawVictim = earlier.bounds, earlier.seen, earlier.sawVictim
	for _, id := range earlier.dropped {
		d.noteChange(id)
	}
	d.catchUp()
	if invariants.Enabled && invariants.Affordable(d.s.Objects()) {
		d.verifyBounds()
	}
}

// verifyBounds panics unless the search has a bound for every node that a new one would, and none is higher.
func (d *draft) verifyBounds() {
	work, effort := d.Work, d.s.Effort
	for _, fresh := range d.allBounds() {
		covers := func(b bound) bool { return b.node == fresh.node && d.isCurrent(&b) && b.compare(&fresh.price) <= 0 }
		invariants.Equal("whether an earlier search has a bound for "+fresh.node.Node, slices.ContainsFunc(d.search.bounds, covers), true)
	}
	d.Work, d.s.Effort = work, effort
}

func (d *draft) isCurrent(b *bound) bool { return *d.changedAt.At(b.node.ID) <= b.asOf }

func (d *draft) allBounds() (bounds boundHeap) {
	for id := range d.s.LiveNodes() {
		if b, possible := d.boundOn(d.s.Node(id)); possible {
			bounds = append(bounds, b)
		}
	}
	heap.Init(&bounds)
	return bounds
}

// boundOn supposes that victims could be taken in part, and that a queue which is over its guarantee stays over.
func (d *draft) boundOn(n *state.Node) (b bound, possible bool) {
	d.Work++
	if !d.probe.LacksOnlyRoom(n, d.probe.Home) {
		return b, false
	}
	b = bound{price{cost{rank: math.MaxInt64}, n}, len(d.changed), d.round}
	victims, missing := d.victimsOn(n, d.trust).all, d.s.Missing(d.shape, n, d.peekUsage(n))
	d.Work += len(victims) / 2
	if missing.IsZero() {
		b.rank = passesNone
		return b, true
	}
	d.takeable = d.takeable[:0]
	for _, v := range victims {
		if d.mightTake(v) {
			d.takeable = append(d.takeable, v)
		}
	}
	for slot := range missing.Slots() {
		loss, enough := d.leastLoss(slot, missing.At(slot), &b.rank)
		if !enough {
			return b, false
		}
		if slot == resource.Memory || d.s.Policy.Calculator != events.CalculatorMemory {
			b.loss = max(b.loss, loss)
		}
	}
	if b.loss == 0 {
		b.rank = passesNone
	}
	return b, true
}

// leastLoss frees some of one resource from the takeable victims, and lowers a rank to the least among those that would be stopped.
func (d *draft) leastLoss(slot resource.Slot, missing int64, rank *int64) (loss int64, enough bool) {
	var held int64
	for _, v := range d.takeable {
		amount := v.ask.At(slot) * v.here
		held += amount
		if amount > 0 && !v.trusted {
			*rank = min(*rank, d.rankOf(v))
		}
	}
	if held < missing {
		return 0, false
	}
	total := d.s.PartitionOf(d.r).Total.At(slot)
	for i := 0; missing > 0; i++ {
		freed := min(missing, d.takeable[i].ask.At(slot)*d.takeable[i].here)
		missing, loss = missing-freed, resource.Sum(loss, resource.Ratio{Num: freed, Den: total}.Floor(d.takeable[i].ranForRoom()))
	}
	return loss, true
}

// promising visits nodes in the order of their bounds. A node for which keep is false is left out of a large search
// until it changes, since it would be tried again for every allocation.
func (d *draft) promising(visit func(b *bound) (keep, more bool)) {
	s := d.updatedSearch()
	small := len(s.bounds) <= mostCompared*mostCompared/4
	var kept []bound
	for more := true; more && len(s.bounds) > 0; {
		b := heap.Pop(&s.bounds).(bound)
		if !d.isCurrent(&b) {
			continue
		}
		if b.round != d.round {
			d.pushBound(b.node)
			continue
		}
		var keep bool
		keep, more = visit(&b)
		if keep || small {
			kept = append(kept, b)
		} else {
			d.dropped, s.dropped = append(d.dropped, b.node.ID), append(s.dropped, b.node.ID)
		}
	}
	for _, b := range kept {
		heap.Push(&s.bounds, b)
	}
}

// cheapest returns the best offer for one more allocation, or nil.
func (d *draft) cheapest() *offer {
	best, isInside := d.bestOffer(), func(v *victim) bool { return d.nearness(v) > 0 }
	// Victims inside the request's branch may have earned it a right to the work on nodes that were left out.
	if best == nil && len(d.search.dropped) > 0 && d.Work < d.budget && slices.ContainsFunc(d.stopped(), isInside) && d.mightEarnRight() {
		for _, id := range d.search.dropped {
			d.noteChange(id)
		}
		d.search.dropped = nil
		best = d.bestOffer()
	}
	return best
}

func (d *draft) bestOffer() (best *offer) {
	compared := 0
	d.promising(func(b *bound) (keep, more bool) {
		if best != nil && (compared == mostCompared || b.compare(&best.price) >= 0) {
			return true, false
		}
		if !d.tally.Allows(b.node) {
			return false, true
		}
		o, result := d.offerOn(b.node)
		if result == seated {
			compared++
			if best == nil || o.compare(&best.price) < 0 {
				best = o
			}
		}
		return result != noRoom, result != noHeadroom
	})
	return best
}

// hasRight reports whether the request could be seated by taking work that it has a right to, or a debtor's reservation.
// Only then may it have room that needs neither.
func (d *draft) hasRight() (found bool) {
	isRight := func(n *state.Node) bool {
		d.trust = false // work that it could take counts, even if that should soon end
		defer func() { d.trust = !d.r.Trusted }()
		o, result := d.offerOn(n)
		return result == seated && o.isRight()
	}
	s := d.updatedSearch()
	if s.lastRight != nil && isRight(s.lastRight) {
		return true
	}
	d.promising(func(b *bound) (keep, more bool) {
		s.lastRight, found = b.node, isRight(b.node)
		return true, !found
	})
	return found
}
