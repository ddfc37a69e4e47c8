package checker

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/allot/allot/events"
)

const (
	// mostFailedStarts is how often an index that fails to start runs again without using a retry.
	mostFailedStarts = 2
	// mostFailedOn is how many nodes an index keeps off.
	mostFailedOn = 3
	// lossCountsFor is how long after an allocation's start the loss of its node counts towards max_losses, in milliseconds.
	lossCountsFor = 600_000
	// These say how long an index keeps off the nodes on which it failed, in milliseconds.
	avoidsFor, avoidsAfterFailingAtOnceFor = 600_000, 24 * 3_600_000
)

func interrupted(f *events.Released) bool {
	return f.Reason == events.ReleaseLost || f.Reason == events.ReleasePreempted
}

// checkRerun checks whether a released allocation should be replaced, and whether that uses a retry.
func (c *Checker) checkRerun(a *allocation, f *events.Released) error {
	r, atLimit := a.request, a.stopping == events.StopMaxRun && interrupted(f)
	overran := atLimit && !r.RequeueAtMaxRun
	requeued, retry := false, 0
	switch {
	case f.Overran != overran:
		return fmt.Errorf("overran should be %t", overran)
	case f.FailedToStart && (f.ExitCode == 0 || f.Reason != events.ReleaseCompleted):
		return errors.New("a failed start should be released as completed, with a status other than 0")
	case r.cancelling || f.Reason == events.ReleaseCancelled:
	case r.broken:
		requeued = r.restarts // the first member to end has settled that
	case f.FailedToStart && c.startsElsewhere(a, f):
		requeued = true
	case overran || f.Reason == events.ReleaseCompleted && f.ExitCode != 0:
		if requeued = a.task.Retries < r.Retries; requeued {
			retry = a.task.Retries + 1
		}
	case interrupted(f):
		requeued = r.Requeue && (*c.config.MaxLosses == 0 || f.Losses < *c.config.MaxLosses)
	}
	switch {
	case f.Requeued != requeued:
		return fmt.Errorf("requeued should be %t", requeued)
	case f.Retry != retry:
		return fmt.Errorf("retry should be %d", retry)
	}
	return c.checkAvoidance(a, f)
}

func (c *Checker) checkAvoidance(a *allocation, f *events.Released) error {
	until := c.now() + avoidsFor
	if a.request.broken || f.Retry == 0 && (!f.FailedToStart || !f.Requeued) {
		until = 0
	} else if c.mayWaitLong(a.request) && c.failedAtOnce(f) && !slices.Contains(a.task.FailedOn, f.Node) && !a.request.mayBeAtFault(f.AvoidUntil == until) {
		until = c.now() + avoidsAfterFailingAtOnceFor
	}
	if f.AvoidUntil != until {
		return fmt.Errorf("avoid_until should be %d", until)
	}
	return nil
}

// mayWaitLong is false for a request whose own work may bar the other nodes, or that would hold up a strict queue.
func (c *Checker) mayWaitLong(r *request) bool {
	ordering := inherited(c, r.Queue, func(q *events.Queue) events.Ordering { return q.Ordering })
	return ordering != events.OrderingStrict && !r.constrainsItself()
}

// mayBeAtFault reports whether a request seems to fail everywhere. Once it has forgotten some nodes, the decision is trusted.
func (r *request) mayBeAtFault(decided bool) bool {
	if r.forgetful {
		return decided
	}
	return r.failsEverywhere()
}

// startsElsewhere reports whether a failed start costs no retry. Where it is hard to say if there is another node, the decision is trusted.
func (c *Checker) startsElsewhere(a *allocation, f *events.Released) bool {
	switch {
	case a.task.FailedStarts >= mostFailedStarts:
		return false
	case f.Requeued && f.Retry == 0:
		return c.mayHaveOtherNode(a.request, a.node)
	}
	return c.surelyHasOtherNodes(a.request, append(slices.Clip(a.task.FailedOn), a.node.Node))
}

