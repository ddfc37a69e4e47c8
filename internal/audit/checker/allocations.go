package checker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/allot/allot/events"
)

type allocation struct {
	request *request
	node    *node
	gpus    []int
	started events.Time
}

func (c *Checker) allocate(r *request, f *events.Allocated) error {
	n := c.nodes[f.Node]
	switch {
	case n == nil:
		return fmt.Errorf("the node %s is not live", f.Node)
	case r.missing() == 0:
		return fmt.Errorf("nothing of %s waits", r.Request)
	case f.Allocation != r.Request.Allocation(r.granted):
		return fmt.Errorf("the next allocation is %s, not %s", r.Request.Allocation(r.granted), f.Allocation)
	case r.reservation != nil && !r.isHeld():
		return fmt.Errorf("%s starts, and keeps its reservation", r.Request)
	case f.Borrowed != (n.Partition != r.Partition):
		return fmt.Errorf("borrowed is %t of a request for %s that runs on %s", f.Borrowed, r.Partition, n.Partition)
	}
	a := &allocation{r, n, f.GPUs, c.now()}
	if err := cmp.Or(a.checkGrant(f.Grant), c.checkNode(r, n), a.checkDevices(), c.checkMaxes(r, n.Partition), c.checkApps(r), r.checkMember(f)); err != nil {
		return err
	}
	r.granted++
	if n.reservedBy == r {
		c.shrink(r.reservation, slices.Index(r.reservation.Nodes, n.Node))
	}
	c.run(f.Allocation, a)
	return nil
}

func (c *Checker) run(id events.AllocationID, a *allocation) {
	c.allocations[id], a.node.allocations[a] = a, true
	c.charge(a, +1)
}

func (c *Checker) release(r *request, f *events.Released) error {
	a := c.allocations[f.Allocation]
	switch {
	case a == nil || a.request != r:
		return fmt.Errorf("%s does not run", f.Allocation)
	case f.Started != a.started:
		return fmt.Errorf("%s started at %d, not at %d", f.Allocation, a.started, f.Started)
	}
	err := cmp.Or(a.checkGrant(f.Grant), c.checkGrace(r, f), c.forgetWarning(r, f))
	if !f.Requeued && !r.hasSurplus() {
		r.ended++
	}
	if r.Gang {
		r.loseMember(f, c.previous.Cause)
	}
	delete(c.allocations, f.Allocation)
	delete(a.node.allocations, a)
	c.charge(a, -1)
	return err
}

// checkGrant compares what a decision says about an allocation with the checker's own records.
func (a *allocation) checkGrant(g events.Grant) error {
	r, n := a.request, a.node
	if g.Queue != r.Queue || g.Node != n.Node || g.Partition != n.Partition || !maps.Equal(g.Resources, r.Resources) {
		return fmt.Errorf("the books have %s in %s, on %s of partition %s, with the resources of its request", g.Allocation, r.Queue, n.Node, n.Partition)
	}
	return nil
}

func (a *allocation) checkDevices() error {
	ask := a.request.Resources[events.GPU]
	if wanted := devicesFor(ask); len(a.gpus) != wanted || len(slices.Compact(slices.Sorted(slices.Values(a.gpus)))) != wanted {
		return fmt.Errorf("an ask of %s gpu takes %d different devices, not %v", ask.Text(events.GPU), wanted, a.gpus)
	}
	for _, device := range a.gpus {
		if !a.node.deviceTakes(device, ask) {
			return fmt.Errorf("device %d of %s is missing or too full", device, a.node.Node)
		}
	}
	return nil
}

func devicesFor(ask events.Quantity) int { return int((ask + events.Unit - 1) / events.Unit) }

// charge adds an allocation to all totals, or subtracts it if times is -1.
func (c *Checker) charge(a *allocation, times int) {
	r, n := a.request, a.node
	add(n.used, r.Resources, events.Quantity(times))
	for _, device := range a.gpus {
		count(n.devices, device, events.Quantity(times)*min(r.Resources[events.GPU], events.Unit))
	}
	r.running += times
	c.countInApp(r.app, &r.app.running, times)
	count(r.app.nodes, n, times)
	r.countOn(n, times)
	for _, path := range lineage(r.Queue) {
		c.used.add(account{path, n.Partition}, r.Resources, events.Quantity(times))
	}
}

// countInApp changes an app's running or holds counter, and updates runningApps if the app starts or stops.
func (c *Checker) countInApp(a *app, counter *int, change int) {
	before := a.started()
	*counter += change
	if before != a.started() {
		for _, path := range lineage(a.queue) {
			count(c.runningApps, path, change)
		}
	}
}
