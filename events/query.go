package events

import (
	"cmp"
	"math"
	"slices"
)

// QueryName names a query. It is a token of the query's subject, and the last segment of its URL.
type QueryName string

// The queries.
const (
	QueryQueues    QueryName = "queues"
	QueryNodes     QueryName = "nodes"
	QueryNode      QueryName = "node"
	QueryRequests  QueryName = "requests"
	QueryRequest   QueryName = "request"
	QueryDecisions QueryName = "decisions"
	QueryWhy       QueryName = "why"
	QueryConfig    QueryName = "config"
	QueryDryRun    QueryName = "dry_run"
	QueryHistory   QueryName = "history"
	QueryUsage     QueryName = "usage"
	QueryPlan      QueryName = "plan"
	QueryDemand    QueryName = "demand"
	QueryScale     QueryName = "scale"
	QueryStatus    QueryName = "status"
	QueryBookings  QueryName = "bookings"

	QueryAllocations QueryName = "allocations"
)

var newQuery = map[QueryName]func() Query{
	QueryQueues:    func() Query { return new(QueuesQuery) },
	QueryNodes:     func() Query { return new(NodesQuery) },
	QueryNode:      func() Query { return new(NodeQuery) },
	QueryRequests:  func() Query { return new(RequestsQuery) },
	QueryRequest:   func() Query { return new(RequestQuery) },
	QueryDecisions: func() Query { return new(DecisionsQuery) },
	QueryWhy:       func() Query { return new(WhyQuery) },
	QueryConfig:    func() Query { return new(ConfigQuery) },
	QueryDryRun:    func() Query { return new(DryRunQuery) },
	QueryHistory:   func() Query { return new(HistoryQuery) },
	QueryUsage:     func() Query { return new(UsageQuery) },
	QueryPlan:      func() Query { return new(PlanQuery) },
	QueryDemand:    func() Query { return new(DemandQuery) },
	QueryScale:     func() Query { return new(ScaleQuery) },
	QueryStatus:    func() Query { return new(StatusQuery) },
	QueryBookings:  func() Query { return new(BookingsQuery) },

	QueryAllocations: func() Query { return new(AllocationsQuery) },
}

// MaxPageRows is the most rows in one reply, and the limit of a query that gives none.
const MaxPageRows = 10_000

// Query holds the parameters of a query. It is a pointer to the type named after the query,
// such as [NodesQuery]. An empty filter matches everything.
//
// Every query has the field At, a [When], to ask about an earlier moment.
//
// A list comes in pages of at most Limit rows. For the next page, ask again with Page set to the reply's Next.
type Query interface {
	Name() QueryName
	// NewReply returns an empty reply of the type that answers the query.
	NewReply() Reply
	check() *Error
}

// QueuesQuery lists each queue on each partition in use: parents before
// children, and siblings in the order that they would be served.
type QueuesQuery struct {
	// Queue selects that queue and the queues under it.
	Queue     string `json:"queue,omitempty"`
	Partition string `json:"partition,omitempty"`
	Limit     int    `json:"limit,omitempty"`
	Page      string `json:"page,omitempty"`
	At        When   `json:"at,omitempty"`
}

// NodesQuery lists nodes by name.
type NodesQuery struct {
	Partition string `json:"partition,omitempty"`
	// All lists lost nodes too.
	All bool `json:"all,omitempty"`
	// Inventory asks for the reply's Inventory in place of its rows.
	Inventory bool   `json:"inventory,omitempty"`
	Limit     int    `json:"limit,omitempty"`
	Page      string `json:"page,omitempty"`
	At        When   `json:"at,omitempty"`
}

// NodeQuery asks for one node and its allocations.
type NodeQuery struct {
	// Node defaults to the sender of the query.
	Node  string `json:"node,omitempty"`
	Limit int    `json:"limit,omitempty"`
	Page  string `json:"page,omitempty"`
	At    When   `json:"at,omitempty"`
}

// RequestsQuery lists the requests that wait or run, oldest first. With [PhaseFinished], it lists those that have finished, in that order.
type RequestsQuery struct {
	User string `json:"user,omitempty"`
	// Queue selects the requests in that queue and in the queues under it.
	Queue     string  `json:"queue,omitempty"`
	App       string  `json:"app,omitempty"`
	Partition string  `json:"partition,omitempty"`
	State     Phase   `json:"state,omitempty"`
	Verdict   Verdict `json:"verdict,omitempty"`
	// Outcome, Since and From select finished requests, and imply that state. They may have finished from From on, and at most Since before the reply's time.
	Outcome Outcome  `json:"outcome,omitempty"`
	Since   Duration `json:"since,omitempty"`
	From    Time     `json:"from,omitempty"`
	// Labels selects the requests that have all of these labels, with these values.
	Labels Map[string] `json:"labels,omitempty"`
	Limit  int         `json:"limit,omitempty"`
	Page   string      `json:"page,omitempty"`
	At     When        `json:"at,omitempty"`
}

// RequestQuery asks for one request and its allocations. A finished request is known for an hour.
type RequestQuery struct {
	Request RequestID `json:"request"`
	// Dependents adds them to the reply, which costs a look at every live request.
	Dependents bool   `json:"dependents,omitempty"`
	Limit      int    `json:"limit,omitempty"`
	Page       string `json:"page,omitempty"`
	At         When   `json:"at,omitempty"`
}

