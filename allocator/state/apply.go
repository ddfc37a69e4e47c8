package state

import "github.com/allot/allot/events"

// Changes says what one decision touched, so that indexes can be updated. A handle in it may refer to
// a record that has just been removed.
type Changes struct {
	Request RequestID
	// BeganWaiting is true if nothing of the request waited before, and something does now.
	BeganWaiting bool
	// Waiters has the blocked requests whose dependency on it may have been settled.
	Waiters *[]RequestID
	// Allocation is the one that started, was told to stop, or ended.
	Allocation AllocationID

	// Node is the one whose room or description changed. Described is true if it joined, changed its description or was lost.
	Node      NodeID
	Described bool
	// Forgotten is a node of which no record is left.
	Forgotten NodeID
	// Freed is true if an allocation on the node ended.
	Freed bool

	// App and Account are those of an allocation that started or ended. App is also set when a claim changes.
	App     AppID
	Account AccountID

	// Retimed is the node of an allocation whose expected end has changed.
	Retimed NodeID
	// ClaimsChanged is true if the request's claims have. Claim is a new one, and Unclaimed has the nodes that one has given up.
	ClaimsChanged bool
	Claim         ClaimID
	Unclaimed     *[]Spot
	// Reprioritized is true if the request has a new priority, and Reranked if it has a new rank and claims.
	Reprioritized, Reranked bool
	// LearnedApp is an app whose own runs have begun to count towards its requests' expected runs.
	LearnedApp AppID
	// Relearned names the users whose expected runs may have changed. The other entries are empty.
	Relearned [4]string
	// Repriced is true if defrag's prices have changed.
	Repriced bool
	// NeedsReindex is true if the config or the set of resources has changed. Every index must then be rebuilt.
	NeedsReindex bool
}

// Apply changes the state as a decision says.
func (s *State) Apply(d *events.Decision) Changes {
	s.N, s.changes = d.N, Changes{}
	if _, isVeto := d.Fact.(*events.Vetoed); !isVeto { // which no check depends on
		s.Version++
	}
	switch fact := d.Fact.(type) {
	case *events.Accepted:
		s.accept(fact)
	case *events.Updated:
		s.edit(fact.Request, func(r *Request) { s.update(r, fact) })
		s.setDebt(fact.Request.User(), fact.PacedTo)
	case *events.Unblocked:
		s.edit(fact.Request, s.unblock)
	case *events.Cancelling:
		s.edit(fact.Request, (*Request).cancel)
		s.setDebt(fact.Request.User(), fact.PacedTo)
	case *events.KeptOff:
		s.keepOff(fact)
	case *events.Dropped:
		s.edit(fact.Request, func(r *Request) { r.drop(fact.Count) })
	case *events.Finished:
		s.finish(fact)
	case *events.Allocated:
		s.allocate(fact)
	case *events.Released:
		s.release(fact)
	case *events.Preempting:
		s.warn(s.FindAllocation(fact.Allocation), fact.Reason, fact.Deadline)
	case *events.Reserved:
		s.reserve(fact, s.N, s.Now)
	case *events.Stalled:
		s.Claim(s.Request(s.FindRequest(fact.Request)).Claims[0]).Stalled = fact.Stalled
	case *events.Unreserved:
		s.unreserve(fact)
	case *events.Yielded:
		s.changes.Request = s.FindRequest(fact.Request)
		s.Request(s.changes.Request).EarnsTurns = true
	case *events.TurnEnded:
		s.endTurn(fact)
	case *events.Priced:
		s.Pricing.price(fact)
		s.changes.Repriced = true
	case *events.Vetoed:
		s.veto(&fact.Explanation)
	case *events.VetoCleared:
		s.Request(s.FindRequest(fact.Request)).Veto = Veto{}
	case *events.NodeJoined:
		s.describeNode(&fact.NodeDescription, true)
	case *events.NodeChanged:
		s.describeNode(&fact.NodeDescription, s.Node(s.FindNode(fact.Node)).Live)
	case *events.NodeLost:
		s.describeNode(&fact.NodeDescription, false)
	case *events.NodeForgotten:
		s.forget(fact.Node)
	case *events.Booked:
		s.setBooking(fact.ID, &events.BookingView{Booked: *fact})
	case *events.BookingBegan:
		s.setBooking(fact.ID, &events.BookingView{Booked: s.FindBooking(fact.ID).Booked, Begun: true})
	case *events.BookingEnded:
		s.setBooking(fact.ID, nil)
	case *events.Configured:
		s.configure(fact.Config)
	case *events.ClockShifted:
		s.shift(events.Time(fact.AheadMillis))
	case *events.Opened:
		s.Opened = true
	case *events.Upgraded:
		s.Upgrade(fact.Rules)
		s.changes.NeedsReindex = true
	}
	return s.changes
}

// configure puts a config in force. All work stays charged where it is.
func (s *State) configure(config *events.Config) {
	s.config, s.Policy = config, NewPolicy(config)
	s.endings = newEndings() // max_run and the grace may have changed
	s.rebindQueues()
	s.reopenBorrowing()
	s.rebindPasts()
	for node := range s.LiveNodes() {
		s.updateRoom(s.Node(node))
	}
	s.outdateShares()
	s.changes.NeedsReindex = true
}
