package state

// The methods here change the books, so that the usual checks can say what
// would follow from a decision. Each returns its undoing. They must be undone
// in reverse order, and before anything is applied.

// SupposeGranted enters an allocation that has not been granted.
func (s *State) SupposeGranted(request RequestID, node NodeID, gpus []int) (undo func()) {
	tenant := s.retainUserAccountOn(s.Request(request), s.Node(node))
	// The version is no real birth, but like one it is unique, and later than any other.
	id := s.allocations.Add(Allocation{Request: request, Node: node, UserAccount: tenant, Born: s.N + s.Version, Started: s.Now, GPUs: gpus})
	s.charge(id, +1)
	return func() {
		s.charge(id, -1)
		s.allocations.Remove(id)
		s.dropUserAccount(tenant)
	}
}

// SupposeGone takes a running allocation out of the books or, with gone false, puts it back.
func (s *State) SupposeGone(id AllocationID, gone bool) (undo func()) {
	set := func(gone bool) {
		if s.Allocation(id).Gone = gone; gone {
			s.charge(id, -1)
		} else {
			s.charge(id, +1)
		}
	}
	set(gone)
	return func() { set(!gone) }
}

// SupposeReserved gives a request another reservation, or none.
func (s *State) SupposeReserved(id RequestID, v *Reservation) (undo func()) {
	before := s.Request(id).Reservation
	s.setReservation(id, v)
	return func() { s.setReservation(id, before) }
}
