package projector

import (
	"cmp"

	"github.com/allot/allot/events"
)

// bookingKey is a booking's place in the list.
type bookingKey struct {
	From events.Time `json:"from"`
	ID   string      `json:"id"`
}

func (p *Projector) bookings(q *events.BookingsQuery) (events.Reply, error) {
	after, err := pageStart[bookingKey](q, q.Page)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	all, at := p.state.Bookings(), p.moment()
	p.mu.Unlock()
	page := scan(func(yield func(bookingKey, events.BookingView) bool) {
		for _, b := range all {
			if cmp.Or(cmp.Compare(b.From, after.From), cmp.Compare(b.ID, after.ID)) > 0 && !yield(bookingKey{b.From, b.ID}, b) {
				return
			}
		}
	}, q.Limit, func(*events.BookingView) bool { return true })
	page.cutToSize()
	return &events.BookingsReply{Moment: at, Bookings: page.rows, Next: page.next(q)}, nil
}
