package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// stops sums up, by reason, the allocations of a request that have been told to stop. The state does not keep who they are stopped for.
func (a *Allocator) stops(r *state.Request) (stops []events.StopView) {
	for id := range a.s.OfRequest(r) {
		allocation := a.s.Allocation(id)
		reason := allocation.Stopping
		if reason == "" {
			continue
		}
		i := slices.IndexFunc(stops, func(stop events.StopView) bool { return stop.Reason == reason })
		if i < 0 {
			requeues := a.releaseOf(allocation, ending{reason: events.ReleasePreempted}).Requeued
			i, stops = len(stops), append(stops, events.StopView{Reason: reason, Requeues: requeues})
		}
		stops[i].Allocations++
		stops[i].Deadline = max(stops[i].Deadline, allocation.Deadline)
	}
	return stops
}
