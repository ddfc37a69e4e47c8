package state

// These methods change the state for a trial, so that the usual checks can say what would fit after a decision. Each returns a
// function that undoes it. Those must be called in reverse order, and before any decision is applied.

// SupposeGranted enters an allocation that has not been granted.
func (s *State) SupposeGranted(request RequestID, node NodeID, gpus []int) (undo func()) {
	r, n := s.Request(request), s.Node(node)
	// Like a real Born, this one is unique, and later than any other.
	a := Allocation{Request: request, Node: node, UserAccount: s.retainUserAccountOn(r, n), Born: s.N + s.Version, Started: s.Now, GPUs: gpus}
	if s.ClaimCount() > 0 {
		a.ExpectedRun, _ = s.ExpectedRun(r)
	}
	id := s.allocations.Add(a)
	s.onNodeLinks.Append(&n.Allocations, id)
	s.inAccountLinks.Append(&s.accountOf(&a).allocations, id)
	s.charge(id, +1)
	return func() {
		s.charge(id, -1)
		s.inAccountLinks.Remove(&s.accountOf(&a).allocations, id)
		s.onNodeLinks.Remove(&n.Allocations, id)
		s.allocations.Remove(id)
		s.dropUserAccount(a.UserAccount)
	}
}

// SupposePassing lets a request pass the reservations that owe it room. Until it is undone, a trial may grant to no other.
func (s *State) SupposePassing(r *Request) (undo func()) {
	s.Passing, s.runningBeforePassing = r, s.Account(r.Account).Running
	return func() { s.Passing, s.runningBeforePassing = nil, 0 }
}

// LeftToPass returns how many allocations of the request that is passing have still to be seated.
func (s *State) LeftToPass() int64 {
	return int64(s.Passing.GangSize()) - (s.Account(s.Passing.Account).Running - s.runningBeforePassing)
}

// SupposeCharged charges a request's user and queues for some allocations on its own partition, and no node.
func (s *State) SupposeCharged(r *Request, allocations int) (undo func()) {
	charge := func(times int64) {
		s.chargeUserAccount(s.UserAccount(r.UserAccount), &s.Shape(r.Shape).Ask, times)
		s.Version++
	}
	charge(int64(allocations))
	return func() { charge(-int64(allocations)) }
}

// SupposeCopies shares a live node's partition out as if it had some more nodes like it, at the next [State.Reshare].
// Nothing can run on those. It counts fewer copies if a total could overflow.
func (s *State) SupposeCopies(n *Node, copies int64) (undo func()) {
	for slot := range n.Capacity.Slots() {
		copies = min(copies, 1<<60/max(1, n.Capacity.At(slot)))
	}
	count := func(times int64) {
		p := s.Partition(n.PartitionID)
		p.Total, p.Installed, s.Total = p.Total.Plus(&n.Capacity, times), p.Installed.Plus(&n.Capacity, times), s.Total.Plus(&n.Capacity, times)
		s.outdatePartition(n.PartitionID)
	}
	count(copies)
	return func() { count(-copies) }
}
