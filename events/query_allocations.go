package events

import "cmp"

// AllocationsQuery asks who held what, as far back as the log is kept. All pages of one list show the same moment.
type AllocationsQuery struct {
	// From and To select the allocations that ran at any time from From, up to but not including To. Either may be left out.
	// If they are equal, they select those that ran at that time.
	From Time `json:"from,omitempty"`
	To   Time `json:"to,omitempty"`
	// Running selects those that have not ended. At implies it, unless there is a period.
	Running bool   `json:"running,omitempty"`
	Node    string `json:"node,omitempty"`
	// Queue selects that queue and the queues under it. A queue that was removed must be given by its full path.
	Queue   string    `json:"queue,omitempty"`
	User    string    `json:"user,omitempty"`
	Request RequestID `json:"request,omitempty"`
	Limit   int       `json:"limit,omitempty"`
	Page    string    `json:"page,omitempty"`
	At      When      `json:"at,omitempty"`
}

// AllocationsReply answers an [AllocationsQuery].
type AllocationsReply struct {
	Moment
	// Trimmed is set if allocations may be missing, because they had ended by this moment, through which the log is trimmed.
	Trimmed *Moment `json:"trimmed,omitempty"`
	// Allocations are in the order that they started.
	Allocations []AllocationRecord `json:"allocations"`
	// Next is the page after this one, or empty if this is the last. Even an empty page may have one.
	Next string `json:"next,omitempty"`
}

// AllocationRecord is an allocation that runs, or that has run.
type AllocationRecord struct {
	Allocation AllocationID `json:"allocation"`
	Queue      string       `json:"queue"`
	Node       string       `json:"node"`
	Resources  Resources    `json:"resources"`
	// GPUs are the indexes of its devices on the node.
	GPUs    []int `json:"gpus"`
	Started Time  `json:"started"`
	// AllocationEnd is nil if it still ran at the reply's moment.
	*AllocationEnd
}

// AllocationEnd is when and how an allocation ended, as in [Released].
type AllocationEnd struct {
	Ended    Time          `json:"ended"`
	Reason   ReleaseReason `json:"reason"`
	ExitCode int           `json:"exit_code"`
	Overran  bool          `json:"overran,omitempty"`
}

// OfRunning reports whether the query is only for the allocations that run at the reply's moment.
func (q *AllocationsQuery) OfRunning() bool {
	return q.Running || q.At != "" && q.From == 0 && q.To == 0
}

// Name implements [Query].
func (*AllocationsQuery) Name() QueryName { return QueryAllocations }

// NewReply implements [Query].
func (*AllocationsQuery) NewReply() Reply { return new(AllocationsReply) }

func (q *AllocationsQuery) check() *Error {
	var badRequest *Error
	if q.Request != "" {
		badRequest = q.Request.check().at("request")
	}
	return cmp.Or(checkPastPeriod(q.From, q.To), checkOptionalName(q.Node).at("node"), checkOptionalName(q.User).at("user"), badRequest, checkLimit(q.Limit))
}

// checkPastPeriod checks a query's from and to, of which 0 is one that was left out.
func checkPastPeriod(from, to Time) *Error {
	switch {
	case from < 0 || to < 0:
		return invalidf("neither from nor to may be negative")
	case to != 0 && to < from:
		return invalidf("the period ends before it starts").at("to")
	}
	return nil
}
