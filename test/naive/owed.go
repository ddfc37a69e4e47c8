package naive

import (
	"slices"

	"github.com/allot/allot/events"
)

// usage says what counts as a queue's on a partition.
type usage func(q *queue, partition string) events.Resources

// use is what runs and has not been told to stop, and what is being cleared.
func (a *Allocator) use(q *queue, partition string) events.Resources {
	staying := slices.DeleteFunc(a.charged(q, partition), (*allocation).isStopping)
	return plus(used(staying), keptBy(filter(a.claimsUnder(q, partition), (*claim).isClearing)), 1)
}

// want is some allocations of a request, and the resources that they lack.
type want struct {
	*request
	allocations int
	lacking     []string
	stopped     []*allocation // what its plan would stop
}

// apart returns the queues of a request that are below the one that it has in common with another. The last is its branch.
func (a *Allocator) apart(r, other *request) []*queue {
	return filter(a.queue(r.Queue).lineage(), func(q *queue) bool { return !q.holds(other) })
}

// owes reports whether what a holder has is owed to another request. Has says what each of the holder's queues counts as using.
func (a *Allocator) owes(holder *request, has usage, w want) bool {
	own := a.apart(w.request, holder)
	if len(own) == 0 || !a.staysWithin(own[len(own)-1], w) {
		return false
	}
	wanted := a.guarantee(own[len(own)-1], w.Partition)
	return !slices.ContainsFunc(a.apart(holder, w.request), func(q *queue) bool {
		use, guarantee := has(q, w.Partition), a.guarantee(q, w.Partition)
		// Where neither has a guarantee of a resource, the holder must be over in another, or have none at all.
		share := largestShare(use, guarantee)
		overAnyway := share.num > share.den || len(positive(guarantee)) == 0
		return !slices.ContainsFunc(w.lacking, func(name string) bool {
			return holder.Resources[name] > 0 && use[name] > guarantee[name] && (guarantee[name]+wanted[name] > 0 || overAnyway)
		})
	})
}

// staysWithin judges what a request lacks or, if the queue has a guarantee of none of that, all that it asks for.
func (a *Allocator) staysWithin(q *queue, w want) bool {
	guarantee, use := a.guarantee(q, w.Partition), a.useWith(q, w)
	isGuaranteed := func(name string) bool { return guarantee[name] > 0 }
	judged := filter(w.lacking, isGuaranteed)
	if len(judged) == 0 {
		judged = filter(w.Resources.Names(), isGuaranteed)
	}
	judged = filter(judged, a.blocks)
	return len(judged) > 0 && !slices.ContainsFunc(judged, func(name string) bool { return use[name] > guarantee[name] })
}

// useWith is what one of a request's own queues would use if it had what it wants.
func (a *Allocator) useWith(q *queue, w want) events.Resources {
	freed := used(filter(w.stopped, func(x *allocation) bool { return q.holds(x.request) }))
	return plus(plus(a.use(q, w.Partition), freed, -1), w.Resources, w.allocations)
}

// endsUpOver reports whether a request with no clearing would take its leaf over its guarantee, in anything that it uses.
func (a *Allocator) endsUpOver(r *request) bool {
	leaf := a.queue(r.Queue)
	guarantee, use := a.guarantee(leaf, r.Partition), plus(a.use(leaf, r.Partition), r.Resources, r.unit())
	return !a.isHeld(r) && slices.ContainsFunc(r.Resources.Names(), func(name string) bool { return use[name] > guarantee[name] })
}

func (a *Allocator) startsUnprotected(p *placement) bool {
	return a.config.Preemption.Enabled && p.partition() == p.Partition && a.endsUpOver(p.request) && a.protectedUntil(p) == 0
}

// yieldToOwed gives the room to a request that fits now instead, if a placement would leave it none and owe it that.
func (a *Allocator) yieldToOwed(next *placement) *placement {
	var yielded []*request
	for a.startsUnprotected(next) {
		yielded = append(yielded, next.request)
		owed := a.firstOwed(next, yielded)
		if owed == nil {
			owed = a.firstPassingRival(next, yielded)
		}
		if owed == nil {
			break
		}
		a.noteYielded(next.request)
		next = owed
	}
	return next
}

func (a *Allocator) firstOwed(next *placement, except []*request) *placement {
	for _, r := range a.served(next.Partition, false) {
		if r.Queue == next.Queue || slices.Contains(except, r) {
			continue
		}
		if now := a.offer(r, r.Partition, a.allChecks(r)); now != nil && a.isOwedAfter(now, next) {
			return now
		}
	}
	return nil
}

// isOwedAfter reports whether a request that fits now could go nowhere after a placement, which would owe it the room.
func (a *Allocator) isOwedAfter(now, next *placement) bool {
	defer a.save()()
	for _, n := range next.nodes {
		a.allocationOn(next.request, n).enter()
	}
	r, w := now.request, want{request: now.request, allocations: len(now.nodes) * one(!a.isHeld(now.request))} // a clearing counts as used already
	for _, n := range unique(now.nodes) {
		w.lacking = append(w.lacking, a.lacksOn(r, n.withMore(r, count(now.nodes, n)-1)).Names()...)
	}
	for _, limit := range a.maxes(r, r.Partition) {
		w.lacking = append(w.lacking, limit.Key)
	}
	return a.owes(next.request, a.use, w) && a.offer(r, r.Partition, a.allChecks(r)) == nil
}

// lacksOn returns how much more a node needs for one allocation. If only the division of its free GPU is wrong, that is the least amount.
func (a *Allocator) lacksOn(r *request, n *node) events.Resources {
	lacking := events.Resources{}
	for name, ask := range r.Resources {
		if a.blocks(name) && n.seats(name, ask) == 0 {
			lacking[name] = max(1, usedOf(n.running, name)+ask-n.Resources[name])
		}
	}
	return lacking
}
