package events

// Kind says which fact a decision holds. Later releases may add kinds.
type Kind string

// The kinds of decision.
const (
	KindAccepted      Kind = "accepted"
	KindUpdated       Kind = "updated"
	KindDropped       Kind = "dropped"
	KindDuplicate     Kind = "duplicate"
	KindFinished      Kind = "finished"
	KindRejected      Kind = "rejected"
	KindAllocated     Kind = "allocated"
	KindReleased      Kind = "released"
	KindVetoed        Kind = "vetoed"
	KindVetoCleared   Kind = "veto_cleared"
	KindNodeJoined    Kind = "node_joined"
	KindNodeChanged   Kind = "node_changed"
	KindNodeLost      Kind = "node_lost"
	KindNodeForgotten Kind = "node_forgotten"
	KindConfigured    Kind = "configured"
	KindMarked        Kind = "marked"
	KindResumed       Kind = "resumed"
	KindOpened        Kind = "opened"
	KindUpgraded      Kind = "upgraded"
	KindClockShifted  Kind = "clock_shifted"
	KindPreempting    Kind = "preempting"
	KindReserved      Kind = "reserved"
	KindStalled       Kind = "stalled"
	KindUnreserved    Kind = "unreserved"
	KindYielded       Kind = "yielded"
	KindTurnEnded     Kind = "turn_ended"
	KindPriced        Kind = "priced"

	KindUnblocked    Kind = "unblocked"
	KindCancelling   Kind = "cancelling"
	KindKeptOff      Kind = "kept_off"
	KindBooked       Kind = "booked"
	KindBookingBegan Kind = "booking_began"
	KindBookingEnded Kind = "booking_ended"
)

// IsPreface reports whether a decision of this kind can open the step of any input, before the decisions about the input itself.
func (k Kind) IsPreface() bool { return k == KindUpgraded || k == KindClockShifted }

// Fact is what a decision says: a pointer to the type that is named after its kind.
type Fact interface {
	Kind() Kind
	// Topic is the decision's subject without the prefix "<cluster>.out.".
	Topic() string
}

var newFact = map[Kind]func() Fact{
	KindAccepted:      func() Fact { return new(Accepted) },
	KindUpdated:       func() Fact { return new(Updated) },
	KindDropped:       func() Fact { return new(Dropped) },
	KindDuplicate:     func() Fact { return new(Duplicate) },
	KindFinished:      func() Fact { return new(Finished) },
	KindRejected:      func() Fact { return new(Rejected) },
	KindAllocated:     func() Fact { return new(Allocated) },
	KindReleased:      func() Fact { return new(Released) },
	KindVetoed:        func() Fact { return new(Vetoed) },
	KindVetoCleared:   func() Fact { return new(VetoCleared) },
	KindNodeJoined:    func() Fact { return new(NodeJoined) },
	KindNodeChanged:   func() Fact { return new(NodeChanged) },
	KindNodeLost:      func() Fact { return new(NodeLost) },
	KindNodeForgotten: func() Fact { return new(NodeForgotten) },
	KindConfigured:    func() Fact { return new(Configured) },
	KindMarked:        func() Fact { return new(Marked) },
	KindResumed:       func() Fact { return new(Resumed) },
	KindOpened:        func() Fact { return new(Opened) },
	KindUpgraded:      func() Fact { return new(Upgraded) },
	KindClockShifted:  func() Fact { return new(ClockShifted) },
	KindPreempting:    func() Fact { return new(Preempting) },
	KindReserved:      func() Fact { return new(Reserved) },
	KindStalled:       func() Fact { return new(Stalled) },
	KindUnreserved:    func() Fact { return new(Unreserved) },
	KindYielded:       func() Fact { return new(Yielded) },
	KindTurnEnded:     func() Fact { return new(TurnEnded) },
	KindPriced:        func() Fact { return new(Priced) },

	KindUnblocked:    func() Fact { return new(Unblocked) },
	KindCancelling:   func() Fact { return new(Cancelling) },
	KindKeptOff:      func() Fact { return new(KeptOff) },
	KindBooked:       func() Fact { return new(Booked) },
	KindBookingBegan: func() Fact { return new(BookingBegan) },
	KindBookingEnded: func() Fact { return new(BookingEnded) },
}

const clusterTopic = "cluster"

func requestTopic(user string) string    { return "request." + Token(user) }
func vetoTopic(request RequestID) string { return "veto." + Token(request.User()) }
func nodeTopic(node string) string       { return "node." + Token(node) }

func allocationTopic(request RequestID, node string) string {
	return "allocation." + Token(request.User()) + "." + Token(node)
}

// Kind implements [Fact].
func (*Accepted) Kind() Kind { return KindAccepted }

// Topic implements [Fact].
func (f *Accepted) Topic() string { return requestTopic(f.Request.User()) }

// Kind implements [Fact].
func (*Updated) Kind() Kind { return KindUpdated }

// Topic implements [Fact].
func (f *Updated) Topic() string { return requestTopic(f.Request.User()) }

// Kind implements [Fact].
func (*Dropped) Kind() Kind { return KindDropped }

// Topic implements [Fact].
func (f *Dropped) Topic() string { return requestTopic(f.Request.User()) }

// Kind implements [Fact].
func (*Duplicate) Kind() Kind { return KindDuplicate }

// Topic implements [Fact].
func (f *Duplicate) Topic() string { return requestTopic(f.User) }

// Kind implements [Fact].
func (*Finished) Kind() Kind { return KindFinished }

// Topic implements [Fact].
func (f *Finished) Topic() string { return requestTopic(f.Request.User()) }

