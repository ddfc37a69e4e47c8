package client

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"

	"github.com/allot/allot/events"
)

// Source answers queries, a page at a time. A [Client] is one.
type Source interface {
	// Ask returns a reply of the type that q.NewReply gives.
	Ask(ctx context.Context, q events.Query) (events.Reply, error)
}

// Views asks queries, and goes through their pages. A query's Limit is the
// size of a page; to stop early, break out of the loop. An iterator ends after
// it yields an error.
//
// The cluster moves on between pages. What is there throughout is listed exactly once.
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
	_, queues, err := allPages(ctx, v, &q, &q.Page, func(r *events.QueuesReply) ([]events.QueueView, string) { return r.Queues, r.Next })
	return queues, err
}

// Nodes lists nodes by name.
func (v Views) Nodes(ctx context.Context, q events.NodesQuery) iter.Seq2[events.NodeView, error] {
	return rows(ctx, v, q, func(q *events.NodesQuery, reply *events.NodesReply) ([]events.NodeView, bool) {
		q.Page = reply.Next
		return reply.Nodes, reply.Next != ""
	})
}

// Requests lists the requests that wait or run, oldest first.
func (v Views) Requests(ctx context.Context, q events.RequestsQuery) iter.Seq2[events.RequestView, error] {
	return rows(ctx, v, q, func(q *events.RequestsQuery, reply *events.RequestsReply) ([]events.RequestView, bool) {
		q.Page = reply.Next
		return reply.Requests, reply.Next != ""
	})
}

// Decisions lists stored decisions, and ends at the last. [Client.Follow] goes on from there.
// After 0 it starts at the earliest that the log keeps. If it would skip any that were
// trimmed, it ends with an [*events.Error] with [events.CodeNotKept].
func (v Views) Decisions(ctx context.Context, q events.DecisionsQuery) iter.Seq2[events.Decision, error] {
	return rows(ctx, v, q, func(q *events.DecisionsQuery, reply *events.DecisionsReply) ([]events.Decision, bool) {
		q.After = reply.N
		return reply.Decisions, reply.More
	})
}

// Node returns a node and all its allocations. The moment is that of the first page.
func (v Views) Node(ctx context.Context, name string) (*events.NodeReply, error) {
	whole, _, err := v.nodePages(ctx, name)
	return whole, err
}

// nodePages also returns the n of the last page.
func (v Views) nodePages(ctx context.Context, name string) (whole *events.NodeReply, lastN uint64, err error) {
	if whole, err = ask[*events.NodeReply](ctx, v, &events.NodeQuery{Node: name}); err != nil {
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

// Request returns a request and all its allocations. The moment is that of the first page.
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

// Why says why a request waits or, in its State, that it does not.
func (v Views) Why(ctx context.Context, id events.RequestID) (*events.WhyReply, error) {
	return ask[*events.WhyReply](ctx, v, &events.WhyQuery{Request: id})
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

func ask[R events.Reply](ctx context.Context, v Views, q events.Query) (R, error) {
	reply, err := v.source.Ask(ctx, q)
	if err != nil {
		var none R
		return none, err
	}
	return reply.(R), nil
}

// pageTries is how often an expired page is asked for, since it may be only one of several servers that has it.
const pageTries = 8

// allPages returns the rows of a list that shows one moment, and the last
// reply. It starts again if that moment expires. token is the query's Page.
func allPages[R events.Reply, Row any](ctx context.Context, v Views, q events.Query, token *string, split func(R) (page []Row, next string)) (R, []Row, error) {
	for all, tries := []Row{}, 0; ; {
		reply, err := ask[R](ctx, v, q)
		if hasCode(err, events.CodeExpired) && *token != "" {
			if tries++; tries == pageTries {
				all, *token, tries = all[:0], "", 0
			}
			continue
		}
		if err != nil {
			return reply, nil, err
		}
		page, next := split(reply)
		if all, *token, tries = append(all, page...), next, 0; next == "" {
			return reply, all, nil
		}
	}
}

// rows yields the rows of every page. turn takes them from a reply, and makes the query ask for the next page.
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

func hasCode(err error, code events.Code) bool {
	refusal, ok := errors.AsType[*events.Error](err)
	return ok && refusal.Code == code
}
