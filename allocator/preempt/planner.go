// Package preempt works out which work to stop so that a request can start.
//
// It plans in a trial, with the checks that place work, so a plan that it
// returns is one that fits. It decides nothing itself.
package preempt

import (
	"github.com/allot/allot/allocator/index/fit"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// mostMembers bounds the allocations of a request, other than a gang, that one plan clears room for.
const mostMembers = 1024

// Plan is a way to make room.
type Plan struct {
	// Nodes has one for each allocation that it makes room for.
	Nodes []state.NodeID
	// Victims are in the order that they were chosen. All the members of a gang are among them.
	Victims []state.AllocationID
	// Displaced are the requests that lose their reservations.
	Displaced []state.RequestID
}

// Planner plans while no allocation starts or ends.
type Planner struct {
	s   *state.State
	fit *fit.Index
	// Work counts the steps that plans have taken. It depends on the state alone.
	Work int

	inLeaf map[state.AccountID][]victim
}

// NewPlanner returns a planner for the present state.
func NewPlanner(s *state.State, index *fit.Index) *Planner {
	return &Planner{s: s, fit: index, inLeaf: map[state.AccountID][]victim{}}
}

// Plan makes room for as many of a request's allocations as it can, and stops
// adding more once Work reaches the budget. The prospect says why it could make none.
func (p *Planner) Plan(id state.RequestID, budget int) (Plan, events.Prospect) {
	r := p.s.Request(id)
	switch {
	case !p.fit.EverFitsOn(r, r.Account):
		return Plan{}, events.ProspectNeverFits
	case !rules.OnlyMaxes(p.fit.Limits(r, r.Account)):
		return Plan{}, events.ProspectLimit
	}
	d := &draft{Planner: p, id: id, r: r, ask: &p.s.Shape(r.Shape).Ask, probe: p.fit.Probe(r), trial: p.fit.Trial()}
	d.unseated = r.GangSize()
	if !d.mightTakeAnything() {
		return Plan{}, d.whyNoVictims()
	}
	plan, prospect := d.plan(budget)
	p.Work += d.trial.Len()
	d.trial.Rewind(0)
	if prospect == events.ProspectPlanned && len(plan.Victims) == 0 && !d.startsAtOnce(&plan) {
		return Plan{}, events.ProspectAlreadyEnding
	}
	return plan, prospect
}

// plan leaves its suppositions in the trial.
func (d *draft) plan(budget int) (Plan, events.Prospect) {
	if d.r.Reservation != nil {
		d.trial.SetReservation(d.id, nil)
	}
	for id := range d.s.Stopping() {
		d.trial.SetGone(id, true)
	}
	d.firstOn = map[state.NodeID]int{}
	d.rankLeaves()
	anyVictim := d.hasVictims()
	for d.seatOne() && d.wantsMore(budget) {
		if !d.r.Gang {
			d.unseated = 1
			d.rankLeaves()
		}
	}
	switch {
	case len(d.nodes) >= d.r.GangSize():
		d.unseated = 0
		d.spare(0)
		return d.result(), events.ProspectPlanned
	case anyVictim && d.metHeldRoom:
		return Plan{}, events.ProspectAfterAnother
	case anyVictim:
		return Plan{}, events.ProspectNotEnough
	}
	return Plan{}, d.whyNoVictims()
}

func (d *draft) wantsMore(budget int) bool {
	if d.r.Gang {
		return d.unseated > 0
	}
	return len(d.nodes) < min(d.r.Pending(), mostMembers) && d.Work+d.trial.Len() < budget &&
		rules.OnlyMaxes(d.fit.Limits(d.r, d.r.Account))
}

// whyNoVictims says why there is nothing that the request may take.
func (d *draft) whyNoVictims() events.Prospect {
	if d.staysWithin(1) {
		return events.ProspectNothingToTake
	}
	return events.ProspectOverGuarantee
}

func (d *draft) result() Plan {
	plan := Plan{Nodes: d.nodes}
	for _, v := range d.taken {
		if v.reservation != nil {
			plan.Displaced = append(plan.Displaced, v.request)
		} else {
			plan.Victims = append(plan.Victims, d.allocationsOf(v)...)
		}
	}
	return plan
}

// startsAtOnce reports whether a plan that stops nothing lets the request start now.
// Otherwise it only waits for work that is already stopping, and no reservation need give way.
func (d *draft) startsAtOnce(plan *Plan) bool {
	if len(plan.Displaced) == 0 {
		return false
	}
	defer d.trial.Rewind(0)
	for _, id := range plan.Displaced {
		d.trial.SetReservation(id, nil)
	}
	if d.r.Reservation != nil {
		d.trial.SetReservation(d.id, nil)
	}
	for i, node := range plan.Nodes {
		if n := d.s.Node(node); d.probe.Fits(n) {
			d.trial.Grant(d.r, node)
			if len(d.fit.Cluster.ExceededMaxes(d.r)) == 0 {
				continue
			}
		}
		plan.Nodes = plan.Nodes[:i]
		break
	}
	return len(plan.Nodes) >= d.r.GangSize()
}
