package naive

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot/allot/events"
)

// victim is an allocation along with the rest of its gang.
type victim struct {
	*request
	work     []*allocation
	borrowed bool
	// ends is set for work that is trusted to end within the grace. It has no loss.
	ends events.Time
	loss amount
	// wanted is what the request wanted when it took the victim.
	wanted want
}

func (v victim) isTrusted() bool { return v.ends != 0 }

// rank breaks a tie in loss: borrowed work goes first, and then the lower priority.
func (v victim) rank() int { return one(!v.borrowed)<<32 + v.Priority }

// rankOf breaks a further tie towards the victim that shares the fewest queues with the request.
func (p plan) rankOf(v victim) int { return v.rank()<<16 - len(p.a.apart(p.r, v.request)) }

func cheaper(x, y victim) int {
	return cmp.Or(cmp.Compare(x.loss, y.loss), cmp.Compare(x.ends, y.ends), cmp.Compare(x.rank(), y.rank()), cmp.Compare(y.work[0].born, x.work[0].born))
}

func lossOf(victims []victim) (sum amount) {
	for _, v := range victims {
		sum += min(v.loss, endless-sum)
	}
	return sum
}

func workOf(victims []victim) (work []*allocation) {
	for _, v := range victims {
		work = append(work, v.work...)
	}
	return work
}

// ran is the time that all of a victim's members have run, in fixed point.
func (a *Allocator) ran(v victim) amount {
	return floor(amount(max(1, a.now-v.work[0].started)), amount(len(v.work))<<20, 1)
}

// victimsAmong returns those of some work that a plan has not taken, and that nothing but a guarantee could protect. The cheapest are first.
func (p plan) victimsAmong(work []*allocation) (victims []victim) {
	a, total := p.a, p.a.total(p.r.Partition)
	for _, x := range work {
		if x.isStopping() || slices.Contains(workOf(p.taken), x) || slices.Contains(workOf(victims), x) {
			continue
		}
		v := victim{request: x.request, work: x.withGang(), borrowed: a.borrows(x.request, x.node.Partition)}
		if share := a.share(x.Resources, total); p.trusts && a.endsWithinGrace(x) {
			v.ends = x.started + x.run
		} else {
			v.loss = max(1, floor(a.ran(v), share.num, share.den))
		}
		victims = append(victims, v)
	}
	return sorted(filter(victims, p.isInReach), cheaper)
}

func (a *Allocator) endsWithinGrace(x *allocation) bool {
	return !a.hasOverrun(x) && x.started+x.run <= a.now+a.grace()
}

func (a *Allocator) isPreemptible(r *request) bool {
	preemptible := inherited(a.queue(r.Queue), func(q *queue) *bool { return q.Preemptible })
	return preemptible == nil || *preemptible
}

func (p plan) isInReach(v victim) bool {
	switch {
	case v.app() == p.r.app() && slices.ContainsFunc(p.r.Constraints, func(c events.Constraint) bool { return c.Limit > 0 }):
		return false
	case v.isTrusted():
		return true
	case !p.a.isPreemptible(v.request):
		return false
	case v.borrowed:
		return true
	case v.Queue == p.r.Queue:
		return v.Priority < p.r.Priority && !p.sparesOwnLeaf
	}
	return !p.a.isProtected(v.work[0])
}

// needsDebt reports whether a victim that is in reach can be taken only if its queues owe the room.
func (p plan) needsDebt(v victim) bool { return !v.isTrusted() && !v.borrowed && v.Queue != p.r.Queue }

// use is what a queue would use once the plan was carried out.
func (p plan) use(q *queue, partition string) events.Resources {
	gone := filter(workOf(p.taken), func(x *allocation) bool { return q.holds(x.request) && x.node.Partition == partition })
	return plus(plus(p.a.use(q, partition), used(gone), -1), p.r.Resources, len(p.seated)*one(q.holds(p.r)))
}

// want is the whole gang, or the allocations that are seated and one more.
func (p plan) want(lacking []string) want {
	return want{p.r, max(p.r.unit()*one(!p.stepwise), len(p.seated)+1), lacking, p.stopped()}
}

func (p plan) taking(victims ...victim) plan {
	p.taken = slices.Concat(p.taken, victims)
	return p
}

