package client

import (
	"cmp"
	"context"
	"slices"

	"github.com/allot/allot/events"
)

// History returns a request's story and all its decisions, as of one moment.
func (v Views) History(ctx context.Context, q events.HistoryQuery) (*events.HistoryReply, error) {
	for decisions := (events.Decisions{}); ; {
		reply, err := ask[*events.HistoryReply](ctx, v, &q)
		if err != nil {
			return nil, err
		}
		if decisions, q.Page = append(decisions, reply.Decisions...), reply.Next; q.Page == "" {
			reply.Decisions = decisions
			return reply, nil
		}
	}
}

// Usage returns the resource-seconds of every queue and user over a period, as of one moment.
func (v Views) Usage(ctx context.Context, q events.UsageQuery) (*events.UsageReply, error) {
	for usage := []events.Usage{}; ; {
		reply, err := ask[*events.UsageReply](ctx, v, &q)
		if err != nil {
			return nil, err
		}
		if usage, q.Page = append(usage, reply.Usage...), reply.Next; q.Page == "" {
			reply.Usage = usage
			return reply, nil
		}
	}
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
