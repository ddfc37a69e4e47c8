package projector

import (
	"context"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/ledger"
)

func (p *Projector) allocations(ctx context.Context, q *events.AllocationsQuery) (events.Reply, error) {
	resolved := *q
	resolved.Queue, _ = p.pathOf(q.Queue)
	page := ledgerPage[events.AllocationRecord]{limit: q.Limit}
	err := page.read(p, q, q.Page, func(at events.Moment, after ledger.Place) (*events.Moment, error) {
		return p.ledger.Allocations(ctx, at, &resolved, after, page.visit)
	})
	if err != nil {
		return nil, err
	}
	return &events.AllocationsReply{Moment: page.At, Trimmed: page.Trimmed, Allocations: page.rows, Next: page.next}, nil
}

// finishedRequests lists from the ledger, since the state keeps a finished request only for an hour.
func (p *Projector) finishedRequests(ctx context.Context, q *events.RequestsQuery, asker string) (events.Reply, error) {
	resolved := *q
	resolved.Queue, _ = p.pathOf(q.Queue)
	page := ledgerPage[events.RequestView]{limit: q.Limit}
	err := page.read(p, q, q.Page, func(at events.Moment, after ledger.Place) (*events.Moment, error) {
		return p.ledger.Finished(ctx, at, &resolved, after, func(place ledger.Place, r *events.RequestView) bool {
			if r != nil && r.Request.User() != asker {
				r.Command = nil
			}
			return page.visit(place, r)
		})
	})
	if err != nil {
		return nil, err
	}
	return &events.RequestsReply{Moment: page.At, Trimmed: page.Trimmed, Requests: page.rows, Next: page.next}, nil
}

// ledgerPage collects a page of one of the ledger's lists. Unlike [scan], it stops reading as soon as the page has its size.
type ledgerPage[Row any] struct {
	ledgerCursor[ledger.Place]
	limit int

	rows            []Row
	examined, bytes int
	more            bool
	next            string
}

// read fills the page that a token names. search must pass its rows to visit, and return what it found trimmed.
func (page *ledgerPage[Row]) read(p *Projector, q events.Query, token string, search func(at events.Moment, after ledger.Place) (*events.Moment, error)) (err error) {
	page.rows = []Row{}
	page.ledgerCursor, err = ledgerStart[ledger.Place](p, q, token, p.Moment())
	if err != nil {
		return err
	}
	trimmed, err := search(page.At, page.After)
	if err := page.checkTrim(token, trimmed, err); err != nil {
		return err
	}
	if page.more {
		page.next = pageToken(q, page.ledgerCursor)
	}
	return nil
}

// visit takes a row, or nil for a place that has none for this query.
func (page *ledgerPage[Row]) visit(place ledger.Place, row *Row) bool {
	page.more = page.examined == maxScan
	if row != nil {
		page.bytes += jsonSize(row) + len(",")
		page.more = page.more || len(page.rows) == rowLimit(page.limit) || len(page.rows) > 0 && page.bytes > pageBytes
	}
	if page.more {
		return false
	}
	if row != nil {
		page.rows = append(page.rows, *row)
	}
	page.After, page.examined = place, page.examined+1
	return true
}