// takingInOrder moves the opening's first victim after one that would otherwise owe nothing.
func (p plan) takingInOrder(v victim) plan {
	if p.last != nil && p.needsDebt(v) && !p.owes(v, v.wanted) {
		return p.sparing(*p.last).taking(v, *p.last)
	}
	return p.taking(v)
}

func (p plan) sparing(v victim) plan {
	p.taken = filter(p.taken, func(other victim) bool { return other.work[0] != v.work[0] })
	return p
}

// mayTake judges a victim that is in reach.
func (p plan) mayTake(v victim, w want) bool {
	return !p.needsDebt(v) || p.mightUse(v) && (p.owes(v, w) || p.owesBeforeLast(v, w))
}

func (p plan) owes(v victim, w want) bool {
	w.stopped = p.stopped()
	return p.a.owes(v.request, p.use, w)
}

// cover takes, from some work, the victims with the least loss that leave the plan lacking nothing. It reports whether there are any such.
// Only a queue's last victim may take it below its guarantee, so it tries them in two orders: the cheapest first, and the smallest first.
// Victims inside the request's branch may bring that within its guarantee, so it also tries the nearest first.
func (p plan) cover(work []*allocation, lacks func(plan) events.Resources) (plan, bool) {
	c := &cover{work: work, lacks: lacks, lacking: lacks(p).Names()}
	if len(c.lacking) == 0 {
		return p, true
	}
	victims := filter(p.victimsAmong(work), func(v victim) bool { return overlap(c.lacking, v.Resources.Names()) && p.mightTake(v) })
	cheapest := sorted(victims, func(x, y victim) int {
		return cmp.Or(cmp.Compare(x.loss, y.loss), one(!x.isTrusted())*cmp.Compare(p.rankOf(x), p.rankOf(y)))
	})
	orders := [][]victim{cheapest, sorted(victims, func(x, y victim) int { return p.size(x, c.lacking).compare(p.size(y, c.lacking)) })}
	nearer := func(x, y victim) int { return len(p.a.apart(p.r, x.request)) - len(p.a.apart(p.r, y.request)) }
	if slices.ContainsFunc(victims, func(v victim) bool { return nearer(v, victims[0]) != 0 }) {
		orders = append(orders, sorted(victims, nearer))
	}
	for _, order := range orders {
		c.steps = len(order) + 256
		c.extend(p, order)
	}
	return c.best, c.found
}

// cover is a search for victims, which may look at only so many.
type cover struct {
	lacking []string
	work    []*allocation
	lacks   func(plan) events.Resources
	steps   int

	best  plan
	found bool
}

// extend tries each of the remaining victims as a plan's next, for as long as they have enough between them.
func (c *cover) extend(p plan, rest []victim) {
	lacking := c.lacks(p)
	if len(lacking) == 0 {
		c.best, c.found = p, true
		return
	}
	var tried []victim
	for i, v := range rest {
		most := used(filter(workOf(rest[i:]), func(x *allocation) bool { return slices.Contains(c.work, x) }))
		if c.steps == 0 || slices.ContainsFunc(lacking.Names(), func(name string) bool { return most[name] < lacking[name] }) {
			return
		}
		c.steps--
		v.wanted = p.want(c.lacking)
		next := p.takingInOrder(v)
		helps := overlap(lacking.Names(), v.Resources.Names()) && !slices.ContainsFunc(tried, v.isLike)
		if helps && (!c.found || lossOf(next.taken) < lossOf(c.best.taken)) && p.mayTake(v, v.wanted) {
			tried = append(tried, v)
			c.extend(next, rest[i+1:])
		}
	}
}

// size is a victim's largest share of the partition, among some resources.
func (p plan) size(v victim, names []string) ratio {
	total := p.a.total(p.r.Partition)
	maps.DeleteFunc(total, func(name string, _ amount) bool { return !slices.Contains(names, name) })
	return largestShare(plus(events.Resources{}, v.Resources, len(v.work)*one(!v.isTrusted())), total)
}

// isLike reports whether two victims free the same room, from the same queue.
func (v victim) isLike(other victim) bool {
	return !v.Gang && !other.Gang && v.Queue == other.Queue && maps.Equal(v.Resources, other.Resources) &&
		(v.Resources[events.GPU]%events.Unit == 0 || slices.Equal(v.work[0].gpus, other.work[0].gpus))
}
