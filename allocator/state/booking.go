package state

import (
	"cmp"
	"slices"

	"github.com/allot/allot/events"
)

// Booking is a booking that is in force or ahead. It is replaced, never changed.
type Booking struct {
	events.BookingView
	users userList
}

// Bookings returns the bookings, the earliest first and then by id. The list must not be changed.
func (s *State) Bookings() []*Booking { return s.bookings }

// BookingsOn is like [State.Bookings], for one node.
func (s *State) BookingsOn(node string) []*Booking { return s.bookingsByNode[node] }

// FindBooking returns the booking with an id, or nil.
func (s *State) FindBooking(id string) *Booking {
	if at := slices.IndexFunc(s.bookings, func(b *Booking) bool { return b.ID == id }); at >= 0 {
		return s.bookings[at]
	}
	return nil
}

// IsFor reports whether a user is one of a booking's.
func (s *State) IsFor(b *Booking, user string) bool { return s.Policy.users.isListed(b.users, user) }

// setBooking replaces the booking with an id, if there is one, by another, unless that is nil.
// The lists are built anew, so that clones can share them. Bookings are few, and seldom change.
func (s *State) setBooking(id string, to *events.BookingView) {
	bookings := slices.Clone(s.bookings)
	if old := s.FindBooking(id); old != nil {
		s.countBooking(old, -1)
		bookings = slices.DeleteFunc(bookings, func(b *Booking) bool { return b == old })
	}
	if to != nil {
		bookings = append(bookings, &Booking{*to, userListOf(to.Users)})
		s.countBooking(bookings[len(bookings)-1], +1)
	}
	slices.SortFunc(bookings, func(a, b *Booking) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.ID, b.ID)) })
	s.bookings, s.bookingsByNode = bookings, map[string][]*Booking{}
	for _, b := range bookings {
		for _, node := range b.Nodes {
			s.bookingsByNode[node] = append(s.bookingsByNode[node], b)
		}
	}
	s.changes.NeedsReindex = true
}

func (s *State) countBooking(b *Booking, change int) {
	if !b.Begun {
		s.countClosing(b.From, change)
	}
}

// BookingViews returns the bookings as plain data.
func (s *State) BookingViews() (views []events.BookingView) {
	for _, b := range s.bookings {
		views = append(views, b.BookingView)
	}
	return views
}
