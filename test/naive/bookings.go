package naive

import (
	"cmp"
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

type booking struct {
	events.Booked
	begun bool
}

func (a *Allocator) book(sent *events.Booking) *events.Rejected {
	b := &booking{Booked: events.Booked{
		ID: sent.ID, Nodes: distinct(sent.Nodes), Users: distinct(sent.Users), From: max(sent.From, a.now), Until: sent.Until, By: a.sender,
	}}
	switch old := first(filter(a.bookings, func(b *booking) bool { return b.ID == sent.ID })); {
	case sent.Cancel && old == nil:
		return reject(events.CodeNotFound, "")
	case sent.Cancel:
		a.endBooking(old, a.sender)
	case old != nil && max(old.From, a.now) == b.From && old.Until == b.Until && slices.Equal(old.Nodes, b.Nodes) && slices.Equal(old.Users, b.Users):
		a.emit(&events.Duplicate{User: a.sender})
	case old != nil:
		return reject(events.CodeConflict, "")
	case a.refusalOfBooking(b) != "":
		return reject(a.refusalOfBooking(b), "")
	default:
		a.bookings = sorted(append(a.bookings, b), func(x, y *booking) int { return cmp.Or(cmp.Compare(x.From, y.From), cmp.Compare(x.ID, y.ID)) })
		a.emit(&b.Booked)
		a.checkClaims()
	}
	return nil
}

func (a *Allocator) refusalOfBooking(b *booking) events.Code {
	if a.isOver(b.Until) {
		return events.CodeInvalid
	}
	for _, user := range b.Users {
		if group, isGroup := strings.CutPrefix(user, "@"); isGroup && a.config.Groups[group] == nil {
			return events.CodeNotFound
		}
	}
	for _, name := range b.Nodes {
		if a.findNode(name) == nil {
			return events.CodeNotFound
		}
		if slices.ContainsFunc(a.bookings, func(other *booking) bool {
			return slices.Contains(other.Nodes, name) && b.From < other.Until && other.From < b.Until
		}) {
			return events.CodeConflict
		}
	}
	return ""
}

func (a *Allocator) endBooking(b *booking, by string) {
	a.bookings = without(a.bookings, b)
	a.emit(&events.BookingEnded{ID: b.ID, By: by})
}

func (a *Allocator) changeBookings() {
	for _, b := range a.bookings {
		if a.isOver(b.Until) {
			a.endBooking(b, "")
		} else if !b.begun && b.From <= a.now {
			a.beginBooking(b)
		}
	}
}

func (a *Allocator) beginBooking(b *booking) {
	for _, x := range a.allRunning() {
		if slices.Contains(a.bookingsAgainst(x.request, x.node), b) {
			a.warn(x, events.StopBooking, "")
		}
	}
	b.begun = true
	a.emit(&events.BookingBegan{ID: b.ID})
	a.checkClaims()
}

// bookingsAgainst returns those of a node that are not for a request's user.
func (a *Allocator) bookingsAgainst(r *request, n *node) []*booking {
	return filter(a.bookings, func(b *booking) bool { return slices.Contains(b.Nodes, n.Node) && !a.names(b.Users, r.user()) })
}

func (a *Allocator) meetsBooking(r *request, n *node) bool {
	return slices.ContainsFunc(a.bookingsAgainst(r, n), func(b *booking) bool { return b.begun || b.From < a.goneBy(r) })
}
