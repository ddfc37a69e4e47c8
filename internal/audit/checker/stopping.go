package checker

import (
	"cmp"
	"fmt"
	"math"

	"github.com/allot/allot/events"
)

const never events.Time = math.MaxInt64

func (c *Checker) warn(r *request, f *events.Preempting) error {
	a := c.allocations[f.Allocation]
	switch deadline := c.now().Add(*c.config.Preemption.Grace); {
	case a == nil || a.request != r || a.node.Node != f.Node:
		return fmt.Errorf("%s does not run on %s", f.Allocation, f.Node)
	case c.warnings[f.Allocation] != nil:
		return fmt.Errorf("%s has been told to stop already", f.Allocation)
	case f.Deadline != deadline:
		return fmt.Errorf("the grace ends at %d, not at %d", deadline, f.Deadline)
	}
	// Only the first member of a gang needs a reason to be stopped. The others stop with it.
	if !r.Gang || r.warned == 0 {
		if err := c.checkRightToStop(a, f); err != nil {
			return err
		}
	}
	c.noteWarning(r, f)
	return nil
}

func (c *Checker) noteWarning(r *request, f *events.Preempting) {
	r.warned++
	a := c.allocations[f.Allocation]
	a.stopping = true
	c.chargeStopping(a, +1)
	c.warnings[f.Allocation], c.firstDeadline = f, min(c.firstDeadline, f.Deadline)
}

func (c *Checker) checkRightToStop(a *allocation, f *events.Preempting) error {
	switch f.Reason {
	case events.StopPreemption:
		return c.checkPreemption(a, f)
	case events.StopDrain:
		if !c.drains(a) {
			return fmt.Errorf("%s is not draining", f.Node)
		}
	case events.StopMaxRun:
		if !c.hasOverrun(a) {
			return fmt.Errorf("%s has not reached a max_run", f.Allocation)
		}
	default:
		return fmt.Errorf("%q is no reason to stop", f.Reason)
	}
	return nil
}

func (c *Checker) checkPreemption(a *allocation, f *events.Preempting) error {
	victim, beneficiary := a.request, f.For
	preemptible := inherited(c, victim.Queue, func(q *events.Queue) *bool { return q.Preemptible })
	switch r := c.requests[beneficiary]; {
	case !*cmp.Or(preemptible, new(true)):
		return fmt.Errorf("%s is not preemptible", victim.Queue)
	case r == nil || !r.isHeld():
		return fmt.Errorf("no room is held for %q", beneficiary)
	case c.now() < r.waitingSince.Add(*c.config.Preemption.After):
		return fmt.Errorf("%s has not waited long enough to preempt", beneficiary)
	case !c.firstRules:
		return c.checkVictim(a, f.Allocation, r)
	case r.account() == victim.account():
		return checkOutranks(r, victim)
	}
	return nil
}

// checkVictim fails unless a victim has borrowed the request's partition, is outranked, or owes the request room.
func (c *Checker) checkVictim(a *allocation, id events.AllocationID, r *request) error {
	victim := a.request
	switch {
	case a.node.Partition != r.Partition && !victim.Gang:
		return fmt.Errorf("%s is not on the partition of %s", id, r.Request)
	case c.mayBorrow(victim, r.Partition):
		return nil
	case victim.Queue == r.Queue:
		return checkOutranks(r, victim)
	case c.isProtected(victim, id):
		return fmt.Errorf("%s is protected until %d", id, victim.protection.Until)
	}
	return c.checkOwes(victim, r)
}

func checkOutranks(r, victim *request) error {
	if victim.Priority >= r.Priority {
		return fmt.Errorf("%s does not outrank %s, in their own leaf", r.Request, victim.Request)
	}
	return nil
}

// drains reports whether an allocation, or any of its gang, is on a node that is draining.
func (c *Checker) drains(a *allocation) bool {
	if !a.request.Gang {
		return a.node.Maintenance == events.ModeDrain
	}
	for n := range a.request.app.nodes {
		for other := range n.allocations {
			if n.Maintenance == events.ModeDrain && other.request == a.request {
				return true
			}
		}
	}
	return false
}

func (c *Checker) hasOverrun(a *allocation) bool {
	limit := c.maxRun(a.request)
	return limit > 0 && a.started.Add(limit) <= c.now()
}

// maxRun returns 0 if a request's queue has none.
func (c *Checker) maxRun(r *request) events.Duration {
	return *cmp.Or(inherited(c, r.Queue, func(q *events.Queue) *events.Duration { return q.MaxRun }), new(events.Duration(0)))
}

// forgetWarning removes a released allocation's warning, and checks that the release agrees with it.
func (c *Checker) forgetWarning(r *request, f *events.Released) error {
	warning := c.warnings[f.Allocation]
	if warning != nil {
		r.warned--
		delete(c.warnings, f.Allocation)
	}
	switch overran := warning != nil && warning.Reason == events.StopMaxRun && interrupted(f); {
	case f.Reason == events.ReleasePreempted && warning == nil:
		return fmt.Errorf("%s was never told to stop", f.Allocation)
	case f.Overran != overran:
		return fmt.Errorf("overran should be %t", overran)
	case f.Requeued && !r.Requeue:
		return fmt.Errorf("%s is to run at most once", f.Allocation)
	case f.Requeued != (r.runsAgain(f) && !overran):
		return fmt.Errorf("requeued should be %t", !f.Requeued)
	}
	return nil
}

func interrupted(f *events.Released) bool {
	return f.Reason == events.ReleaseLost || f.Reason == events.ReleasePreempted
}

// checkDeadlines scans the warnings only when one may have expired.
func (c *Checker) checkDeadlines() error {
	if c.now() < c.firstDeadline {
		return nil
	}
	c.firstDeadline = never
	for id, warning := range c.warnings {
		c.firstDeadline = min(c.firstDeadline, warning.Deadline)
		if warning.Deadline <= c.now() {
			return fmt.Errorf("%s still runs, and its grace ended at %d", id, warning.Deadline)
		}
	}
	return nil
}
