package client

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/allot/allot/events"
)

// Source answers queries, a page at a time. A [Client] is one.
type Source interface {
	// Ask returns a reply of the type that q.NewReply gives.
	Ask(ctx context.Context, q events.Query) (events.Reply, error)
}

// Views has a method for each query, which fetches all the pages of the answer. A query's Limit is the size
// of a page. To stop an iterator early, break out of the loop. An iterator ends after it yields an error.
//
// The cluster may change between pages. An item that exists throughout is listed exactly once.
type Views struct {
	source Source
}

// NewViews returns the views of any source, such as a recorded log.
func NewViews(source Source) Views { return Views{source} }

// Now returns the present moment. Follow from its N to see only what is decided later.
func (v Views) Now(ctx context.Context) (events.Moment, error) {
	reply, err := ask[*events.DecisionsReply](ctx, v, &events.DecisionsQuery{After: math.MaxInt64})
	if err != nil {
		return events.Moment{}, err
	}
	return reply.Moment, nil
}

// Queues returns the queues as they are at one moment, in the order that they would be served.
func (v Views) Queues(ctx context.Context, q events.QueuesQuery) ([]events.QueueView, error) {
	reply, err := allPages(ctx, v, &q, &q.Page, func(r *events.QueuesReply) (*[]events.QueueView, string) { return &r.Queues, r.Next })
	if err != nil {
		return nil, err
	}
	return reply.Queues, nil
}

// Nodes lists nodes by name.
func (v Views) Nodes(ctx context.Context, q events.NodesQuery) iter.Seq2[events.NodeView, error] {
	return rows(ctx, v, q, func(q *events.NodesQuery, reply *events.NodesReply) ([]events.NodeView, bool) {
		q.Page = reply.Next
		return reply.Nodes, reply.Next != ""
	})
}

// Inventory returns the names of the resources and attributes that the nodes have, without listing the nodes.
func (v Views) Inventory(ctx context.Context) (events.Inventory, error) {
	reply, err := ask[*events.NodesReply](ctx, v, &events.NodesQuery{Inventory: true})
	if err != nil || reply.Inventory == nil {
		return events.Inventory{}, err
	}
	return *reply.Inventory, nil
}

// Requests lists the requests that wait or run, oldest first.
func (v Views) Requests(ctx context.Context, q events.RequestsQuery) iter.Seq2[events.RequestView, error] {
	return rows(ctx, v, q, func(q *events.RequestsQuery, reply *events.RequestsReply) ([]events.RequestView, bool) {
		q.Page = reply.Next
		return reply.Requests, reply.Next != ""
	})
}

// Bookings lists the bookings that are in force or ahead, the earliest first.
func (v Views) Bookings(ctx context.Context, q events.BookingsQuery) iter.Seq2[events.BookingView, error] {
	return rows(ctx, v, q, func(q *events.BookingsQuery, reply *events.BookingsReply) ([]events.BookingView, bool) {
		q.Page = reply.Next
		return reply.Bookings, reply.Next != ""
	})
}

// Decisions lists stored decisions, and ends at the last one. Use [Client.Follow] to wait for
// new ones. If q.After is 0, the list starts at the earliest decision that the log keeps. If it
// would skip trimmed decisions, it ends with an [*events.Error] that has [events.CodeNotKept].
func (v Views) Decisions(ctx context.Context, q events.DecisionsQuery) iter.Seq2[events.Decision, error] {
	return rows(ctx, v, q, func(q *events.DecisionsQuery, reply *events.DecisionsReply) ([]events.Decision, bool) {
		q.After = reply.N
		return reply.Decisions, reply.More
	})
}

// Node returns a node and all its allocations. The reply's Moment comes from the first page.
func (v Views) Node(ctx context.Context, name string) (*events.NodeReply, error) {
	whole, _, err := v.nodePages(ctx, name)
	return whole, err
}

// nodePages is Node, and also returns the N of the last page.
func (v Views) nodePages(ctx context.Context, name string) (whole *events.NodeReply, lastN uint64, err error) {
	whole, err = ask[*events.NodeReply](ctx, v, &events.NodeQuery{Node: name})
	if err != nil {
		return nil, 0, err
	}
	for lastN = whole.N; whole.Next != ""; {
		page, err := ask[*events.NodeReply](ctx, v, &events.NodeQuery{Node: name, Page: whole.Next})
		if err != nil {
			return nil, 0, err
		}
		whole.Allocations, whole.Next, lastN = append(whole.Allocations, page.Allocations...), page.Next, page.N
	}
	return whole, lastN, nil
}

