package checker

import (
	"fmt"

	"github.com/allot/allot/events"
)

// Protection is the running part of a turn. It is zero unless a request has one.
type Protection struct {
	Since, Until events.Time
	// Allocation is the one that is protected. In a gang, all are.
	Allocation events.AllocationID
}

func (r *request) isOnTurn() bool { return r.protection.Until != 0 }

func (c *Checker) isProtected(r *request, id events.AllocationID) bool {
	return c.now() < r.protection.Until && (r.Gang || id == r.protection.Allocation)
}

// beginTurn follows a grant, which may be protected.
func (c *Checker) beginTurn(r *request, f *events.Allocated) error {
	switch preemption := c.config.Preemption; {
	case r.Gang && r.running > 0 && f.ProtectedUntil != r.protection.Until:
		return fmt.Errorf("its gang is protected until %d", r.protection.Until)
	case f.ProtectedUntil == 0 || r.Gang && r.running > 0:
		return nil
	case c.firstRules || !preemption.Enabled || f.Borrowed:
		return fmt.Errorf("%s can take no turn: it borrows, or turns are off", r.Request)
	case f.ProtectedUntil <= c.now() || f.ProtectedUntil > c.now().Add(*preemption.MaxTurn):
		return fmt.Errorf("its protection ends at %d, which is not within max_turn from now", f.ProtectedUntil)
	case c.turns[r.account()] > 0:
		return fmt.Errorf("%s has a turn already", r.Queue)
	}
	c.protect(r, Protection{c.now(), f.ProtectedUntil, f.Allocation})
	return nil
}

func (c *Checker) protect(r *request, p Protection) {
	r.protection = p
	count(c.turns, r.account(), +1)
}

func (c *Checker) runsOnTurn(r *request) bool {
	return c.now() < r.protection.Until && (r.Gang && r.running > 0 || c.allocations[r.protection.Allocation] != nil)
}

func (c *Checker) endTurn(r *request, paid events.Duration) error {
	switch p := r.protection; {
	case !r.isOnTurn():
		return fmt.Errorf("%s is on no turn", r.Request)
	case c.runsOnTurn(r):
		return fmt.Errorf("%s still runs, and its turn lasts until %d", r.Request, p.Until)
	case p.Since.Add(paid) < min(c.now(), p.Until):
		return fmt.Errorf("%s pays for less time than its turn has lasted", r.Request)
	}
	r.protection = Protection{}
	count(c.turns, r.account(), -1)
	return nil
}

func (c *Checker) checkTurnGoesOn(r *request) error {
	if r.isOnTurn() && !c.runsOnTurn(r) {
		return fmt.Errorf("the turn of %s is over, and has not been ended", r.Request)
	}
	return nil
}

func (c *Checker) yield(r *request) error {
	switch {
	case c.firstRules || !c.config.Preemption.Enabled:
		return fmt.Errorf("%s yields, and turns are off", r.Request)
	case r.wanted() == 0:
		return fmt.Errorf("%s yields, and does not wait", r.Request)
	case r.earnsTurns:
		return fmt.Errorf("%s earns turns already", r.Request)
	}
	r.earnsTurns = true
	return nil
}

// upgrade leaves rules 1. Their claims stand, what they preempted earns no turns, and what they started gets indexes.
func (c *Checker) upgrade() {
	for _, r := range c.requests {
		r.earnsTurns = false
		if c.firstRules {
			r.numberAllocations()
		}
	}
	c.firstRules = false
}