// putTaskBack makes a task wait again. In a gang, the first member to end does that for all.
func (r *request) putTaskBack(t Task, f *events.Released) {
	if r.Gang {
		if r.putBack.Len() > 0 {
			return
		}
		t.Index = r.indexAt(0)
	}
	t.Attempts, t.Retries, t.Losses = t.Attempts+1, cmp.Or(f.Retry, t.Retries), f.Losses
	if f.FailedToStart && f.Retry == 0 {
		t.FailedStarts++
	}
	t.AvoidUntil = cmp.Or(f.AvoidUntil, t.AvoidUntil)
	if f.AvoidUntil != 0 && !slices.Contains(t.FailedOn, f.Node) {
		t.FailedOn = append(slices.Clip(t.FailedOn), f.Node)
		t.FailedOn = t.FailedOn[max(0, len(t.FailedOn)-mostFailedOn):]
	}
	r.putBack.Set(t.Index, t)
}

// checkLosses checks a release's count of losses. Whether the node is really lost shows only later in the step.
func (c *Checker) checkLosses(a *allocation, f *events.Released) error {
	r := a.request
	counts := !c.firstRules && f.Reason == events.ReleaseLost && c.now() <= max(a.started+lossCountsFor, a.started.Add(2**c.config.NodeTimeout))
	switch {
	case f.Losses == 0:
		if counts && !r.broken && a.stopping != events.StopMaxRun {
			a.node.uncountedLossIn = c.previous.Cause
		}
	case !counts:
		return fmt.Errorf("%s was not lost within ten minutes of its start, and counts no losses", f.Allocation)
	case f.Losses != a.task.Losses+1:
		return fmt.Errorf("losses should be %d", a.task.Losses+1)
	default:
		c.beingLost = append(c.beingLost, a.node)
	}
	return nil
}

func (c *Checker) checkNodesWereLost() error {
	for _, n := range c.beingLost {
		if c.nodes[n.Node] == n {
			return fmt.Errorf("a release has counted the loss of %s, which is live", n.Node)
		}
	}
	c.beingLost = nil
	return nil
}

// seatsWhenEmpty counts the allocations of a request that an empty node would hold, if it counts as a node for that request.
func (c *Checker) seatsWhenEmpty(r *request, n *node) int {
	if n.isOutOfService() || n.Partition != r.Partition || checkEligible(r, n) != nil {
		return 0
	}
	seats := events.Quantity(r.unit())
	for name, ask := range r.Resources {
		switch {
		case name == events.GPU && ask < events.Unit:
			seats = min(seats, n.Resources[name]/events.Unit*(events.Unit/ask))
		case c.blocks(name):
			seats = min(seats, n.Resources[name]/ask)
		}
	}
	return int(seats)
}

// mayHaveOtherNode errs toward true.
func (c *Checker) mayHaveOtherNode(r *request, beside *node) bool {
	for _, n := range c.nodes {
		if n != beside && c.seatsWhenEmpty(r, n) > 0 {
			return true
		}
	}
	return false
}

// surelyHasOtherNodes errs toward false. It counts only nodes with which nothing at all is amiss.
func (c *Checker) surelyHasOtherNodes(r *request, beside []string) bool {
	if r.forgetful || r.constrainsItself() {
		return false
	}
	wanted := r.unit()
	for name, n := range c.nodes {
		if !slices.Contains(beside, name) && r.mishaps[name] == nil && n.Unhealthy == nil && len(n.Windows)+len(c.bookingsOn[name]) == 0 {
			if wanted -= c.seatsWhenEmpty(r, n); wanted <= 0 {
				return true
			}
		}
	}
	return false
}

// constrainsItself reports whether the nodes that a request may use depend on where its other allocations are.
func (r *request) constrainsItself() bool {
	return slices.ContainsFunc(r.Constraints, func(rule events.Constraint) bool { return rule.Limit > 0 || rule.Same })
}
