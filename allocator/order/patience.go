package order

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Reach is how far from its preferred places a request will go.
type Reach int16

// The reaches, from the nearest.
const (
	Hosts Reach = iota
	Racks
	Anywhere
)

// Borrowing is where a request stands with the shared partitions.
type Borrowing int16

// The stages of borrowing.
const (
	CannotBorrow Borrowing = iota
	WaitsToBorrow
	MayBorrow
)

// Patience is how far a request has got with its soft waits.
type Patience struct {
	Reach     Reach
	Borrowing Borrowing
}

// declines reports whether a soft wait still keeps the request from some nodes.
func (p Patience) declines() bool { return p.Reach < Anywhere || p.Borrowing == WaitsToBorrow }

// PatienceOf returns a waiting request's patience now, and when that next changes, or 0.
func PatienceOf(s *state.State, r *state.Request) (Patience, events.Time) {
	p, next := Patience{Reach: Anywhere}, events.Time(0)
	if prefer := s.Shape(r.Shape).Prefer; prefer != nil {
		if p.Reach = Hosts; len(prefer.Hosts) == 0 {
			p.Reach = Racks
		}
		for ends := r.WaitingSince; p.Reach < Anywhere; p.Reach++ {
			if ends = ends.Add(*s.Policy.LocalityWait); s.Now < ends {
				next = ends
				break
			}
		}
	}
	if len(s.Account(r.Account).Borrows) > 0 {
		p.Borrowing = MayBorrow
		if ends := r.WaitingSince.Add(*s.Policy.BorrowWait); s.Now < ends {
			p.Borrowing, next = WaitsToBorrow, Earliest(next, ends)
		}
	}
	return p, next
}
