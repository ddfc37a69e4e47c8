package allocator

import (
	"slices"
	"strings"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// mostBookings bounds the work of a change to any of them.
const mostBookings = 256

func (a *Allocator) book(b *events.Booking) *events.Error {
	existing := a.s.FindBooking(b.ID)
	if b.Cancel {
		if existing == nil {
			return refusal(events.CodeNotFound, "", "id: there is no booking %s, or it has ended", b.ID)
		}
		a.emit(&events.BookingEnded{ID: b.ID, By: a.step.sender})
		return nil
	}
	if err := a.checkUnit("from", b.From); err != nil {
		return err
	}
	booked := &events.Booked{
		ID: b.ID, Nodes: sortedSet(b.Nodes), Users: sortedSet(b.Users), From: max(b.From, a.s.Now), Until: b.Until, By: a.step.sender,
	}
	if existing != nil {
		if max(existing.From, a.s.Now) != booked.From || existing.Until != b.Until || !slices.Equal(existing.Nodes, booked.Nodes) || !slices.Equal(existing.Users, booked.Users) {
			return refusal(events.CodeConflict, "", "id: %s is already the id of a different booking; cancel that one, or use a new id", b.ID)
		}
		a.unchanged("", "")
		return nil
	}
	if err := a.checkBooking(booked); err != nil {
		return err
	}
	a.emit(booked)
	a.checkClaims()
	return nil
}

func (a *Allocator) checkBooking(b *events.Booked) *events.Error {
	switch {
	case b.Until <= a.s.Now:
		return hasPassed(b.Until, a.s.Now)
	case len(a.s.Bookings()) >= mostBookings:
		return refusal(events.CodeTooLarge, "", "there are %d bookings, which is the limit", mostBookings)
	}
	for _, name := range b.Users {
		if group, isGroup := strings.CutPrefix(name, "@"); isGroup && a.s.Policy.Groups[group] == nil {
			return refusal(events.CodeNotFound, "", "users: the config has no group %s", group)
		}
	}
	for _, node := range b.Nodes {
		if a.s.FindNode(node) == 0 {
			return refusal(events.CodeNotFound, "", "nodes: there is no node %s", node)
		}
		for _, other := range a.s.BookingsOn(node) {
			if overlap(b.From, b.Until, other.From, other.Until) {
				return refusal(events.CodeConflict, "", "nodes: on %s this overlaps the booking %s, from %s until %s",
					node, other.ID, other.From.Text(), other.Until.Text())
			}
		}
	}
	return nil
}

// nextBookingChange returns when a booking next begins or ends, or 0.
func (a *Allocator) nextBookingChange() (next events.Time) {
	for _, b := range a.s.Bookings() {
		if b.Begun {
			next = state.Earliest(next, b.Until)
		} else {
			next = state.Earliest(next, max(b.From, overdue))
		}
	}
	return next
}

// changeBookings ends and begins the bookings that are due.
func (a *Allocator) changeBookings() {
	if due := a.timers.earliest(bookingChanges); due == 0 || due > max(a.s.Now, overdue) {
		return
	}
	for _, b := range a.s.Bookings() {
		if b.Until <= a.s.Now {
			a.emit(&events.BookingEnded{ID: b.ID})
		} else if !b.Begun && b.From <= a.s.Now {
			a.evictOthers(b)
			a.emit(&events.BookingBegan{ID: b.ID})
			a.checkClaims()
		}
	}
}

func (a *Allocator) evictOthers(b *state.Booking) {
	for _, node := range b.Nodes {
		for id := range a.s.OnNode(a.s.Node(a.s.FindNode(node))) {
			if !a.s.IsFor(b, a.s.Request(a.s.Allocation(id).Request).ID.User()) {
				a.warn(id, events.StopBooking, "")
			}
		}
	}
}

// Bookings returns those that are in force or ahead, the earliest first.
func (a *Allocator) Bookings() []events.BookingView { return a.s.BookingViews() }
