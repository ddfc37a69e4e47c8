package state

// These methods change the totals for a trial, so that the usual checks can say what would fit after a decision. Each returns a
// function that undoes it. Those must be called in reverse order, and before any decision is applied.

// SupposeGranted enters an allocation that has not been granted.
func (s *State) SupposeGranted(request RequestID, node NodeID, gpus []int) (undo func()) {
	userAccount := s.retainUserAccountOn(s.Request(request), s.Node(node))
	// Like a real Born, this one is unique, and later than any other.
	id := s.allocations.Add(Allocation{Request: request, Node: node, UserAccount: userAccount, Born: s.N + s.Version, Started: s.Now, GPUs: gpus})
	s.charge(id, +1)
	return func() {
		s.charge(id, -1)
		s.allocations.Remove(id)
		s.dropUserAccount(userAccount)
	}
}

// SupposeGone takes a running allocation out of the totals or, if gone is false, puts it back.
func (s *State) SupposeGone(id AllocationID, gone bool) (undo func()) {
	times := int64(+1)
	if gone {
		times = -1
	}
	s.Allocation(id).Gone = gone
	s.charge(id, times)
	return func() { s.SupposeGone(id, !gone) }
}

// SupposeReserved gives a request another reservation, or none.
func (s *State) SupposeReserved(id RequestID, v *Reservation) (undo func()) {
	before := s.Request(id).Reservation
	s.setReservation(id, v)
	return func() { s.setReservation(id, before) }
}
