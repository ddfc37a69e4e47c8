package server

import (
	"context"
	"errors"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/projector"
)

// pagedLog is the decision log for the projector, which it tells where a trimmed log opens.
type pagedLog struct{ log *journal.Journal }

func (p pagedLog) Page(ctx context.Context, at journal.Position, after uint64, filter string, limit int) ([]events.Decision, bool, error) {
	page, more, err := p.log.Page(ctx, at, after, filter, limit)
	if !errors.Is(err, journal.ErrTrimmed) {
		return page, more, err
	}
	opening, err := earliestOf(ctx, p.log)
	if err != nil {
		return nil, false, err
	}
	return nil, false, &projector.TrimmedError{Opening: opening}
}

// earliestOf returns the moment through which the logs are trimmed, which is zero if they are whole.
func earliestOf(ctx context.Context, log *journal.Journal) (events.Moment, error) {
	earliest, err := log.Earliest(ctx)
	return events.Moment{N: earliest.N, Seq: earliest.Input, Time: earliest.Time}, err
}
