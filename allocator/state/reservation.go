package state

import (
	"cmp"
	"slices"

	"github.com/allot/allot/events"
)

// Reservation is room that is kept for a waiting request. It is replaced, never changed.
type Reservation struct {
	// Spots is empty if it keeps only headroom under a max.
	Spots []Spot
	// Members counts the allocations that it keeps room for.
	Members   int
	Seniority uint64
	// Born and Since are the n and the time at which it was made, or last moved.
	Born    uint64
	Since   events.Time
	Stalled bool
	// Held is true for room that preemption is clearing. The room is to be free by Deadline.
	Held     bool
	Deadline events.Time
}

// Spot is a node, and how many of a request's allocations it is to take.
type Spot struct {
	Node    NodeID
	Members int
}

// IsHeld reports whether room is being cleared for the request.
func (r *Request) IsHeld() bool { return r.Reservation != nil && r.Reservation.Held }

// Reservers returns the requests that have reservations, the most senior first. The slice is valid until a reservation changes.
func (s *State) Reservers() []RequestID { return s.reservers }

// DescribeReservation returns a reservation in the form that decisions give it.
func (s *State) DescribeReservation(r *Request, v *Reservation) events.Reservation {
	described := events.Reservation{Request: r.ID, Nodes: []string{}, Members: []int{}, Held: v.Held}
	for _, spot := range v.Spots {
		described.Nodes = append(described.Nodes, s.Node(spot.Node).Node)
		described.Members = append(described.Members, spot.Members)
	}
	return described
}

func (s *State) reserve(fact *events.Reserved, born uint64, since events.Time) {
	id := s.FindRequest(fact.Request)
	v := &Reservation{Seniority: fact.Seniority, Born: born, Since: since, Held: fact.Held, Deadline: fact.Deadline}
	for i, name := range fact.Nodes {
		v.Spots, v.Members = append(v.Spots, Spot{s.FindNode(name), fact.Members[i]}), v.Members+fact.Members[i]
	}
	if len(v.Spots) == 0 && !v.Held {
		v.Members = s.Request(id).GangSize()
	}
	s.setReservation(id, v)
}

func (s *State) stall(fact *events.Stalled) {
	id := s.FindRequest(fact.Request)
	v := *s.Request(id).Reservation
	v.Stalled = fact.Stalled
	s.setReservation(id, &v)
}

// useHeldRoom takes an allocation that has started out of the room that was held for it.
func (s *State) useHeldRoom(id RequestID, node NodeID) {
	v := *s.Request(id).Reservation
	v.Spots = slices.Clone(v.Spots)
	v.drop(slices.IndexFunc(v.Spots, func(spot Spot) bool { return spot.Node == node }))
	s.setReservation(id, &v)
}

// shrinkHeldRoom holds room for no more allocations than still wait.
func (s *State) shrinkHeldRoom(id RequestID) {
	r := s.Request(id)
	if v := *r.Reservation; v.Members > r.Pending() {
		for v.Spots = slices.Clone(v.Spots); v.Members > r.Pending(); {
			v.drop(len(v.Spots) - 1)
		}
		s.setReservation(id, &v)
	}
}

func (v *Reservation) drop(spot int) {
	v.Members--
	v.Spots[spot].Members--
	if v.Spots[spot].Members == 0 {
		v.Spots = slices.Delete(v.Spots, spot, spot+1)
	}
}

// setReservation gives a request another reservation, or none.
func (s *State) setReservation(id RequestID, v *Reservation) {
	r := s.Request(id)
	if r.Reservation != nil {
		s.changes.Unreserved = s.changes.Unreserved || v == nil || !slices.EqualFunc(v.Spots, r.Reservation.Spots, sameNode)
		s.countReservation(id, -1)
		s.reservers = slices.DeleteFunc(s.reservers, func(reserver RequestID) bool { return reserver == id })
	}
	r.Reservation = v
	if v != nil {
		s.countReservation(id, +1)
		at, _ := slices.BinarySearchFunc(s.reservers, v.Seniority, func(reserver RequestID, seniority uint64) int {
			return cmp.Compare(s.Request(reserver).Reservation.Seniority, seniority)
		})
		s.reservers = slices.Insert(s.reservers, at, id)
	}
	s.Version++
	s.changes.Request, s.changes.App, s.changes.ForecastsChanged = id, r.App, true
}

func sameNode(a, b Spot) bool { return a.Node == b.Node }

// countReservation adds a request's reservation to every total or, if times is -1, takes it out.
func (s *State) countReservation(id RequestID, times int64) {
	r := s.Request(id)
	v, ask, reserver := r.Reservation, &s.Shape(r.Shape).Ask, id*RequestID(max(times, 0))
	for _, spot := range v.Spots {
		s.Node(spot.Node).ReservedFor, s.Node(spot.Node).ReservedSeats = reserver, spot.Members
	}
	for a := s.Account(r.Account); a.Queue != 0; a = s.Account(a.Parent) {
		a.Reserved = a.Reserved.Plus(ask, times*int64(v.Members))
		if v.Held {
			a.Held, a.HeldCount = a.Held.Plus(ask, times*int64(v.Members)), a.HeldCount+int32(times)
		}
	}
	if app := s.App(r.App); v.Held {
		s.countInApp(app, &app.heldCount, int32(times))
	} else {
		s.Account(r.Account).ReservedFor = reserver
	}
}
