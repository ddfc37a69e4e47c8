package client

import (
	"context"
	"iter"

	"github.com/allot/allot/events"
)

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
