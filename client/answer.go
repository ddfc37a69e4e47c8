package client

import "github.com/allot/allot/events"

// Answer is what the allocator decided about one input.
type Answer struct {
	// Request is the request that the input was about, if any. Allocations, Veto and Outcome describe only this request.
	Request events.RequestID
	// Rejected is set if the input was refused.
	Rejected *events.Rejected
	// Duplicate is true if the input changed nothing, as when a request is submitted
	// twice. After an outage, that may be because the client had to send it again.
	Duplicate bool
	// Allocations are the allocations that the request got at once.
	Allocations []events.Allocated
	// Veto says why the request waits, if the input caused a veto.
	Veto *events.Explanation
	// Outcome is set if the request has ended.
	Outcome events.Outcome
	// Decisions are all that the input caused, in order. For the client's own submission, those
	// on other users' topics may be missing.
	Decisions []events.Decision
	// N is the number of the last of Decisions. Pass it to [Client.Follow] to see what happens next.
	N uint64
}

// Err returns an [*events.Error] if the input was rejected, and otherwise nil.
func (a Answer) Err() error {
	if a.Rejected == nil {
		return nil
	}
	return &events.Error{Code: a.Rejected.Code, Message: a.Rejected.Message, Request: a.Rejected.Request}
}

func (a *Answer) add(d events.Decision) {
	a.Decisions, a.N = append(a.Decisions, d), d.N
	switch fact := d.Fact.(type) {
	case *events.Rejected:
		a.Rejected = fact
	case *events.Duplicate:
		a.Duplicate, a.Outcome = true, fact.Outcome
	case *events.Allocated:
		if fact.Request == a.Request {
			a.Allocations = append(a.Allocations, *fact)
		}
	case *events.Vetoed:
		if fact.Request == a.Request {
			a.Veto = &fact.Explanation
		}
	case *events.Finished:
		if fact.Request == a.Request {
			a.Outcome = fact.Outcome
		}
	}
}