// Request returns a request and all its allocations. The reply's Moment comes from the first page.
func (v Views) Request(ctx context.Context, id events.RequestID) (*events.RequestReply, error) {
	whole, err := ask[*events.RequestReply](ctx, v, &events.RequestQuery{Request: id})
	if err != nil {
		return nil, err
	}
	for whole.Next != "" {
		page, err := ask[*events.RequestReply](ctx, v, &events.RequestQuery{Request: id, Page: whole.Next})
		if err != nil {
			return nil, err
		}
		whole.Allocations, whole.Next = append(whole.Allocations, page.Allocations...), page.Next
	}
	return whole, nil
}

// Dependents sums up the requests that a request blocks.
func (v Views) Dependents(ctx context.Context, id events.RequestID) (events.Dependents, error) {
	reply, err := ask[*events.RequestReply](ctx, v, &events.RequestQuery{Request: id, Dependents: true, Limit: 1})
	if err != nil {
		return events.Dependents{}, err
	}
	return reply.Dependents, nil
}

// Why explains why a request waits. If the request does not wait, the reply's State says so.
func (v Views) Why(ctx context.Context, id events.RequestID) (*events.WhyReply, error) {
	return ask[*events.WhyReply](ctx, v, &events.WhyQuery{Request: id})
}

// WhyWithoutForecast is like [Views.Why] without the expected start, and costs the server much less.
func (v Views) WhyWithoutForecast(ctx context.Context, id events.RequestID) (*events.WhyReply, error) {
	return ask[*events.WhyReply](ctx, v, &events.WhyQuery{Request: id, NoForecast: true})
}

// Config returns the configuration in force.
func (v Views) Config(ctx context.Context) (*events.Config, error) {
	reply, err := ask[*events.ConfigReply](ctx, v, &events.ConfigQuery{})
	if err != nil {
		return nil, err
	}
	return reply.Config, nil
}

// DryRun says what [Client.Configure] would do with a config just now, and changes nothing.
// A config that would be rejected is no error: the reply's Rejected says why.
func (v Views) DryRun(ctx context.Context, config *events.Config) (*events.DryRunReply, error) {
	return ask[*events.DryRunReply](ctx, v, &events.DryRunQuery{Config: cmp.Or(config, &events.Config{})})
}

// History returns a summary of a request's life and all its decisions, as of one moment.
func (v Views) History(ctx context.Context, q events.HistoryQuery) (*events.HistoryReply, error) {
	return allPages(ctx, v, &q, &q.Page, func(r *events.HistoryReply) (*events.Decisions, string) { return &r.Decisions, r.Next })
}

// Allocations returns who held what, in the order that the allocations started, as of one moment.
func (v Views) Allocations(ctx context.Context, q events.AllocationsQuery) (*events.AllocationsReply, error) {
	return allPages(ctx, v, &q, &q.Page, func(r *events.AllocationsReply) (*[]events.AllocationRecord, string) { return &r.Allocations, r.Next })
}

// Finished returns the requests that had finished at one moment, in that order. Unlike [Views.Requests], it tells whether the log is trimmed.
func (v Views) Finished(ctx context.Context, q events.RequestsQuery) (*events.RequestsReply, error) {
	q.State = cmp.Or(q.State, events.PhaseFinished)
	return allPages(ctx, v, &q, &q.Page, func(r *events.RequestsReply) (*[]events.RequestView, string) { return &r.Requests, r.Next })
}

// Usage returns the resource-seconds of every queue and user over a period, as of one moment.
// On a trimmed log the period may start later than was asked for, as the reply's From and Trimmed tell.
func (v Views) Usage(ctx context.Context, q events.UsageQuery) (*events.UsageReply, error) {
	return allPages(ctx, v, &q, &q.Page, func(r *events.UsageReply) (*[]events.Usage, string) { return &r.Usage, r.Next })
}

// Demand returns the waiting requests in groups, starting with the group that has the most waiting
// allocations. The reply's Moment comes from the first page, so following vetoes from its N misses nothing.
func (v Views) Demand(ctx context.Context, q events.DemandQuery) (*events.DemandReply, error) {
	whole, err := ask[*events.DemandReply](ctx, v, &q)
	if err != nil {
		return nil, err
	}
	for whole.Next != "" {
		q.Page = whole.Next
		page, err := ask[*events.DemandReply](ctx, v, &q)
		if err != nil {
			return nil, err
		}
		whole.Demand, whole.Next = append(whole.Demand, page.Demand...), page.Next
	}
	slices.SortStableFunc(whole.Demand, func(a, b events.Demand) int {
		return cmp.Or(cmp.Compare(b.Pending, a.Pending), cmp.Compare(a.WaitingSince, b.WaitingSince))
	})
	return whole, nil
}

