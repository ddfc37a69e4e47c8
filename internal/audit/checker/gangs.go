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
		r.leader, r.broken = f.Grant, false
	}
	switch {
	case r.ended > 0 || r.broken:
		return fmt.Errorf("only part of the gang %s is started again", r.Request)
	case f.Rank == nil || *f.Rank != r.running || f.Leader != r.leader.Node:
		return fmt.Errorf("it should have the rank %d, and the leader %s", r.running, r.leader.Node)
	case f.Partition != r.leader.Partition:
		return fmt.Errorf("its gang started on the partition %s", r.leader.Partition)
	}
	return nil
}

// loseMember records the release of a gang's member.
func (r *request) loseMember(f *events.Released) {
	r.broken = r.broken || interrupted(f) || f.ExitCode != 0
	if f.Requeued {
		r.ended = 0 // members that had completed run again with the rest
	}
}

// checkWhole fails if a step has left a gang partly waiting, partly running or partly warned.
func (r *request) checkWhole() error {
	switch {
	case !r.Gang:
	case r.pending() > 0 && r.pending() < r.Count:
		return fmt.Errorf("only %d of the gang %s wait, and %d run", r.pending(), r.Request, r.running)
	case r.broken && r.running > 0:
		return fmt.Errorf("the gang %s has lost a member, and %d still run", r.Request, r.running)
	case r.warned > 0 && r.warned < r.running:
		return fmt.Errorf("only %d of the gang %s have been told to stop", r.warned, r.Request)
	}
	return nil
}
