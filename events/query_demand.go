package events

import "cmp"

// DemandQuery lists what waits, grouped by queue, partition, resources and constraints, in no useful order.
type DemandQuery struct {
	// Queue selects the requests in that queue and in the queues under it.
	Queue     string `json:"queue,omitempty"`
	Partition string `json:"partition,omitempty"`
	Limit     int    `json:"limit,omitempty"`
	Page      string `json:"page,omitempty"`
	At        When   `json:"at,omitempty"`
}

// DemandReply answers a [DemandQuery].
type DemandReply struct {
	Moment
	Demand []Demand `json:"demand"`
	// Next is the page after this one, or empty if this is the last.
	Next string `json:"next,omitempty"`
}

// Demand is a group of waiting requests with the same leaf queue, partition, resources and constraints.
type Demand struct {
	Queue     string    `json:"queue"`
	Partition string    `json:"partition"`
	Resources Resources `json:"resources"`
	// Constraints are sorted, as are their values.
	Constraints []Constraint `json:"constraints"`
	Requests    int          `json:"requests"`
	// Pending counts the allocations that wait. Helped counts those that more nodes could start.
	// All groups are counted together, so the sum of Helped is within every limit that more nodes do not lift.
	Pending int `json:"pending"`
	Helped  int `json:"helped"`
	// MoreNodesHelp is true if Helped is not 0.
	MoreNodesHelp bool `json:"more_nodes_help"`
	// Limits stop some of the allocations now, or would stop them once the helped work had started.
	// Each has the figures of the first request that it stops.
	Limits []Limit `json:"limits"`
	// LargestGang is the size of the largest gang among the requests, if there is one.
	LargestGang int `json:"largest_gang,omitempty"`
	// Verdicts counts the allocations that wait, by the present verdict of their request.
	Verdicts map[Verdict]int `json:"verdicts"`
	// Oldest is the request that has waited longest, and WaitingSince is when it began to wait.
	Oldest       RequestID `json:"oldest"`
	WaitingSince Time      `json:"waiting_since"`
}

// Name implements [Query].
func (*DemandQuery) Name() QueryName { return QueryDemand }

// NewReply implements [Query].
func (*DemandQuery) NewReply() Reply { return new(DemandReply) }

func (q *DemandQuery) check() *Error {
	return cmp.Or(checkOptionalName(q.Partition).at("partition"), checkLimit(q.Limit))
}
