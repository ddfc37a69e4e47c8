package ledger

import (
	"context"
	"errors"
	"slices"

	"github.com/allot/allot/events"
)

// FinishedRequest is a finished request's view, with what a list shows besides.
type FinishedRequest struct {
	events.RequestView
	Gang bool
	// Granted counts all the allocations that it had.
	Granted int
	// After is empty if its acceptance has been trimmed.
	After []events.Dependency
}

// CountFinished counts the requests that pass a filter and had finished by a moment. Asking again costs only what has finished since.
func (l *Ledger) CountFinished(ctx context.Context, at events.Moment, filter Filter) (count int, err error) {
	err = l.withCensus(ctx, at, filter, func(_ reader, _ *census, total int) error {
		count = total
		return nil
	})
	return count, err
}

// LatestFinished returns up to limit of the requests that [Ledger.CountFinished] counts, the latest first, after skipping some.
func (l *Ledger) LatestFinished(ctx context.Context, at events.Moment, filter Filter, skip, limit int) (rows []FinishedRequest, err error) {
	err = l.withCensus(ctx, at, filter, func(r reader, c *census, total int) error {
		places, err := c.places(r, total-skip-limit, total-skip)
		if err != nil {
			return err
		}
		for _, end := range slices.Backward(places) {
			row, err := r.finishedAt(end)
			if err != nil {
				return err
			}
			rows = append(rows, *row)
		}
		return nil
	})
	return rows, err
}

// FindFinished returns the latest request with an id as of a moment, or nil if that has not finished or is not kept.
func (l *Ledger) FindFinished(ctx context.Context, at events.Moment, id events.RequestID) (row *FinishedRequest, err error) {
	err = l.read(ctx, at, func(r reader) error {
		var s summary
		key, err := r.last(summariesOf(id), at.N, &s)
		if err == nil && s.Finished != nil && numberOf(key) > r.Opening.N {
			row, err = r.finishedAt(Place{*s.Finished, numberOf(key)})
		}
		return err
	})
	return row, err
}

func (r reader) finishedAt(end Place) (*FinishedRequest, error) {
	var f finished
	key := finishes.rowKey(end)
	if !r.keys.SeekGE(key) || !slices.Equal(r.keys.Key(), key) {
		return nil, errors.Join(errors.New("a finished request lacks its row"), r.keys.Error())
	}
	if err := r.decode(&f); err != nil {
		return nil, err
	}
	row := &FinishedRequest{RequestView: *f.view(end), Gang: f.Request.Gang, Granted: f.Request.Granted}
	row.Command = nil // it comes from the payload
	s, err := r.summary(f.ID, end.N)
	if err != nil || s.Accepted == 0 {
		return row, err
	}
	_, err = r.decisions(f.ID, s.Accepted-1, s.Accepted, func(d events.Decision) bool {
		if fact, ok := d.Fact.(*events.Accepted); ok {
			row.After = fact.After
		}
		return false
	})
	return row, err
}
