package checker

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/allot/allot/events"
)

type allocation struct {
	request *request
	node    *node
	gpus    []int
	started events.Time
	// number is the last part of its id.
	number, index int
	task          Task // as it was at the start
	// These are set once it has been told to stop.
	stopping events.StopReason
	deadline events.Time
}

func (a *allocation) id() events.AllocationID { return a.request.Request.Allocation(a.number) }

func (c *Checker) allocate(r *request, f *events.Allocated) error {
	n := c.nodes[f.Node]
	switch {
	case n == nil:
		return fmt.Errorf("the node %s is not live", f.Node)
	case r.missing() == 0:
		return fmt.Errorf("nothing of %s waits", r.Request)
	case r.Blocked:
		return fmt.Errorf("%s is blocked", r.Request)
	case r.isAtMaxRunning():
		return fmt.Errorf("%s has reached its max_running of %d", r.Request, r.MaxRunning)
	case f.Allocation != r.Request.Allocation(r.granted):
		return fmt.Errorf("the next allocation is %s, not %s", r.Request.Allocation(r.granted), f.Allocation)
	case c.firstRules && len(r.claims) > 0 && !r.isHeld():
		return fmt.Errorf("%s starts, and keeps its reservation", r.Request)
	case f.Borrowed != (n.Partition != r.Partition):
		return fmt.Errorf("borrowed is %t of a request for %s that runs on %s", f.Borrowed, r.Partition, n.Partition)
	}
	a := &allocation{request: r, node: n, gpus: f.GPUs, started: c.now(), number: r.granted}
	err := cmp.Or(a.checkGrant(f.Grant), c.checkNode(r, n), a.checkDevices(), c.checkClearings(r, n), c.checkMaxes(r, n.Partition),
		c.checkApps(r), r.checkMember(f), c.checkExpectedRun(r, f.ExpectedRun), c.beginTurn(r, f),
		c.checkGoneInTime(r, n, f.ExpectedRun), c.checkNotKeptOff(r, n), c.checkUnblockings(), c.takeIndex(a, f))
	if err != nil {
		return err
	}
	r.granted++
	if n.claims[r.clearing] > 0 {
		c.shrink(r.clearing, slices.Index(r.clearing.Nodes, n.Node))
	}
	c.run(a)
	return nil
}

// checkExpectedRun holds an expected run to the request's estimate, to what it had run when it was preempted, and to max_run.
func (c *Checker) checkExpectedRun(r *request, run events.Duration) error {
	least, most := max(r.Estimate, r.leastRun), events.Duration(math.MaxInt64)
	if limit := c.maxRun(r); limit > 0 {
		most = limit + c.grace(r)
	}
	least = min(least, most)
	if r.Estimate > 0 {
		most = least
	}
	if !c.firstRules && (run < least || run > most) {
		return fmt.Errorf("the expected run of %v does not agree with the estimate, an earlier run or max_run", time.Duration(run))
	}
	return nil
}

func (c *Checker) run(a *allocation) {
	if a.request.allocations == nil {
		a.request.allocations = map[*allocation]bool{}
	}
	c.allocations[a.id()], a.node.allocations[a], a.request.allocations[a] = a, true, true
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
	err := cmp.Or(a.checkGrant(f.Grant), c.checkIndex(a, f.Index), c.checkGrace(a, f), a.checkStopped(f),
		c.checkLosses(a, f), c.checkRerun(a, f), c.checkStrikes(a, f))
	c.forgetWarning(a)
	c.settleIndex(a, f)
	r.leastRun, r.earnsTurns = max(r.leastRun, f.LeastRun), r.earnsTurns || f.Reason == events.ReleasePreempted
	if r.Gang {
		r.loseMember(f, c.previous.Cause)
	}
	delete(c.allocations, f.Allocation)
	delete(a.node.allocations, a)
	delete(r.allocations, a)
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
		if a.node.deviceIsOutOfService(device) {
			return fmt.Errorf("device %d of %s is unhealthy or in maintenance", device, a.node.Node)
		}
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
	c.used.addAlong(account{r.Queue, n.Partition}, r.Resources, times)
	if n.isOutOfService() {
		c.idle.add(n.Partition, r.Resources, events.Quantity(-times))
	}
	if a.stopping != "" {
		c.chargeStopping(a, times)
	}
}

func (c *Checker) chargeStopping(a *allocation, times int) {
	add(a.node.stopping, a.request.Resources, events.Quantity(times))
	c.stopping.addAlong(account{a.request.Queue, a.node.Partition}, a.request.Resources, times)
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
