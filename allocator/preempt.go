package allocator

import (
	"github.com/allot/allot/allocator/index/fit"
	"github.com/allot/allot/allocator/preempt"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// planningBudget bounds the steps that planning takes in each half of a tick.
const planningBudget = 50_000

// planPreemption clears room for the first requests of each leaf, in the order that they are served. If the budget runs out, it
// spends a second one, starting at a different request each second, so that none is skipped for ever.
func (a *Allocator) planPreemption() {
	if !a.s.Policy.Preemption.Enabled {
		return
	}
	var ready []state.RequestID
	for _, id := range a.frontOf(a.order.Leaves()) {
		if at := a.mayPreemptAt(a.s.Request(id)); at > a.s.Now {
			a.step.tickDue = state.Earliest(a.step.tickDue, at)
		} else if !a.s.Request(id).IsHeld() {
			ready = append(ready, id)
		}
	}
	planner := preempt.NewPlanner(a.s, a.fit)
	if rest := a.preemptFor(ready, planner); len(rest) > 0 {
		a.preemptFor(rest[a.s.Second()%int64(len(rest)):], planner)
		a.step.tickDue = state.Earliest(a.step.tickDue, events.Time(a.s.Second()+1)*1000)
	}
}

func (a *Allocator) mayPreemptAt(r *state.Request) events.Time {
	return r.WaitingSince.Add(*a.s.Policy.Preemption.After)
}

// preemptFor plans for requests until the budget is spent, and returns those that it did not reach.
func (a *Allocator) preemptFor(requests []state.RequestID, planner *preempt.Planner) []state.RequestID {
	for planner.Work = 0; len(requests) > 0 && planner.Work < planningBudget; requests = requests[1:] {
		if plan, prospect := planner.Plan(requests[0], planningBudget); prospect == events.ProspectPlanned {
			a.carryOut(a.s.Request(requests[0]), &plan)
		}
	}
	return requests
}

func (a *Allocator) carryOut(r *state.Request, plan *preempt.Plan) {
	a.unreserve(r)
	for _, id := range plan.Displaced {
		a.unreserve(a.s.Request(id))
	}
	clear := a.s.Now.Add(*a.s.Policy.Preemption.Grace)
	for id := range a.s.Stopping() {
		clear = max(clear, a.s.Allocation(id).Deadline) // grace may have been longer when these were warned
	}
	a.emitReserved(r, &state.Reservation{Spots: fit.SpotsOf(plan.Nodes), Seniority: a.s.N + 1, Held: true, Deadline: clear})
	for _, id := range plan.Victims {
		a.warn(id, events.StopPreemption, r.ID)
	}
}
