// Package checker checks the invariants of a log of decisions:
//
//   - Decisions are in order, and agree with each other about what runs and waits.
//   - No grant overfills a node or a device, exceeds a max, or breaks a constraint.
//   - Gangs start and stop whole, each member has its grace, and expected runs agree with estimates.
//   - Claims keep no more than waits. A leaf has one on each node, one of headroom, and one turn. No grant takes a clearing's room.
//   - Work is stopped only for a valid reason, after a warning, and on time. A victim is borrowed, outranked or over a guarantee.
//   - Each index runs once at a time and ends once, within its retries and max_running. Tallies and outcomes agree with that.
//   - Nothing starts while it is blocked, and a block ends just when it should.
//   - No grant uses a node or a device that is out of service, kept off or booked for others. Windows and bookings keep their times.
//
// Decisions of rules version 1 are held to that version's invariants.
//
// It shares no code with the allocator, and needs no inputs. Its memory grows with the cluster and the last hour's requests, not with the log.
package checker

import (
	"cmp"
	"fmt"

	"github.com/allot/allot/events"
)

// Checker follows a log from its first decision, or from a [State].
type Checker struct {
	previous events.Decision
	// answered is true once the current step has a decision other than a preface.
	answered bool
	// firstRules is true while rules version 1 decides.
	firstRules bool
	config     *events.Config
	queues     map[string]*events.Queue // the configured ones, by path

	nodes       map[string]*node // the live ones
	requests    map[events.RequestID]*request
	allocations map[events.AllocationID]*allocation
	apps        map[appKey]*app
	ended       recentlyEnded

	// These are what the step so far has changed. BeingLost has the nodes whose loss a release has counted.
	touched            []*request
	changed, beingLost []*node

	bookings   map[string]*events.BookingView
	bookingsOn map[string][]*events.BookingView // by node

	deadlines                      agenda[events.AllocationID]
	unblockings                    agenda[events.RequestID]
	serviceChanges, bookingChanges agenda[string] // by node, and by id

	claims map[uint64]*claim // by seniority
	// These count by leaf. Turns are both those that are reserved and those that run.
	reservations, headroomClaims, turns map[account]int

	// installed is what each partition's nodes have. Idle is the unused part of those that are out of service.
	installed, idle sums[string]
	// stopping is the part of used that has been told to stop. Cleared is what clearings keep.
	used, stopping, cleared accounts
	busyLeaves              map[string]int // the requests in each
	madeLeaves              map[string]int // by the queue whose template made them
	runningApps             map[string]int // in and under each queue
}

// New returns the checker of an empty cluster with the default config.
func New() *Checker {
	c := &Checker{
		previous: events.Decision{Last: true},
		nodes:    map[string]*node{}, requests: map[events.RequestID]*request{},
		allocations: map[events.AllocationID]*allocation{}, apps: map[appKey]*app{},
		claims: map[uint64]*claim{}, reservations: map[account]int{}, headroomClaims: map[account]int{}, turns: map[account]int{},
		ended:    recentlyEnded{byID: map[events.RequestID]*Ended{}},
		bookings: map[string]*events.BookingView{}, bookingsOn: map[string][]*events.BookingView{},
		deadlines: newAgenda[events.AllocationID](), unblockings: newAgenda[events.RequestID](),
		serviceChanges: newAgenda[string](), bookingChanges: newAgenda[string](),
		installed: sums[string]{}, idle: sums[string]{}, used: accounts{}, stopping: accounts{}, cleared: accounts{},
		busyLeaves: map[string]int{}, runningApps: map[string]int{},
	}
	c.setConfig(&events.Config{})
	return c
}

