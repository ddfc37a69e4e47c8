package checker

import (
	"fmt"
	"slices"

	"github.com/allot/allot/events"
)

// State is a cluster between two steps.
type State struct {
	// Input is the sequence of the last input, and N is the number of the last decision.
	Input, N uint64
	Time     events.Time
	Config   *events.Config
	// Rules is the version that decides next, or 0 for the newest.
	Rules int
	Nodes []events.NodeDescription // the live ones
	// Requests has the oldest first.
	Requests    []Request
	Allocations []Allocation
	Bookings    []events.BookingView
	// Ended has the oldest first.
	Ended []Ended
}

// Request is a live request, with its present count, priority, max_running and blocked.
type Request struct {
	events.Accepted
	// Born is the decision that accepted the request. AppBorn is the one that accepted its app's first request.
	Born, AppBorn  uint64
	WaitingSince   events.Time
	Granted, Ended int
	Vetoed         bool
	Claims         []Claim
	LeastRun       events.Duration
	EarnsTurns     bool
	Protection     Protection
	// Spoilt is true if some allocation has ended badly, and is not to be replaced.
	Spoilt, Cancelling bool
	// Started counts the indexes that have ever run, unless it is a gang. PutBack has those that are to run again.
	Started, Done, Dropped int
	FailedIndexes          string
	PutBack                []Task
	Mishaps                map[string]*Mishap // by node
}

// Claim is a standing reservation or clearing. Only rules version 1 sets Stalled.
type Claim struct {
	events.Reserved
	Stalled bool
}

// Allocation is a running allocation. Stopping and Deadline are set if it has been told to stop.
type Allocation struct {
	ID       events.AllocationID
	Request  events.RequestID
	Node     string
	GPUs     []int
	Started  events.Time
	Stopping events.StopReason
	Deadline events.Time
	// Index is its rank, if it is in a gang of rules version 1.
	Index int
	Task  Task
}

// Resume returns a checker that starts from a state. It checks only that the state is consistent, and not that
// it is within limits: a node that has shrunk or a config that has changed can leave work over any of them.
func Resume(s State) (*Checker, error) {
	c := New()
	c.previous = events.Decision{N: s.N, Cause: s.Input, Time: s.Time, Last: true}
	c.firstRules = s.Rules == 1
	if err := c.configure(s.Config); err != nil {
		return nil, err
	}
	for _, n := range s.Nodes {
		if err := c.join(n); err != nil {
			return nil, err
		}
	}
	for _, b := range s.Bookings {
		if err := c.acceptBooking(&b); err != nil {
			return nil, err
		}
	}
	for _, e := range s.Ended {
		c.ended.add(e)
	}
	for i := range s.Requests {
		if err := c.resumeRequest(&s.Requests[i]); err != nil {
			return nil, err
		}
	}
	for _, a := range s.Allocations {
		if err := c.resumeAllocation(a); err != nil {
			return nil, err
		}
	}
	for _, r := range c.requests {
		r.hasRun = r.granted > r.running
		r.restarts = r.Gang && r.running > 0 && r.missing() > 0
		r.broken = r.Gang && r.spoilt || r.restarts
	}
	c.touched = nil
	return c, nil
}

func (c *Checker) resumeRequest(s *Request) error {
	if err := c.addRequest(&s.Accepted); err != nil {
		return err
	}
	r := c.requests[s.Request]
	r.born, r.app.born, r.waitingSince = s.Born, s.AppBorn, s.WaitingSince
	r.granted, r.ended, r.vetoed = s.Granted, s.Ended, s.Vetoed
	r.spoilt, r.cancelling, r.mishaps = s.Spoilt, s.Cancelling, s.Mishaps
	if err := r.resumeIndexes(s); err != nil {
		return err
	}
	c.resumeBlock(r)
	r.leastRun, r.earnsTurns = s.LeastRun, s.EarnsTurns
	if s.Protection.Until != 0 {
		c.protect(r, s.Protection)
	}
	for i := range s.Claims {
		v, err := c.newClaim(r, &s.Claims[i].Reserved)
		if err != nil {
			return fmt.Errorf("a claim of %s: %w", r.Request, err)
		}
		if c.claims[v.seniority] != nil || v.Held && r.isHeld() {
			return fmt.Errorf("%s has two clearings, or a claim with another's seniority", r.Request)
		}
		v.stalled = s.Claims[i].Stalled
		c.addClaim(v)
	}
	return nil
}

func (r *request) resumeIndexes(s *Request) error {
	r.started, r.done, r.dropped = max(0, s.Started), s.Done, s.Dropped
	for _, t := range s.PutBack {
		r.putBack.Set(t.Index, t)
	}
	if s.FailedIndexes == "" {
		return nil
	}
	failed, err := events.ParseIndexes(s.FailedIndexes)
	r.failed = slices.Collect(failed.All())
	return err
}

// resumeBlock takes a dependency as met unless it is an older request that is still live. If it were not met, the request would have been skipped.
func (c *Checker) resumeBlock(r *request) {
	for _, d := range r.After {
		if other := c.requests[events.RequestID(d.Request)]; r.Blocked && other != nil && other != r {
			r.waitFor(other, d.On)
		}
	}
	c.planUnblocking(r)
}

func (c *Checker) resumeAllocation(s Allocation) error {
	r, n := c.requests[s.Request], c.nodes[s.Node]
	if r == nil || n == nil || c.allocations[s.ID] != nil {
		return fmt.Errorf("%s lacks its request or its node, or runs twice", s.ID)
	}
	_, number := s.ID.Split()
	a := &allocation{request: r, node: n, gpus: s.GPUs, started: s.Started, number: number, index: s.Index, task: s.Task}
	c.run(a)
	if s.Stopping != "" {
		c.noteWarning(a, s.Stopping, s.Deadline)
	}
	return nil
}
