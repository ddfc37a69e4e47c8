package events

// DryRunQuery asks what a config would do if it were applied now. Nothing changes.
type DryRunQuery struct {
	Config *Config `json:"config"`
	// Limit bounds each of the reply's lists.
	Limit int  `json:"limit,omitempty"`
	At    When `json:"at,omitempty"`
}

// DryRunReply answers a [DryRunQuery]. It has only one page: rows that do not fit are counted in the LeftOut fields.
type DryRunReply struct {
	Moment
	// Rejected says why the config would be rejected. The lists are then empty.
	Rejected *Refusal `json:"rejected,omitempty"`
	// Unchanged is true if the config is the one in force.
	Unchanged bool `json:"unchanged,omitempty"`
	// Queues are sorted by partition and path. If they do not all fit, unchanged queues are left out first.
	Queues        []QueueChange `json:"queues"`
	QueuesLeftOut int           `json:"queues_left_out,omitempty"`
	// Starts are the waiting requests that would get allocations at once, in the order that they would start.
	Starts        []Start `json:"starts"`
	StartsLeftOut int     `json:"starts_left_out,omitempty"`
}

// QueueChange is one queue on one partition, under the config in force and under the proposed one.
type QueueChange struct {
	Queue     string `json:"queue"`
	Partition string `json:"partition"`
	// Before is nil for a queue that is added, and After for one that is removed.
	Before *QueueShare `json:"before"`
	After  *QueueShare `json:"after"`
	// Changed is true if the two differ.
	Changed bool `json:"changed"`
	// Used is what the queue uses now.
	Used Resources `json:"used"`
}

// QueueShare is what a config gives a queue on a partition.
type QueueShare struct {
	Guarantee Resources `json:"guarantee"`
	Max       Resources `json:"max"`
}

// Start is a request, and how many allocations it would get.
type Start struct {
	Request     RequestID `json:"request"`
	Queue       string    `json:"queue"`
	Allocations int       `json:"allocations"`
}

// Name implements [Query].
func (*DryRunQuery) Name() QueryName { return QueryDryRun }

// NewReply implements [Query].
func (*DryRunQuery) NewReply() Reply { return new(DryRunReply) }

func (q *DryRunQuery) check() *Error {
	if q.Config == nil {
		return invalidf("a config is required").at("config")
	}
	if err := q.Config.check(); err != nil {
		return err.at("config")
	}
	return checkLimit(q.Limit)
}
