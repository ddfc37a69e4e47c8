package checker

import (
	"fmt"
	"slices"

	"github.com/allot/allot/events"
)

const mostBookings = 256

func (c *Checker) acceptBooking(b *events.BookingView) error {
	switch {
	case c.bookings[b.ID] != nil:
		return fmt.Errorf("there is a booking %s already", b.ID)
	case len(c.bookings) == mostBookings:
		return fmt.Errorf("there are %d bookings already", mostBookings)
	}
	for _, name := range b.Nodes {
		for _, other := range c.bookingsOn[name] {
			if other.From < b.Until && b.From < other.Until {
				return fmt.Errorf("the booking %s overlaps %s on %s", b.ID, other.ID, name)
			}
		}
		c.bookingsOn[name] = append(c.bookingsOn[name], b)
	}
	c.bookings[b.ID] = b
	c.planBooking(b)
	return nil
}

func (c *Checker) planBooking(b *events.BookingView) {
	if b.Begun {
		c.bookingChanges.set(b.ID, b.Until)
	} else {
		c.bookingChanges.set(b.ID, b.From)
	}
}

func (c *Checker) beginBooking(id string) error {
	b := c.bookings[id]
	if b == nil || b.Begun || c.now() < b.From {
		return fmt.Errorf("no booking %s is due to begin", id)
	}
	b.Begun = true
	c.planBooking(b)
	for _, name := range b.Nodes {
		if n := c.nodes[name]; n != nil {
			for a := range n.allocations {
				if a.stopping == "" && !c.isListed(a.request.app.user, b.Users) {
					return fmt.Errorf("%s is on a node that is booked for others, and has not been told to stop", a.id())
				}
			}
		}
	}
	return nil
}

func (c *Checker) endBooking(f *events.BookingEnded) error {
	b := c.bookings[f.ID]
	if b == nil || f.By == "" && c.now() < b.Until {
		return fmt.Errorf("no booking %s is due to end", f.ID)
	}
	for _, name := range b.Nodes {
		c.bookingsOn[name] = slices.DeleteFunc(c.bookingsOn[name], func(other *events.BookingView) bool { return other == b })
		if len(c.bookingsOn[name]) == 0 {
			delete(c.bookingsOn, name)
		}
	}
	delete(c.bookings, b.ID)
	c.bookingChanges.set(b.ID, never)
	return nil
}

// isBookedOut reports whether an allocation is on a node whose booking for other users is due.
func (c *Checker) isBookedOut(a *allocation) bool {
	return slices.ContainsFunc(c.bookingsOn[a.node.Node], func(b *events.BookingView) bool {
		return b.From <= c.now() && c.now() < b.Until && !c.isListed(a.request.app.user, b.Users)
	})
}

func (c *Checker) checkBookings() error {
	if first, due := c.bookingChanges.overdue(c.now()); due {
		return fmt.Errorf("the booking %s should have begun or ended at %d", first.subject, first.at)
	}
	return nil
}
