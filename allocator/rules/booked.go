package rules

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// booked keeps work off a node that is booked for other users, unless it should be gone before the booking begins.
//
// A request that it has stopped is woken when its expected run falls. Any change to the bookings wakes every request.
var booked = Check{
	Code:    events.CheckBooked,
	Kind:    Blocking,
	Applies: func(s *state.State, _ *state.Request) bool { return len(s.Bookings()) > 0 },
	Reads:   ReadsUser | ReadsExpectedRun | ReadsClaims,
	Wakes:   NodeDescribed | RunShortened,
	Fails:   func(p *Probe, n *state.Node) Failures { return FailsIf(p.BookingInTheWay(n) != nil) },
}

// BookingInTheWay returns the first booking for others that the request would run into on a node, or nil.
func (p *Probe) BookingInTheWay(n *state.Node) *state.Booking {
	for _, b := range p.Cluster.BookingsOn(n.Node) {
		if p.IsKeptOutBy(b) {
			return b
		}
	}
	return nil
}

// IsKeptOutBy reports whether a booking is for others, and begins before the request should be gone.
func (p *Probe) IsKeptOutBy(b *state.Booking) bool {
	return (b.Begun || b.From < p.GoneBy()) && !p.Cluster.IsFor(b, p.App().User)
}
