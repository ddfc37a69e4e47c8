package client

import (
	"cmp"
	"context"
	"slices"

	"github.com/allot/allot/events"
)

// History returns a request's story and all its decisions, as of one moment.
func (v Views) History(ctx context.Context, q events.HistoryQuery) (*events.HistoryReply, error) {
	reply, decisions, err := allPages(ctx, v, &q, &q.Page, func(r *events.HistoryReply) ([]events.Decision, string) { return r.Decisions, r.Next })
	if err != nil {
		return nil, err
	}
	reply.Decisions = decisions
	return reply, nil
}

// Usage returns the resource-seconds of every queue and user over a period, as of one moment.
// On a trimmed log the period may start later than was asked for, as the reply's From and Trimmed tell.
func (v Views) Usage(ctx context.Context, q events.UsageQuery) (*events.UsageReply, error) {
	reply, usage, err := allPages(ctx, v, &q, &q.Page, func(r *events.UsageReply) ([]events.Usage, string) { return r.Usage, r.Next })
	if err != nil {
		return nil, err
	}
	reply.Usage = usage
	return reply, nil
}

// Demand returns all that waits, the groups with the most allocations first.
// The moment is that of the first page, so following vetoes from its N misses nothing.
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
