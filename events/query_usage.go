package events

import (
	"cmp"
	"encoding/json"
)

// UsageQuery asks what was allocated over a period, by queue and user. All
// pages of one list show the same moment and the same period.
type UsageQuery struct {
	// From defaults to the start of the log that is kept, and To defaults to the time of the last input.
	From Time `json:"from,omitempty"`
	To   Time `json:"to,omitempty"`
	// Since is the length of the period, as an alternative to From.
	Since Duration `json:"since,omitempty"`
	// Queue selects that queue and the queues under it. A queue that was removed must be given by its full path.
	Queue string `json:"queue,omitempty"`
	User  string `json:"user,omitempty"`
	Limit int    `json:"limit,omitempty"`
	Page  string `json:"page,omitempty"`
	At    When   `json:"at,omitempty"`
}

// UsageReply answers a [UsageQuery].
type UsageReply struct {
	Moment
	// From and To are the period that was counted, which ends no later than the moment.
	From Time `json:"from"`
	To   Time `json:"to"`
	// Trimmed is set if From is later than was asked for, and is the moment through which the log was trimmed.
	Trimmed *Moment `json:"trimmed,omitempty"`
	// Usage is sorted by queue and then by user. It leaves out users who used nothing.
	Usage []Usage `json:"usage"`
	// Next is the page after this one, or empty if this is the last. Even an empty page may have one.
	Next string `json:"next,omitempty"`
}

// Usage is what one user used in one leaf queue.
type Usage struct {
	Queue string `json:"queue"`
	User  string `json:"user"`
	// ResourceSeconds are core-seconds of cpu, byte-seconds of memory, and so
	// on. They are exact decimals, and may be too large for 64 bits.
	ResourceSeconds map[string]json.Number `json:"resource_seconds"`
}

// Name implements [Query].
func (*UsageQuery) Name() QueryName { return QueryUsage }

// NewReply implements [Query].
func (*UsageQuery) NewReply() Reply { return new(UsageReply) }

func (q *UsageQuery) check() *Error {
	switch {
	case q.From < 0 || q.To < 0 || q.Since < 0:
		return invalidf("none of from, to and since may be negative")
	case q.From != 0 && q.Since != 0:
		return invalidf("give from or since, not both")
	case q.To != 0 && q.To < q.From:
		return invalidf("the period ends before it starts").at("to")
	}
	return cmp.Or(checkOptionalName(q.User).at("user"), checkLimit(q.Limit))
}