// Check checks the next decision. After an error, the checker must not be used again.
func (c *Checker) Check(d events.Decision) error {
	err := c.checkSequence(d)
	c.answered = !d.Last && (c.answered || !d.Fact.Kind().IsPreface())
	c.previous = d
	if err == nil {
		err = c.apply(d.Fact)
	}
	// A step that rejects its input does nothing else, not even what has fallen due.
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
		return c.edit(f.Request, func(r *request) error { return r.update(f) })
	case *events.Unblocked:
		return c.edit(f.Request, func(r *request) error { return c.unblock(r, f) })
	case *events.Cancelling:
		return c.edit(f.Request, c.beginCancelling)
	case *events.KeptOff:
		return c.edit(f.Request, func(r *request) error { return c.keepOff(r, f) })
	case *events.Dropped:
		return c.edit(f.Request, func(r *request) error { return c.drop(r, f.Count) })
	case *events.Finished:
		return c.edit(f.Request, func(r *request) error { return c.finish(r, f) })
	case *events.Allocated:
		return c.edit(f.Request, func(r *request) error { return c.allocate(r, f) })
	case *events.Released:
		return c.edit(f.Request, func(r *request) error { return c.release(r, f) })
	case *events.Preempting:
		return c.edit(f.Request, func(r *request) error { return c.warn(r, f) })
	case *events.Reserved:
		return c.edit(f.Request, func(r *request) error { return c.reserve(r, f) })
	case *events.Stalled:
		return c.edit(f.Request, func(r *request) error { return c.stall(r, f.Stalled) })
	case *events.Unreserved:
		return c.edit(f.Request, func(r *request) error { return c.unreserve(r, f) })
	case *events.Yielded:
		return c.edit(f.Request, c.yield)
	case *events.TurnEnded:
		return c.edit(f.Request, func(r *request) error { return c.endTurn(r, f.Paid) })
	case *events.Priced:
		if c.config.Placement != "" && c.config.Placement != events.PlacementDefrag {
			return fmt.Errorf("the placement is %s", c.config.Placement)
		}
	case *events.Vetoed:
		return c.edit(f.Request, func(r *request) error { return r.veto(f.Pending) })
	case *events.VetoCleared:
		return c.edit(f.Request, (*request).clearVeto)
	case *events.NodeJoined:
		return c.join(f.NodeDescription)
	case *events.NodeChanged:
		return c.change(f)
	case *events.NodeLost:
		return c.lose(f.Node)
	case *events.NodeForgotten:
		if c.nodes[f.Node] != nil {
			return fmt.Errorf("the node %s is live", f.Node)
		}
	case *events.Booked:
		if f.Until <= c.now() {
			return fmt.Errorf("the booking %s has ended already", f.ID)
		}
		return c.acceptBooking(&events.BookingView{Booked: *f})
	case *events.BookingBegan:
		return c.beginBooking(f.ID)
	case *events.BookingEnded:
		return c.endBooking(f)
	case *events.Configured:
		return c.configure(f.Config)
	case *events.Upgraded:
		c.upgrade()
	}
	return nil
}

func (c *Checker) checkEndOfStep() error {
	for _, r := range c.touched {
		if err := cmp.Or(r.checkSettled(), c.checkTurnGoesOn(r)); err != nil && c.requests[r.Request] == r {
			return err
		}
	}
	c.touched = nil
	return cmp.Or(c.checkDeadlines(), c.checkUnblockings(), c.checkService(), c.checkBookings(), c.checkNodesWereLost())
}

// sums adds up resources by key, and deletes a key whose sum is zero.
type sums[K comparable] map[K]events.Resources

func (l sums[K]) add(key K, resources events.Resources, times events.Quantity) {
	if l[key] == nil {
		l[key] = events.Resources{}
	}
	add(l[key], resources, times)
	if len(l[key]) == 0 {
		delete(l, key)
	}
}

// accounts has the sum in and under each queue.
type accounts sums[account]

func (l accounts) addAlong(leaf account, resources events.Resources, times int) {
	for _, path := range lineage(leaf.queue) {
		sums[account](l).add(account{path, leaf.partition}, resources, events.Quantity(times))
	}
}

func add(sum, resources events.Resources, times events.Quantity) {
	for name, amount := range resources {
		count(sum, name, times*amount)
	}
}

// count changes an entry of a map, and deletes it at 0.
func count[K comparable, V int | events.Quantity](counts map[K]V, key K, change V) {
	counts[key] += change
	if counts[key] == 0 {
		delete(counts, key)
	}
}
