package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/fit"
	"github.com/allot/allot/allocator/order"
	"github.com/allot/allot/allocator/preempt"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// planningBudget bounds the steps that planning takes in each half of a tick.
const planningBudget = 50_000

// planPreemption clears room for the first requests of each leaf, in the order
// that they are served. If that is too much for one tick, a second half starts
// at a place that the second picks, so that none is passed over for ever.
func (a *Allocator) planPreemption() {
	if !a.s.Policy.Preemption.Enabled {
		return
	}
	var ready []state.RequestID
	for _, id := range a.frontOf(a.order.Leaves()) {
		if at := a.mayPreemptAt(a.s.Request(id)); at > a.s.Now {
			a.step.tickDue = order.Earliest(a.step.tickDue, at)
		} else if !a.s.Request(id).IsHeld() {
			ready = append(ready, id)
		}
	}
	planner := preempt.NewPlanner(a.s, a.judge)
	if rest := a.preemptFor(ready, planner); len(rest) > 0 {
		a.preemptFor(rest[a.s.Second()%int64(len(rest)):], planner)
		a.step.tickDue = order.Earliest(a.step.tickDue, events.Time(a.s.Second()+1)*1000)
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

// warn tells an allocation to stop, along with the rest of its gang, unless it has been told.
func (a *Allocator) warn(id state.AllocationID, reason events.StopReason, beneficiary events.RequestID) {
	r := a.s.Request(a.s.Allocation(id).Request)
	members := []state.AllocationID{id}
	if r.Gang && a.s.Allocation(id).Stopping == "" {
		members = slices.Collect(a.s.OfRequest(r))
	}
	for _, member := range members {
		if allocation := a.s.Allocation(member); allocation.Stopping == "" {
			a.emit(&events.Preempting{
				Allocation: r.ID.Allocation(allocation.K), Request: r.ID, Node: a.s.Node(allocation.Node).Node,
				Deadline: a.s.Now.Add(*a.s.Policy.Preemption.Grace), Reason: reason, For: beneficiary,
			})
		}
	}
}

// stopOverdue warns the work that has reached its max_run, and releases that whose grace is over.
func (a *Allocator) stopOverdue() {
	for id, at := a.s.FirstToOverrun(); id != 0 && at <= a.s.Now; id, at = a.s.FirstToOverrun() {
		a.warn(id, events.StopMaxRun, "")
	}
	for id, at := a.s.FirstToStop(); id != 0 && at <= a.s.Now; id, at = a.s.FirstToStop() {
		a.end(id, events.ReleasePreempted, 0)
	}
}

// preemptionOutlook says what preemption would do for a request, or why nothing.
func (a *Allocator) preemptionOutlook(id state.RequestID) *events.PreemptionOutlook {
	r := a.s.Request(id)
	if !a.s.Policy.Preemption.Enabled || r.IsHeld() {
		return nil
	}
	plan, prospect := preempt.NewPlanner(a.s, a.judge).Plan(id, planningBudget)
	switch {
	case prospect != events.ProspectPlanned:
		return &events.PreemptionOutlook{Prospect: prospect}
	case !slices.Contains(a.frontOf([]state.AccountID{r.Account}), id):
		return &events.PreemptionOutlook{Prospect: events.ProspectFarBack, Victims: len(plan.Victims)}
	}
	return &events.PreemptionOutlook{Prospect: prospect, At: a.mayPreemptAt(r), Victims: len(plan.Victims)}
}
