package checker

import (
	"fmt"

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
	// Nodes are the live ones.
	Nodes       []events.NodeDescription
	Requests    []Request
	Allocations []Allocation
}

// Request is a live request, with its present count and priority.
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
	Spoilt bool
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
	c.touched = nil
	return c, nil
}

func (c *Checker) resumeRequest(s *Request) error {
	if err := c.accept(&s.Accepted); err != nil {
		return err
	}
	r := c.requests[s.Request]
	r.born, r.app.born, r.waitingSince = s.Born, s.AppBorn, s.WaitingSince
	r.granted, r.ended, r.vetoed = s.Granted, s.Ended, s.Vetoed
	r.broken = r.Gang && s.Spoilt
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

func (c *Checker) resumeAllocation(s Allocation) error {
	r, n := c.requests[s.Request], c.nodes[s.Node]
	if r == nil || n == nil || c.allocations[s.ID] != nil {
		return fmt.Errorf("%s lacks its request or its node, or runs twice", s.ID)
	}
	c.run(s.ID, &allocation{request: r, node: n, gpus: s.GPUs, started: s.Started})
	if s.Stopping != "" {
		c.noteWarning(r, &events.Preempting{Allocation: s.ID, Request: s.Request, Node: s.Node, Deadline: s.Deadline, Reason: s.Stopping})
	}
	return nil
}