// DecisionsQuery lists stored decisions in order. For the next page, ask again with After set to the reply's N.
type DecisionsQuery struct {
	// After is the N of the last decision to skip, and 0 starts at the earliest that the log keeps.
	// With any other value, the query fails with [CodeNotKept] if decisions after it have been trimmed.
	After uint64 `json:"after,omitempty"`
	// Topic selects the decisions on that topic and on those under it, such as "veto" or
	// "allocation.*.n1". It may have NATS wildcards.
	Topic string `json:"topic,omitempty"`
	// Cause selects the decisions of the input with that sequence number.
	Cause uint64 `json:"cause,omitempty"`
	// Await delays the reply, for at most two seconds, until the input with that sequence number
	// is decided. The reply's Seq tells whether it was.
	Await uint64 `json:"await,omitempty"`
	Limit int    `json:"limit,omitempty"`
	At    When   `json:"at,omitempty"`
}

// WhyQuery asks why a request waits.
type WhyQuery struct {
	Request RequestID `json:"request"`
	// Fix also asks for the changes that would start it.
	Fix bool `json:"fix,omitempty"`
	// NoForecast leaves out the expected start, which is the costly part of an answer. Fix overrides it.
	NoForecast bool `json:"no_forecast,omitempty"`
	At         When `json:"at,omitempty"`
}

// ConfigQuery asks for the configuration in force.
type ConfigQuery struct {
	At When `json:"at,omitempty"`
}

// CheckQuery returns an [*Error] if the query is not valid.
func CheckQuery(q Query) error { return checkQuery(q).orNil() }

func checkQuery(q Query) *Error { return cmp.Or(q.check(), WhenOf(q).check().at("at")) }

func (q *QueuesQuery) check() *Error {
	return cmp.Or(checkOptionalName(q.Partition).at("partition"), checkLimit(q.Limit))
}

func (q *NodesQuery) check() *Error {
	return cmp.Or(checkOptionalName(q.Partition).at("partition"), checkLimit(q.Limit))
}

func (q *NodeQuery) check() *Error {
	return cmp.Or(checkOptionalName(q.Node).at("node"), checkLimit(q.Limit))
}

// OfFinished reports whether the query is for finished requests.
func (q *RequestsQuery) OfFinished() bool {
	return q.State == PhaseFinished || q.Outcome != "" || q.Since != 0 || q.From != 0
}

func (q *RequestsQuery) check() *Error {
	if q.OfFinished() && (q.Verdict != "" || q.State == PhaseWaiting || q.State == PhaseRunning) {
		return invalidf("outcome, since, from and the state finished cannot go with a verdict or another state")
	} else if q.Since < 0 {
		return invalidf("is negative").at("since")
	}
	return cmp.Or(
		checkOptionalName(q.User).at("user"),
		checkOptionalName(q.App).at("app"),
		checkPastPeriod(q.From, 0),
		checkOptionalName(q.Partition).at("partition"),
		checkOptionalChoice(q.State, PhaseWaiting, PhaseRunning, PhaseFinished).at("state"),
		checkOptionalChoice(q.Outcome, OutcomeCompleted, OutcomeFailed, OutcomeCancelled, OutcomeSkipped, OutcomeTimedOut, OutcomeLost, OutcomePreempted).at("outcome"),
		checkOptionalChoice(q.Verdict, VerdictBlocked, VerdictNeverFits, VerdictLimit, VerdictPreempting,
			VerdictDelayed, VerdictNoRoom, VerdictQueued).at("verdict"),
		checkLabels(q.Labels).at("labels"),
		checkLimit(q.Limit))
}

func (q *RequestQuery) check() *Error {
	return cmp.Or(q.Request.check().at("request"), checkLimit(q.Limit))
}

func (q *DecisionsQuery) check() *Error {
	return cmp.Or(checkTopic(q.Topic).at("topic"), checkLimit(q.Limit))
}

func (q *WhyQuery) check() *Error  { return q.Request.check().at("request") }
func (*ConfigQuery) check() *Error { return nil }

func checkLimit(limit int) *Error { return checkCount(limit, math.MaxInt).at("limit") }

func checkOptionalChoice[T ~string](got T, choices ...T) *Error {
	if got == "" || slices.Contains(choices, got) {
		return nil
	}
	names := make([]string, len(choices))
	for i, name := range choices {
		names[i] = string(name)
	}
	return invalidf("cannot list by %s; %s", quote(string(got)), suggest(string(got), names))
}

// Name implements [Query].
func (*QueuesQuery) Name() QueryName { return QueryQueues }

// Name implements [Query].
func (*NodesQuery) Name() QueryName { return QueryNodes }

// Name implements [Query].
func (*NodeQuery) Name() QueryName { return QueryNode }

// Name implements [Query].
func (*RequestsQuery) Name() QueryName { return QueryRequests }

// Name implements [Query].
func (*RequestQuery) Name() QueryName { return QueryRequest }

// Name implements [Query].
func (*DecisionsQuery) Name() QueryName { return QueryDecisions }

// Name implements [Query].
func (*WhyQuery) Name() QueryName { return QueryWhy }

// Name implements [Query].
func (*ConfigQuery) Name() QueryName { return QueryConfig }
