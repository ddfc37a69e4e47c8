package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// warn tells an allocation and the rest of its gang to stop, unless they have been told.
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

// stopOverdue warns the work that has reached its max_run, and releases the work whose grace is over.
func (a *Allocator) stopOverdue() {
	for id := range a.timers.due(maxRunEnds, a.s.Now) {
		a.warn(state.AllocationID(id), events.StopMaxRun, "")
	}
	for id := range a.timers.due(graceEnds, a.s.Now) {
		a.end(state.AllocationID(id), events.ReleasePreempted, 0)
	}
}
