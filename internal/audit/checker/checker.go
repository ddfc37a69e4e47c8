// Package checker reads a log of decisions and says whether they could be
// right: that they are in order, that the books balance, and that no grant
// passes a node, a device or a max, or breaks a constraint; that gangs are whole
// and reservations do not overlap; and that work is stopped only by right, with
// a warning, and on time.
//
// It shares no code with the allocator, and needs no inputs. It keeps only what
// is live, so its memory follows the size of the cluster and not of the log.
package checker

import (
	"cmp"
	"fmt"

	"github.com/allot/allot/events"
)

// Checker follows a log from its first decision, or from a [State].
type Checker struct {
	// Thorough also checks, after each step, that nothing waits that could be
	// placed, and that nothing runs on that should have been told to stop. That
	// costs a pass over the work, and one over the nodes for each request that waits.
	Thorough bool

	previous events.Decision
	// answered is true once the step has a decision that its input called for.
	answered bool
	config   *events.Config
	queues   map[string]*events.Queue // the configured ones, by path

	nodes       map[string]*node // the live ones
	requests    map[events.RequestID]*request
	allocations map[events.AllocationID]*allocation
	apps        map[appKey]*app
	touched     []*request // by the step so far

	leafHolders   map[account]*request // who has each leaf's one reservation
	warnings      map[events.AllocationID]*events.Preempting
	firstDeadline events.Time // no warning runs out before it

	pacedTo events.Time // the furthest of any user

	totals      ledger[string] // by partition
	used        ledger[account]
	runningApps map[string]int // in and under each queue
}

// New returns the checker of an empty cluster with the default config.
func New() *Checker {
	c := &Checker{
		previous: events.Decision{Last: true},
		nodes:    map[string]*node{}, requests: map[events.RequestID]*request{},
		allocations: map[events.AllocationID]*allocation{}, apps: map[appKey]*app{},
		leafHolders: map[account]*request{}, warnings: map[events.AllocationID]*events.Preempting{},
		totals: ledger[string]{}, used: ledger[account]{}, runningApps: map[string]int{},
	}
	c.setConfig(&events.Config{})
	return c
}

// Check takes the next decision, and says what is wrong with it. After an error the checker is of no more use.
func (c *Checker) Check(d events.Decision) error {
	err := c.checkSequence(d)
	c.answered = !d.Last && (c.answered || !d.Fact.Kind().IsPreface())
	if c.previous = d; err == nil {
		err = c.apply(d.Fact)
	}
	// A rejection changes nothing, and so leaves undone even what has fallen due.
	if err == nil && d.Last && d.Fact.Kind() != events.KindRejected {
		err = c.checkEndOfStep()
	}
	if err != nil {
		return fmt.Errorf("decision %d (%s): %w", d.N, d.Fact.Kind(), err)
	}
	return nil
}

func (c *Checker) now() events.Time { return c.previous.Time }

func (c *Checker) checkSequence(d events.Decision) error {
	switch before := c.previous; {
	case d.N != before.N+1:
		return fmt.Errorf("n should be %d", before.N+1)
	case d.Time < before.Time:
		return fmt.Errorf("time falls from %d to %d", before.Time, d.Time)
	case before.Last && d.Cause <= before.Cause:
		return fmt.Errorf("its cause is input %d, but the step of input %d has ended", d.Cause, before.Cause)
	case !before.Last && (d.Cause != before.Cause || d.Time != before.Time):
		return fmt.Errorf("the step of input %d has no last decision", before.Cause)
	case d.Fact.Kind() == events.KindRejected && (c.answered || !d.Last):
		return fmt.Errorf("input %d is rejected, and yet has other decisions", d.Cause)
	}
	return nil
}

func (c *Checker) apply(fact events.Fact) error {
	switch f := fact.(type) {
	case *events.Accepted:
		return c.accept(f)
	case *events.Updated:
		c.pacedTo = max(c.pacedTo, f.PacedTo)
		return c.edit(f.Request, func(r *request) error { r.Count, r.Priority = f.Count, f.Priority; return nil })
	case *events.Dropped:
		return c.edit(f.Request, func(r *request) error { return r.drop(f.Count, c.now()) })
	case *events.Finished:
		c.pacedTo = max(c.pacedTo, f.PacedTo)
		return c.edit(f.Request, func(r *request) error { return c.finish(r, f.Outcome) })
	case *events.Allocated:
		c.pacedTo = max(c.pacedTo, f.PacedTo)
		return c.edit(f.Request, func(r *request) error { return c.allocate(r, f) })
	case *events.Released:
		return c.edit(f.Request, func(r *request) error { return c.release(r, f) })
	case *events.Preempting:
		return c.edit(f.Request, func(r *request) error { return c.warn(r, f) })
	case *events.Reserved:
		return c.edit(f.Request, func(r *request) error { return c.reserve(r, f.Reservation) })
	case *events.Stalled:
		return c.edit(f.Request, func(r *request) error { return r.stall(f.Stalled) })
	case *events.Unreserved:
		return c.edit(f.Request, func(r *request) error { return c.unreserve(r, f.Reservation) })
	case *events.Priced:
		if c.config.Placement != events.PlacementDefrag {
			return fmt.Errorf("the placement is %s", c.config.Placement)
		}
	case *events.Vetoed:
		return c.edit(f.Request, func(r *request) error { return r.veto(f.Pending) })
	case *events.VetoCleared:
		return c.edit(f.Request, (*request).clearVeto)
	case *events.NodeJoined:
		return c.join(f.NodeDescription)
	case *events.NodeChanged:
		c.change(f.NodeDescription)
	case *events.NodeLost:
		return c.lose(f.Node)
	case *events.NodeForgotten:
		if c.nodes[f.Node] != nil {
			return fmt.Errorf("the node %s is live", f.Node)
		}
	case *events.Configured:
		return c.configure(f.Config)
	}
	return nil
}

func (c *Checker) checkEndOfStep() error {
	for _, r := range c.touched {
		if err := r.checkSettled(); err != nil && c.requests[r.Request] == r {
			return err
		}
	}
	if c.touched = nil; c.Thorough {
		return cmp.Or(c.checkDeadlines(), c.checkAllAreWarned(), c.checkNothingIdles())
	}
	return c.checkDeadlines()
}

// ledger sums resources by key, and forgets a key whose sum is nothing.
type ledger[K comparable] map[K]events.Resources

func (l ledger[K]) add(key K, resources events.Resources, times events.Quantity) {
	if l[key] == nil {
		l[key] = events.Resources{}
	}
	if add(l[key], resources, times); len(l[key]) == 0 {
		delete(l, key)
	}
}

func add(sum, resources events.Resources, times events.Quantity) {
	for name, amount := range resources {
		count(sum, name, times*amount)
	}
}

// count changes an entry of a map, and deletes it at 0.
func count[K comparable, V int | events.Quantity](counts map[K]V, key K, change V) {
	if counts[key] += change; counts[key] == 0 {
		delete(counts, key)
	}
}
