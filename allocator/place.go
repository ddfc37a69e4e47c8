package allocator

import (
	"github.com/allot/allot/allocator/index/fit"
	"github.com/allot/allot/allocator/index/order"
	"github.com/allot/allot/allocator/invariants"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// placement is a grant that is about to be made: a request, and its node or, for a gang, the node of each member.
type placement struct {
	request state.RequestID
	nodes   []state.NodeID
	// passes is true if it takes room from reservations that owe it.
	passes bool
}

// place grants allocations and makes reservations, until nothing more changes.
func (a *Allocator) place() {
	a.endBlocks()
	a.reshare()
	if lapses := a.timers.earliest(clearingEnds); !a.unplaced && (lapses == 0 || lapses > a.s.Now) {
		return
	}
	a.fit.Claims.ForgetMaxTimers()
	a.grantAlone()
	a.grantAll()
	for a.expireClearings() {
		a.grantAll()
	}
	a.unplaced = false
	a.setClusterTimer(recheck, state.Earliest(a.fit.Claims.NextChange(), rules.NextLimitEnd(a.s)))
}

// grantAlone makes the first grant to a new request when no other waits. That needs no search of the order.
func (a *Allocator) grantAlone() {
	if r := a.s.Request(a.step.alone); a.step.alone != 0 && len(a.fit.Limits(r, r.Account)) == 0 {
		a.placer.nodes = a.fit.Probe(r).Find(a.placer.nodes[:0], a.s.Account(r.Account).Partition)
		if len(a.placer.nodes) > 0 {
			a.grant(placement{request: a.step.alone, nodes: a.placer.nodes})
		}
	}
	a.fileAlone()
}

// grantAll grants one allocation at a time, each to the first request in order that can be placed.
func (a *Allocator) grantAll() {
	for a.search() {
		a.serve(a.placer.found, placement{request: a.placer.found.Request, nodes: a.placer.nodes})
	}
	a.reserveAfterTies()
}

// serve grants a candidate its placement, unless another request must reserve or start first.
func (a *Allocator) serve(c order.Candidate, p placement) {
	if a.reserveAhead(c) {
		return
	}
	p = a.yieldToOwed(a.yieldToTurn(a.yieldToPriority(p)))
	a.noteTies(p)
	a.grant(p)
}

// search reports whether any request can be placed, and leaves the first in a.placer.
func (a *Allocator) search() bool {
	a.placer.a, a.placer.Index = a, a.fit
	a.fit.WakeForClaims()
	found := a.order.Search(&a.placer)
	if invariants.Enabled && invariants.Affordable(a.Objects()) {
		a.verifySearch(found)
	}
	return found
}

// placer stops a search at the first candidate that can be placed.
type placer struct {
	*fit.Index
	a     *Allocator
	found order.Candidate
	nodes []state.NodeID
}

// Try implements [order.Placer].
func (p *placer) Try(c order.Candidate) order.Step {
	s := p.a.s
	r, partition := s.Request(c.Request), s.Account(c.Account).Partition
	if c.Asleep && !p.wake(c, partition) {
		return order.NextLane
	}
	p.ParkNeverFitting(r)
	if limits := p.Limits(r, c.Account); len(limits) > 0 {
		return p.skip(c, limits)
	}
	strict := rules.InStrictLeaf(s, r)
	if strict && !p.EverFits(r) {
		return order.NextLane
	}
	probe := p.Probe(r)
	p.found, p.nodes = c, probe.Find(p.nodes[:0], partition)
	if len(p.nodes) > 0 {
		return order.Stop
	}
	// Only a search can wake a lane, and in a strict leaf the search may stop short of it.
	if !strict && probe.CanSleep() {
		p.a.order.SetAsleep(c.Lane, true)
		p.noteClaims(c, probe)
	}
	return order.NextLane
}

// skip says how a search goes on from a candidate that limits stop.
func (p *placer) skip(c order.Candidate, limits []events.Limit) order.Step {
	for i := range limits {
		switch code := limits[i].Code; {
		// Strict order also stops every request that ranks further back, unless that has held room.
		case code == events.LimitStrictOrder && p.a.s.Account(p.a.s.Request(c.Request).Account).HeldCount == 0:
			return order.NextLeaf
		case rules.IsTimed(code):
			p.a.order.Park(c.Request, order.UntilTimer)
		case code == events.LimitUser:
			p.a.order.StoppedByUserLimit(c)
		}
	}
	return order.NextLane
}

// wake wakes a candidate if it fits on a node that has gained room, or if what stops it there could pass at any moment.
func (p *placer) wake(c order.Candidate, partition state.PartitionID) bool {
	probe := p.Probe(p.a.s.Request(c.Request))
	for _, id := range p.a.order.Grown(c.Lane) {
		if n := p.a.s.Node(id); n.PartitionID == partition && (probe.Fits(n) || !probe.CanSleep()) {
			p.a.order.SetAsleep(c.Lane, false)
			return true
		}
	}
	p.noteClaims(c, probe)
	return false
}

func (p *placer) noteClaims(c order.Candidate, probe *fit.Probe) {
	if probe.MetClaim() {
		p.a.order.StoppedByClaim(c.Lane, p.StandingOf(probe.Request))
	}
}
