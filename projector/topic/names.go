package topic

import "github.com/allot/allot/events"

// Names are the requests, user, nodes and verdict that a decision mentions.
type Names struct {
	Request events.RequestID
	// Sender is the user whose input caused the decision, if the decision records that.
	Sender  string
	Nodes   []string
	Verdict events.Verdict
	// For is the request that a preemption is for.
	For events.RequestID
}

// NamesOf returns what a fact names. Any part may be empty.
func NamesOf(fact events.Fact) Names {
	switch f := fact.(type) {
	case *events.Accepted:
		return Names{Request: f.Request}
	case *events.Updated:
		return Names{Request: f.Request}
	case *events.Unblocked:
		return Names{Request: f.Request, Sender: f.By}
	case *events.Cancelling:
		return Names{Request: f.Request}
	case *events.KeptOff:
		return Names{Request: f.Request, Nodes: []string{f.Node}}
	case *events.Dropped:
		return Names{Request: f.Request}
	case *events.Finished:
		return Names{Request: f.Request}
	case *events.Stalled:
		return Names{Request: f.Request}
	case *events.Yielded:
		return Names{Request: f.Request}
	case *events.TurnEnded:
		return Names{Request: f.Request}
	case *events.VetoCleared:
		return Names{Request: f.Request}
	case *events.Vetoed:
		return Names{Request: f.Request, Verdict: f.Verdict}
	case *events.Duplicate:
		return Names{Request: f.Request, Sender: f.User}
	case *events.Rejected:
		return Names{Request: f.Request, Sender: f.User, Nodes: []string{f.Node}}
	case *events.Allocated:
		return Names{Request: f.Request, Nodes: []string{f.Node}}
	case *events.Preempting:
		return Names{Request: f.Request, For: f.For, Nodes: []string{f.Node}}
	case *events.Released:
		return Names{Request: f.Request, Nodes: []string{f.Node}}
	case *events.Reserved:
		return Names{Request: f.Request, Nodes: f.Nodes}
	case *events.Unreserved:
		return Names{Request: f.Request, Nodes: f.Nodes}
	case *events.NodeJoined:
		return Names{Nodes: []string{f.Node}}
	case *events.NodeChanged:
		return Names{Sender: f.By, Nodes: []string{f.Node}}
	case *events.NodeLost:
		return Names{Sender: f.By, Nodes: []string{f.Node}}
	case *events.NodeForgotten:
		return Names{Nodes: []string{f.Node}}
	case *events.Booked:
		return Names{Sender: f.By, Nodes: f.Nodes}
	case *events.BookingEnded:
		return Names{Sender: f.By}
	case *events.Configured:
		return Names{Sender: f.By}
	}
	return Names{}
}
