package checker

import (
	"fmt"
	"slices"

	"github.com/allot/allot/events"
)

type reservation struct {
	events.Reservation // shrinks as its members start
	stalled            bool
}

func (r *request) isHeld() bool { return r.reservation != nil && r.reservation.Held }

func (r *request) account() account { return account{r.Queue, r.Partition} }

// members counts the allocations that the reservation has nodes for.
func (v *reservation) members() (sum int) {
	for _, members := range v.Members {
		sum += members
	}
	return sum
}

func newReservation(f events.Reservation) (*reservation, error) {
	if len(f.Nodes) != len(f.Members) || slices.ContainsFunc(f.Members, func(members int) bool { return members < 1 }) {
		return nil, fmt.Errorf("it has the nodes %v, and for them the members %v", f.Nodes, f.Members)
	}
	f.Nodes, f.Members = slices.Clone(f.Nodes), slices.Clone(f.Members)
	return &reservation{Reservation: f}, nil
}

func (c *Checker) reserve(r *request, f events.Reservation) error {
	v, err := newReservation(f)
	switch {
	case err != nil:
		return err
	case r.reservation != nil:
		return fmt.Errorf("%s has a reservation already", r.Request)
	case r.pending() == 0 || v.members() > r.pending() || !f.Held && v.members() > r.unit():
		return fmt.Errorf("it keeps room for %d of %s, of which %d wait", v.members(), r.Request, r.pending())
	case !f.Held && c.leafReservations[r.account()] != nil:
		return fmt.Errorf("%s has the reservation of %s", c.leafReservations[r.account()].Request, r.Queue)
	case f.Held && !c.config.Preemption.Enabled:
		return fmt.Errorf("room is held for %s, and preemption is off", r.Request)
	}
	for _, name := range f.Nodes {
		if err := c.reserveNode(r, name); err != nil {
			return err
		}
	}
	r.reservation = v
	c.book(r, +1)
	return nil
}

func (c *Checker) reserveNode(r *request, name string) error {
	switch n := c.nodes[name]; {
	case n == nil:
		return fmt.Errorf("the node %s is not live", name)
	case n.reservedBy != nil:
		return fmt.Errorf("%s is reserved for %s", name, n.reservedBy.Request)
	case n.Partition != r.Partition || n.Maintenance != events.ModeNone:
		return fmt.Errorf("%s is in another partition, or in maintenance", name)
	default:
		n.reservedBy = r
		return checkConstraints(r, n)
	}
}

// book adds a request's reservation to the records of its leaf or app, or removes it if times is -1.
func (c *Checker) book(r *request, times int) {
	switch {
	case r.isHeld():
		c.countInApp(r.app, &r.app.holds, times)
	case times > 0:
		c.leafReservations[r.account()] = r
	default:
		delete(c.leafReservations, r.account())
	}
}

func (c *Checker) unreserve(r *request, f events.Reservation) error {
	v := r.reservation
	if v == nil {
		return fmt.Errorf("%s has no reservation", r.Request)
	}
	if v.Held != f.Held || !slices.Equal(v.Nodes, f.Nodes) || !slices.Equal(v.Members, f.Members) {
		return fmt.Errorf("the books have the reservation as %+v", v.Reservation)
	}
	for _, name := range v.Nodes {
		c.nodes[name].reservedBy = nil
	}
	c.book(r, -1)
	if v.Held {
		r.heldIn = c.previous.Cause
	}
	r.reservation = nil
	return nil
}

func (r *request) stall(stalled bool) error {
	if r.reservation == nil || r.isHeld() || r.reservation.stalled == stalled {
		return fmt.Errorf("%s has no reservation of which stalled can become %t", r.Request, stalled)
	}
	r.reservation.stalled = stalled
	return nil
}

// shrink gives up the room that is held for one allocation, on the i-th node.
func (c *Checker) shrink(v *reservation, i int) {
	v.Members[i]--
	if v.Members[i] == 0 {
		c.nodes[v.Nodes[i]].reservedBy = nil
		v.Nodes, v.Members = slices.Delete(v.Nodes, i, i+1), slices.Delete(v.Members, i, i+1)
	}
}

// trimHold shrinks held room to the number of allocations that still wait.
func (c *Checker) trimHold(r *request) {
	if r.isHeld() && r.pending() > 0 {
		for range r.reservation.members() - r.pending() {
			c.shrink(r.reservation, len(r.reservation.Nodes)-1)
		}
	}
}
