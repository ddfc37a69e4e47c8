package events

import "cmp"

// PhaseRejected is the state, in a history, of an id that was never accepted.
const PhaseRejected Phase = "rejected"

// HistoryQuery asks for the story of a request, for as long as the log keeps it.
// All pages of one story show the same moment.
type HistoryQuery struct {
	Request RequestID `json:"request"`
	// Accepted picks, of the requests that have had this id, the one whose
	// accepted decision has this n. Left at 0, it is the latest.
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
	// Accepted is the n of its accepted decision, and Earlier that of the last request to have the same id before it.
	Accepted uint64 `json:"accepted,omitempty"`
	Earlier  uint64 `json:"earlier,omitempty"`
	// Started is when it got its first allocation. Each time is nil until it has come.
	Submitted *Time `json:"submitted,omitempty"`
	Started   *Time `json:"started,omitempty"`
	Finished  *Time `json:"finished,omitempty"`
	// Verdict is that of its last veto, while it waits.
	Verdict Verdict `json:"verdict,omitempty"`
	// Waits are in the order that the verdicts first came. A verdict holds
	// from its veto until one with another verdict, or until nothing waits.
	Waits []Wait `json:"waits"`
	// Trimmed is set if the story began, or may have, in a part of the log that was trimmed, and is where
	// that part ends. Waits and decisions are then those since, and Started is nil if it came before.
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
