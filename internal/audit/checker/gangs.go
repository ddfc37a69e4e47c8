package checker

import (
	"errors"
	"fmt"

	"github.com/allot/allot/events"
)

// unit is how many allocations start at once.
func (r *request) unit() int {
	if r.Gang {
		return r.Count
	}
	return 1
}

// checkMember checks a grant's rank and leader, and records the leader when a gang starts.
func (r *request) checkMember(f *events.Allocated) error {
	if !r.Gang {
		if f.Rank != nil || f.Leader != "" {
			return errors.New("it has a rank or a leader, and is of no gang")
		}
		return nil
	}
	if r.running == 0 {
		r.leader, r.broken, r.restarts = f.Grant, false, false
	}
	switch {
	case r.ended > 0 || r.broken || r.warned > 0:
		return fmt.Errorf("only part of the gang %s is started again", r.Request)
	case f.Rank == nil || *f.Rank != r.running || f.Leader != r.leader.Node:
		return fmt.Errorf("it should have the rank %d, and the leader %s", r.running, r.leader.Node)
	case f.Partition != r.leader.Partition:
		return fmt.Errorf("its gang started on the partition %s", r.leader.Partition)
	}
	return nil
}

// checkGrace fails if a member that was told to stop is released early along with another. One input
// reports the end of only one member, unless it loses a node or cancels the gang. Rules 1 released them all.
func (c *Checker) checkGrace(a *allocation, f *events.Released) error {
	early := c.now() < a.deadline && f.Reason != events.ReleaseLost && f.Reason != events.ReleaseCancelled
	if early && a.request.leftIn == c.previous.Cause && !c.firstRules {
		return fmt.Errorf("%s is released with another of its gang, and its grace lasts until %d", f.Allocation, a.deadline)
	}
	return nil
}

// loseMember records the release of a gang's member, in the step of an input.
func (r *request) loseMember(f *events.Released, input uint64) {
	r.broken, r.leftIn = r.broken || interrupted(f) || f.ExitCode != 0, input
	if f.Requeued {
		r.restarts, r.ended, r.done = true, 0, 0 // members that had completed run again with the rest
	}
}

// checkWhole fails if a step has left a gang partly waiting, partly running or partly warned. Members may run on alone only in their grace.
func (r *request) checkWhole() error {
	switch {
	case !r.Gang || r.running > 0 && r.warned == r.running:
	case r.missing() > 0 && r.missing() < r.Count:
		return fmt.Errorf("only %d of the gang %s wait, and %d run", r.missing(), r.Request, r.running)
	case r.broken && r.running > 0:
		return fmt.Errorf("the gang %s has lost a member, and %d still run", r.Request, r.running)
	case r.warned > 0 && r.warned < r.running:
		return fmt.Errorf("only %d of the gang %s have been told to stop", r.warned, r.Request)
	}
	return nil
}