// Scale says how many more nodes of one shape would be used if they joined just now, and changes nothing.
func (v Views) Scale(ctx context.Context, q events.ScaleQuery) (*events.ScaleReply, error) {
	return ask[*events.ScaleReply](ctx, v, &q)
}

// Fixes is like [Views.Why], and also searches for the smallest changes that would start the request.
func (v Views) Fixes(ctx context.Context, id events.RequestID) (*events.WhyReply, error) {
	return ask[*events.WhyReply](ctx, v, &events.WhyQuery{Request: id, Fix: true})
}

// Plan says what [Client.Submit] would do with a request just now, and changes nothing.
// A request that would be rejected is no error: the reply's Rejected says why.
func (v Views) Plan(ctx context.Context, request events.Request) (*events.PlanReply, error) {
	q := &events.PlanQuery{Request: request}
	reply, err := ask[*events.PlanReply](ctx, v, q)
	if err != nil || reply.Rejected == nil || len(request.After) == 0 {
		return reply, err
	}
	// The allocator may have forgotten a dependency. Only the reply tells whose request this is.
	settled, err := newDependencies(v, 0).settle(ctx, reply.Request.User(), q.Planned())
	if unlessRefused(err) != nil {
		return nil, err
	}
	if refusal, ok := errors.AsType[*events.Error](err); ok {
		reply.Rejected = &events.Refusal{Code: refusal.Code, Message: refusal.Message}
		return reply, nil
	}
	reply, err = ask[*events.PlanReply](ctx, v, &events.PlanQuery{Request: *settled})
	if err == nil && reply.Rejected != nil {
		reply.Rejected.Message = afterSearch(reply.Rejected.Message)
	}
	return reply, err
}

// At returns the views as of an earlier moment, given by [events.AfterInput] or [events.AtTime]. All pages
// of a list then show that moment, and [Views.Now] returns it. A query that sets its own At keeps it.
func (v Views) At(when events.When) Views { return Views{pastSource{v.source, when}} }

type pastSource struct {
	source Source
	when   events.When
}

func (s pastSource) Ask(ctx context.Context, q events.Query) (events.Reply, error) {
	if events.WhenOf(q) == "" {
		q = events.WithWhen(q, s.when)
	}
	return s.source.Ask(ctx, q)
}

func ask[R events.Reply](ctx context.Context, v Views, q events.Query) (R, error) {
	reply, err := v.source.Ask(ctx, q)
	if err != nil {
		var none R
		return none, err
	}
	return reply.(R), nil
}

// pageTries is how many times to ask for an expired page, since only one of several servers may have it.
const pageTries = 8

// allPages returns the last reply of a list whose pages show one moment, with the rows of every page in it.
// It starts again if that moment expires. token points to the query's Page, and split to a reply's rows.
func allPages[R events.Reply, S ~[]Row, Row any](ctx context.Context, v Views, q events.Query, token *string, split func(R) (page *S, next string)) (R, error) {
	for all, tries := (S{}), 0; ; {
		reply, err := ask[R](ctx, v, q)
		if hasCode(err, events.CodeExpired) && *token != "" {
			tries++
			if tries == pageTries {
				all, *token, tries = all[:0], "", 0
			}
			continue
		}
		if err != nil {
			return reply, err
		}
		page, next := split(reply)
		all = append(all, *page...)
		*token, tries = next, 0
		if next == "" {
			*page = all
			return reply, nil
		}
	}
}

// rows yields the rows of every page. turn returns a reply's rows, and updates the query to ask for the next page.
func rows[Row, Q any, R events.Reply, P interface {
	*Q
	events.Query
}](ctx context.Context, v Views, first Q, turn func(P, R) (page []Row, more bool)) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		q := first
		for more := true; more; {
			reply, err := ask[R](ctx, v, P(&q))
			if err != nil {
				var none Row
				yield(none, err)
				return
			}
			var page []Row
			page, more = turn(&q, reply)
			for _, row := range page {
				if !yield(row, nil) {
					return
				}
			}
		}
	}
}
