package naive

import (
	"cmp"
	"slices"

	"github.com/allot/allot/events"
)

func (a *Allocator) place() {
	for x := a.nextGrant(); x != nil; x = a.nextGrant() {
		x = a.yieldToPriority(x)
		x.granted++
		x.add()
		a.emit(&events.Allocated{Grant: x.grant(), GPUs: x.gpus, Payload: x.Payload, Borrowed: x.node.Partition != x.Partition})
		a.wrapUp(x.request)
	}
}

// nextGrant returns an allocation for the first request in order that can be placed, or nil.
func (a *Allocator) nextGrant() *allocation {
	for _, borrowing := range []bool{false, true} {
		for _, partition := range a.partitions() {
			for _, r := range a.inOrder(a.queue(events.RootQueue), partition, a.waitingFor(partition, borrowing)) {
				if x := a.offer(r, partition, a.allChecks(r)); x != nil {
					return x
				}
			}
		}
	}
	return nil
}

// offer returns the allocation that a request would get on a partition, or nil.
func (a *Allocator) offer(r *request, partition string, checks []check) *allocation {
	fitting := filter(a.nodesOf(partition), func(n *node) bool { return passes(n, checks) })
	if len(fitting) == 0 || len(a.limits(r, partition)) > 0 {
		return nil
	}
	remoteness := a.remoteness(r)
	best := slices.MinFunc(fitting, func(x, y *node) int {
		placement := a.share(used(x.running), x.Resources).compare(a.share(used(y.running), y.Resources))
		if a.config.Placement == events.PlacementPack {
			placement = -placement
		}
		return cmp.Or(remoteness(x)-remoteness(y), placement, cmp.Compare(x.Node, y.Node))
	})
	return &allocation{r, r.Request.Allocation(r.granted), best, best.devicesFor(r.Resources[events.GPU]), a.now}
}

// yieldToPriority gives the room to a more urgent request of the same app
// instead, if that one only declines it and would be left with no other.
func (a *Allocator) yieldToPriority(next *allocation) *allocation {
	partition := next.node.Partition
	declining := filter(a.waiting(), func(r *request) bool {
		mayTake := r.Partition == partition || a.borrows(r, partition) && a.borrows(next.request, partition)
		return r.app() == next.app() && r.Priority > next.Priority && mayTake && (a.reachByTime(r) < elsewhere || a.waitsToBorrow(r))
	})
	for _, urgent := range slices.SortedFunc(slices.Values(declining), fifo) {
		if instead := a.offer(urgent, partition, a.hardChecks(urgent)); instead != nil && !a.fitsAfter(urgent, next) {
			return a.yieldToPriority(instead)
		}
	}
	return next
}

func (a *Allocator) fitsAfter(r *request, next *allocation) bool {
	next.add()
	defer next.remove()
	return slices.ContainsFunc(a.partitionsFor(r), func(partition string) bool {
		return a.offer(r, partition, a.hardChecks(r)) != nil
	})
}
