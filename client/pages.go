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
