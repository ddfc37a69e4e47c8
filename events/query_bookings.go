package events

// BookingsQuery lists the bookings that are in force or ahead, the earliest first.
type BookingsQuery struct {
	Limit int    `json:"limit,omitempty"`
	Page  string `json:"page,omitempty"`
	At    When   `json:"at,omitempty"`
}

// BookingsReply answers a [BookingsQuery].
type BookingsReply struct {
	Moment
	Bookings []BookingView `json:"bookings"`
	// Next is the page after this one, or empty if this is the last.
	Next string `json:"next,omitempty"`
}

// BookingView is a booking, and whether it is in force.
type BookingView struct {
	Booked
	Begun bool `json:"begun"`
}

// Name implements [Query].
func (*BookingsQuery) Name() QueryName { return QueryBookings }

// NewReply implements [Query].
func (*BookingsQuery) NewReply() Reply { return new(BookingsReply) }

func (q *BookingsQuery) check() *Error { return checkLimit(q.Limit) }