// Kind implements [Fact].
func (*Rejected) Kind() Kind { return KindRejected }

// Topic implements [Fact].
func (f *Rejected) Topic() string {
	switch {
	case f.User != "":
		return requestTopic(f.User)
	case f.Node != "":
		return nodeTopic(f.Node)
	}
	return clusterTopic
}

// Kind implements [Fact].
func (*Allocated) Kind() Kind { return KindAllocated }

// Topic implements [Fact].
func (f *Allocated) Topic() string { return allocationTopic(f.Request, f.Node) }

// Kind implements [Fact].
func (*Released) Kind() Kind { return KindReleased }

// Topic implements [Fact].
func (f *Released) Topic() string { return allocationTopic(f.Request, f.Node) }

// Kind implements [Fact].
func (*Vetoed) Kind() Kind { return KindVetoed }

// Topic implements [Fact].
func (f *Vetoed) Topic() string { return vetoTopic(f.Request) }

// Kind implements [Fact].
func (*VetoCleared) Kind() Kind { return KindVetoCleared }

// Topic implements [Fact].
func (f *VetoCleared) Topic() string { return vetoTopic(f.Request) }

// Kind implements [Fact].
func (*NodeJoined) Kind() Kind { return KindNodeJoined }

// Topic implements [Fact].
func (f *NodeJoined) Topic() string { return nodeTopic(f.Node) }

// Kind implements [Fact].
func (*NodeChanged) Kind() Kind { return KindNodeChanged }

// Topic implements [Fact].
func (f *NodeChanged) Topic() string { return nodeTopic(f.Node) }

// Kind implements [Fact].
func (*NodeLost) Kind() Kind { return KindNodeLost }

// Topic implements [Fact].
func (f *NodeLost) Topic() string { return nodeTopic(f.Node) }

// Kind implements [Fact].
func (*NodeForgotten) Kind() Kind { return KindNodeForgotten }

// Topic implements [Fact].
func (f *NodeForgotten) Topic() string { return nodeTopic(f.Node) }

// Kind implements [Fact].
func (*Configured) Kind() Kind { return KindConfigured }

// Topic implements [Fact].
func (*Configured) Topic() string { return clusterTopic }

// Kind implements [Fact].
func (*Marked) Kind() Kind { return KindMarked }

// Topic implements [Fact].
func (*Marked) Topic() string { return clusterTopic }

// Kind implements [Fact].
func (*Resumed) Kind() Kind { return KindResumed }

// Topic implements [Fact].
func (*Resumed) Topic() string { return clusterTopic }

// Kind implements [Fact].
func (*Preempting) Kind() Kind { return KindPreempting }

// Topic implements [Fact].
func (f *Preempting) Topic() string { return allocationTopic(f.Request, f.Node) }

// Kind implements [Fact].
func (*Reserved) Kind() Kind { return KindReserved }

// Topic implements [Fact].
func (*Reserved) Topic() string { return clusterTopic }

// Kind implements [Fact].
func (*Stalled) Kind() Kind { return KindStalled }

// Topic implements [Fact].
func (*Stalled) Topic() string { return clusterTopic }

// Kind implements [Fact].
func (*Unreserved) Kind() Kind { return KindUnreserved }

// Topic implements [Fact].
func (*Unreserved) Topic() string { return clusterTopic }

// Kind implements [Fact].
func (*Yielded) Kind() Kind { return KindYielded }

// Topic implements [Fact].
func (*Yielded) Topic() string { return clusterTopic }

// Kind implements [Fact].
func (*TurnEnded) Kind() Kind { return KindTurnEnded }

// Topic implements [Fact].
func (*TurnEnded) Topic() string { return clusterTopic }

// Kind implements [Fact].
func (*Priced) Kind() Kind { return KindPriced }

// Topic implements [Fact].
func (*Priced) Topic() string { return clusterTopic }

// Kind implements [Fact].
func (*Opened) Kind() Kind { return KindOpened }

// Topic implements [Fact].
func (*Opened) Topic() string { return clusterTopic }

// Kind implements [Fact].
func (*Upgraded) Kind() Kind { return KindUpgraded }

// Topic implements [Fact].
func (*Upgraded) Topic() string { return clusterTopic }

// Kind implements [Fact].
func (*ClockShifted) Kind() Kind { return KindClockShifted }

// Topic implements [Fact].
func (*ClockShifted) Topic() string { return clusterTopic }

// Kind implements [Fact].
func (*Unblocked) Kind() Kind { return KindUnblocked }

// Topic implements [Fact].
func (f *Unblocked) Topic() string { return requestTopic(f.Request.User()) }

// Kind implements [Fact].
func (*Cancelling) Kind() Kind { return KindCancelling }

// Topic implements [Fact].
func (f *Cancelling) Topic() string { return requestTopic(f.Request.User()) }

// Kind implements [Fact].
func (*KeptOff) Kind() Kind { return KindKeptOff }

// Topic implements [Fact].
func (f *KeptOff) Topic() string { return requestTopic(f.Request.User()) }

// Kind implements [Fact].
func (*Booked) Kind() Kind { return KindBooked }

// Topic implements [Fact].
func (*Booked) Topic() string { return clusterTopic }

// Kind implements [Fact].
func (*BookingBegan) Kind() Kind { return KindBookingBegan }

// Topic implements [Fact].
func (*BookingBegan) Topic() string { return clusterTopic }

// Kind implements [Fact].
func (*BookingEnded) Kind() Kind { return KindBookingEnded }

// Topic implements [Fact].
func (*BookingEnded) Topic() string { return clusterTopic }
