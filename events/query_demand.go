package events

import "cmp"

// DemandQuery lists what waits, grouped by resources, constraints and partition, in no useful order.
type DemandQuery struct {
	// Queue keeps the requests in that queue and in those under it.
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

// Demand is the waiting requests that ask the same of a node.
type Demand struct {
	Partition string    `json:"partition"`
	Resources Resources `json:"resources"`
	// Constraints are sorted, as are their values.
	Constraints []Constraint `json:"constraints"`
	Requests    int          `json:"requests"`
	// Pending counts the allocations that wait, and Helped those of the requests that more nodes would help.
	Pending int `json:"pending"`
	Helped  int `json:"helped"`
	// MoreNodesHelp is true if Helped is not 0.
	MoreNodesHelp bool `json:"more_nodes_help"`
	// LargestGang is the size of the largest gang among the requests, if there is one.
	LargestGang int `json:"largest_gang,omitempty"`
	// Verdicts counts the allocations that wait, by the last veto of their request.
	Verdicts map[Verdict]int `json:"verdicts"`
	// Oldest is the request that has waited longest, since WaitingSince.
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
