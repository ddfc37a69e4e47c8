package checker

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/allot/allot/events"
)

const never events.Time = math.MaxInt64

func (c *Checker) warn(r *request, f *events.Preempting) error {
	a := c.allocations[f.Allocation]
	switch deadline := c.now().Add(c.grace(r)); {
	case a == nil || a.request != r || a.node.Node != f.Node:
		return fmt.Errorf("%s does not run on %s", f.Allocation, f.Node)
	case a.stopping != "":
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
	c.noteWarning(a, f.Reason, f.Deadline)
	return nil
}

func (c *Checker) noteWarning(a *allocation, reason events.StopReason, deadline events.Time) {
	a.request.warned++
	a.stopping, a.deadline = reason, deadline
	c.chargeStopping(a, +1)
	c.deadlines.set(a.id(), deadline)
}

func (c *Checker) checkRightToStop(a *allocation, f *events.Preempting) error {
	switch f.Reason {
	case events.StopPreemption:
		return c.checkPreemption(a, f)
	case events.StopDrain:
		if !a.anyWith((*allocation).isDrained) {
			return fmt.Errorf("%s is not draining", f.Node)
		}
	case events.StopMaxRun:
		if !c.hasOverrun(a) {
			return fmt.Errorf("%s has not reached a max_run", f.Allocation)
		}
	case events.StopBooking:
		if !a.anyWith(c.isBookedOut) {
			return fmt.Errorf("%s is not booked for others", f.Node)
		}
	case events.StopCancel:
		if !a.request.cancelling {
			return fmt.Errorf("%s is not being cancelled", f.Request)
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

// anyWith reports whether something is true of an allocation, or of any of its gang.
func (a *allocation) anyWith(is func(*allocation) bool) bool {
	return is(a) || a.request.Gang && slices.ContainsFunc(a.request.oldestFirst(), is)
}

func (c *Checker) hasOverrun(a *allocation) bool {
	limit := c.maxRun(a.request)
	return limit > 0 && a.started.Add(limit) <= c.now()
}

// maxRun returns 0 if neither a request nor its queue has one.
func (c *Checker) maxRun(r *request) events.Duration {
	limit := c.queueMaxRun(r.Queue)
	return min(cmp.Or(limit, r.MaxRun), cmp.Or(r.MaxRun, limit))
}

func (c *Checker) queueMaxRun(leaf string) events.Duration {
	return *cmp.Or(inherited(c, leaf, func(q *events.Queue) *events.Duration { return q.MaxRun }), new(events.Duration(0)))
}

func (c *Checker) grace(r *request) events.Duration {
	return min(*cmp.Or(r.Grace, c.config.Preemption.Grace), c.maxGrace(r.Queue))
}

func (c *Checker) maxGrace(leaf string) events.Duration {
	byDefault := max(*c.config.Preemption.Grace, events.Duration(2*time.Minute))
	return *cmp.Or(inherited(c, leaf, func(q *events.Queue) *events.Duration { return q.MaxGrace }), &byDefault)
}

// checkStopped checks that a release agrees with what the allocation was told.
func (a *allocation) checkStopped(f *events.Released) error {
	switch {
	case f.Reason != events.ReleasePreempted:
	case a.stopping == "":
		return fmt.Errorf("%s was never told to stop", f.Allocation)
	case a.request.cancelling:
		return fmt.Errorf("%s should be released as cancelled", f.Allocation)
	}
	return nil
}

func (c *Checker) forgetWarning(a *allocation) {
	if a.stopping != "" {
		a.request.warned--
		c.deadlines.set(a.id(), never)
	}
}

func (c *Checker) checkDeadlines() error {
	if first, due := c.deadlines.overdue(c.now()); due {
		return fmt.Errorf("%s still runs, and its grace ended at %d", first.subject, first.at)
	}
	return nil
}
