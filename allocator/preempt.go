package allocator

import (
	"iter"
	"slices"

	"github.com/allot/allot/allocator/preempt"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// planningBudget bounds the steps that planning takes in each half of a tick. Weighing the work that runs is extra, and is done once.
const planningBudget = 125_000

// planPreemption clears room for the requests that have waited long enough, leaf by leaf in the order that they are served.
// If the budget runs out, it spends a second one from another request at each tick, so that none is skipped for ever.
func (a *Allocator) planPreemption() {
	if !a.s.Policy.Preemption.Enabled {
		return
	}
	planner, leaves := preempt.NewPlanner(a.s, a.fit, a.order), a.order.Leaves()
	planner.Keep(&a.listings)
	for len(leaves) > 0 && planner.Work < planningBudget {
		if !a.preemptIn(leaves[0], planner) && planner.Work < planningBudget {
			leaves = leaves[1:]
		}
	}
	if len(leaves) > 0 {
		a.preemptInRotation(leaves, planner)
	}
	a.wantTick(planner.Next)
}

// mayPreempt yields, in order, one of each kind of request in a leaf that has waited long enough and has no clearing.
func (a *Allocator) mayPreempt(leaf state.AccountID) iter.Seq[state.RequestID] {
	return a.order.MightPreempt(leaf, a.s.Now.Add(-*a.s.Policy.Preemption.After))
}

func (a *Allocator) mayPreemptAt(r *state.Request) events.Time {
	return r.WaitingSince.Add(*a.s.Policy.Preemption.After)
}

// preemptIn carries out a plan for the first request of a leaf that has one, and reports whether any had.
func (a *Allocator) preemptIn(leaf state.AccountID, planner *preempt.Planner) bool {
	for id := range a.mayPreempt(leaf) {
		r := a.s.Request(id)
		switch {
		case planner.Work >= planningBudget:
			return false
		case planner.MightTakeFor(r):
			if a.preemptFor(r, planner) {
				return true
			}
		case a.s.Leaf(r).Policy.Ordering != events.OrderingFair:
			return false // those behind it have no higher priority
		}
	}
	return false
}

func (a *Allocator) preemptInRotation(leaves []state.AccountID, planner *preempt.Planner) {
	var ready []state.RequestID
	for _, leaf := range leaves {
		ready = slices.AppendSeq(ready, a.mayPreempt(leaf))
	}
	first := a.rotation(max(1, len(ready)))
	ready, planner.Work = slices.Concat(ready[first:], ready[:first]), 0
	for ; len(ready) > 0 && planner.Work < planningBudget; ready = ready[1:] {
		a.preemptFor(a.s.Request(ready[0]), planner)
	}
}

// preemptFor carries out a request's plan, unless it has none or will have given up before the room is free.
func (a *Allocator) preemptFor(r *state.Request, planner *preempt.Planner) bool {
	plan, prospect := planner.Plan(r, 2*planningBudget)
	if prospect != events.ProspectPlanned || r.MaxWait != nil && r.WaitingSince.Add(*r.MaxWait) < plan.Deadline {
		return false
	}
	overridden := a.reservationsInTheWay(r, plan.Spots)
	a.claim(r, state.Claim{Kind: state.Clearing, Spots: plan.Spots, Deadline: plan.Deadline}, plan.Deadline, plan.Trusts)
	for _, id := range plan.Victims {
		a.warn(id, events.StopPreemption, r.ID)
	}
	a.notePutOff(overridden)
	a.dropSurplusClaims(r)
	planner.CarriedOut(r, &plan)
	return true
}
