package client

import (
	"github.com/allot/allot/events"
)

// Answer is what the allocator decided in the step that an input caused.
type Answer struct {
	// Request is the one that the input was about, if any. The fields below, but for Decisions, are about it alone.
	Request events.RequestID
	// Rejected is set if the input was refused.
	Rejected *events.Rejected
	// Duplicate is true if the input changed nothing, as when a request is submitted
	// twice. After an outage, that may be because the client had to send it again.
	Duplicate bool
	// Allocations are those granted in this step.
	Allocations []events.Allocated
	// Veto is set if the step left the request waiting, and said why.
	Veto *events.Explanation
	// Outcome is set if the request has ended.
	Outcome events.Outcome
	// Decisions are those of the step, in order. Of the client's own submission, those on others' topics may be left out.
	Decisions []events.Decision
	// N is that of the last of them, and so the one to follow on from.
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
