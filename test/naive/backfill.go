package naive

import (
	"slices"

	"github.com/allot/allot/events"
)

// newcomer is work that might start now, and be gone by some time.
type newcomer struct {
	*request
	until     events.Time
	onlyTurns bool // no other kind of claim binds it
}

func (a *Allocator) newcomer(r *request) newcomer {
	return newcomer{request: r, until: a.endIfStarted(r)}
}

// binding returns those of some claims that bind a newcomer, and begin before it ends.
func (f forecast) binding(w newcomer, claims []*claim, own *claim) []*claim {
	return filter(claims, func(c *claim) bool {
		return (!w.onlyTurns || c.kind == turn) && f.binds(c, w.request, own) && f.begin(c) < w.until
	})
}

// inTheWayOn returns the claims on a node that bind a newcomer, if so many of its allocations would delay any.
func (a *Allocator) inTheWayOn(w newcomer, n *node, allocations int) []*claim {
	if !a.delaysClaimOn(w, n, allocations) {
		return nil
	}
	return a.forecast().binding(w, a.claimsOn(n), a.usedUpOn(w.request, n))
}

func (a *Allocator) delaysClaimOn(w newcomer, n *node, allocations int) bool {
	f, own := a.forecast(), a.usedUpOn(w.request, n)
	claims := a.notPassed(w.request, a.claimsOn(n), func() []string { return a.contestedOn(w.request, n, n) })
	return f.delaysAny(w, n, allocations, f.binding(w, claims, own)) ||
		isBeyondClearing(own, n, allocations) && f.delaysAny(w, n, allocations, f.binding(w, claims, nil))
}

// isBeyondClearing reports whether a claim is a gang's clearing with no places on a node for so many more members. It gives those no seniority.
func isBeyondClearing(c *claim, n *node, more int) bool {
	if c == nil || !c.isClearing() || !c.owner.Gang {
		return false
	}
	return len(filter(n.running, func(x *allocation) bool { return x.request == c.owner }))+more > count(c.nodes, n)
}

func (f forecast) delaysAny(w newcomer, n *node, allocations int, binding []*claim) bool {
	if len(binding) == 0 {
		return false
	}
	a := f.Allocator
	started := n.withMore(w.request, allocations).running[len(n.running):]
	for _, c := range binding {
		gone, tenants := func(x *allocation) bool { return a.surelyEndsBy(x, f.begin(c)) }, f.inUse(binding, f.begin(c))
		if c.isClearing() {
			gone, tenants = func(x *allocation) bool { return x.isStopping() && a.surelyEndsBy(x, c.deadline) }, clearedBy(binding, c.deadline)
		}
		if !a.leavesRoom(w.request, n.lacking(gone).with(started...), n, tenants) {
			return true
		}
	}
	return false
}

func clearedBy(claims []*claim, at events.Time) []*claim {
	return filter(claims, func(c *claim) bool { return c.isClearing() && c.deadline <= at })
}

// leavesRoom reports whether a view of a node has room for some claims, in the resources that a request uses.
func (a *Allocator) leavesRoom(r *request, view, n *node, claims []*claim) bool {
	for _, c := range claims {
		for name, ask := range c.owner.Resources {
			if a.blocks(name) && r.Resources[name] > 0 && view.seats(name, ask) < count(c.nodes, n) {
				return false
			}
		}
		view = withClaims(view, n, c)
	}
	return true
}

func (a *Allocator) delaysClaim(r *request, n *node, allocations int) bool {
	return len(a.claimsOn(n)) > 0 && a.delaysClaimOn(a.newcomer(r), n, allocations)
}

// keptFrom returns how much of the headroom under a max is kept from a newcomer, and by which claims.
// That is the most by which they should raise the queue's use before it ends.
func (a *Allocator) keptFrom(w newcomer, m headroom) (kept amount, by []*claim) {
	f := a.forecast()
	claims := a.notPassed(w.request, m.claims, func() []string { return a.contestedUnderMaxes(w.request, w.unit()) })
	binding := f.binding(w, claims, first(a.ownClaims(w.request, m.partition)))
	for _, c := range filter(binding, (*claim).isClearing) {
		stopped := filter(m.work, func(x *allocation) bool { return x.isStopping() && x.deadline <= c.deadline })
		kept = max(kept, keptBy(clearedBy(binding, c.deadline))[m.name]-usedOf(stopped, m.name))
	}
	for _, c := range binding {
		gone := filter(m.work, func(x *allocation) bool { return x.isStopping() || a.surelyEndsBy(x, f.begin(c)) })
		kept = max(kept, keptBy(f.inUse(binding, f.begin(c)))[m.name]-usedOf(gone, m.name))
	}
	return kept, filter(binding, func(c *claim) bool { return c.owner.Resources[m.name] > 0 })
}

// inTheWayUnderMaxes returns the claims that keep some allocations of a newcomer from headroom, the most senior first.
func (a *Allocator) inTheWayUnderMaxes(w newcomer, partition string, allocations int) (claims []*claim) {
	for _, m := range a.contestedMaxes(w.request, partition, allocations) {
		if kept, by := a.keptFrom(w, m); kept > max(0, m.spare()) {
			claims = append(claims, by...)
		}
	}
	return sorted(unique(claims), bySeniority)
}

// dueUntil returns until when a placement that overruns is taken to be about to end, or 0 unless it starts beside a late reservation.
func (a *Allocator) dueUntil(p *placement) (until events.Time) {
	endless := newcomer{request: p.request, until: never}
	var beside []*claim
	for _, m := range a.contestedMaxes(p.request, p.partition(), p.unit()) {
		beside = append(beside, filter(a.forecast().binding(endless, m.claims, first(a.ownClaims(p.request, m.partition))), func(c *claim) bool { return c.owner.Resources[m.name] > 0 })...)
	}
	competes := func(c *claim) bool { return overlap(c.owner.Resources.Names(), p.Resources.Names()) }
	for _, n := range unique(p.nodes) {
		beside = append(beside, filter(a.forecast().binding(endless, a.claimsOn(n), a.usedUpOn(p.request, n)), competes)...)
	}
	for _, c := range slices.DeleteFunc(beside, (*claim).isClearing) {
		if late := a.now - c.firstStart; late > 0 {
			until = max(until, a.now+late)
		}
	}
	return until
}
