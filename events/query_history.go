package events

import "cmp"

// PhaseRejected is the state, in a history, of an id that was never accepted.
const PhaseRejected Phase = "rejected"

// HistoryQuery asks what has happened to a request, as far back as the log is kept. All its pages show the same moment.
type HistoryQuery struct {
	Request RequestID `json:"request"`
	// Accepted chooses among requests that reused the id: it is the N of the request's [Accepted] decision. 0 means the latest.
	Accepted uint64 `json:"accepted,omitempty"`
	Limit    int    `json:"limit,omitempty"`
	Page     string `json:"page,omitempty"`
	At       When   `json:"at,omitempty"`
}

// HistoryReply answers a [HistoryQuery].
type HistoryReply struct {
	Moment
	Story
	// Decisions are those that name the request, in order and without payloads.
	Decisions Decisions `json:"decisions"`
	// Next is the next page of decisions, or empty if this is the last.
	Next string `json:"next,omitempty"`
}

// Story sums up what has happened to a request.
type Story struct {
	Request RequestID `json:"request"`
	State   Phase     `json:"state"`
	Outcome Outcome   `json:"outcome,omitempty"`
	Queue   string    `json:"queue,omitempty"`
	// Accepted is the N of the request's accepted decision. Earlier is the same for the previous request with this id, if any.
	Accepted uint64 `json:"accepted,omitempty"`
	Earlier  uint64 `json:"earlier,omitempty"`
	// Submitted, Started (the first allocation) and Finished are each nil until that has happened.
	Submitted *Time `json:"submitted,omitempty"`
	Started   *Time `json:"started,omitempty"`
	Finished  *Time `json:"finished,omitempty"`
	// Tally is set for an array, live or finished. Because and Ending are as in [Finished].
	Tally   *Tally    `json:"tally,omitempty"`
	Because RequestID `json:"because,omitempty"`
	Ending
	Labels Map[string] `json:"labels,omitempty"`
	// Command is shown only to the owner.
	Command *CommandView `json:"command,omitempty"`
	// Verdict is the verdict of the last veto, while the request waits.
	Verdict Verdict `json:"verdict,omitempty"`
	// Waits are in the order that each verdict first appeared. A verdict lasts from its veto
	// until a veto with another verdict, or until the request stops waiting.
	Waits []Wait `json:"waits"`
	// Trimmed is set if the request may date from a trimmed part of the log, and is where that part ends. Waits
	// and the decisions then cover only what came later, and Started is nil if the request started earlier.
	Trimmed *Moment `json:"trimmed,omitempty"`
}

// Wait is all the time that a request has spent under one verdict.
type Wait struct {
	Verdict Verdict `json:"verdict"`
	Millis  int64   `json:"millis"`
}

// Name implements [Query].
func (*HistoryQuery) Name() QueryName { return QueryHistory }

// NewReply implements [Query].
func (*HistoryQuery) NewReply() Reply { return new(HistoryReply) }

func (q *HistoryQuery) check() *Error {
	return cmp.Or(q.Request.check().at("request"), checkLimit(q.Limit))
}
