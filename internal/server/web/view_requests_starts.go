package web

import (
	"context"

	"github.com/allot/allot/events"
)

// expectedStart has either a time, or the reason that there is none.
type expectedStart struct {
	At      events.Time    `json:"at,omitempty"`
	NoStart events.NoStart `json:"no_start,omitempty"`
	// Guess is true if the time rests on a guess of how long other work runs.
	Guess bool `json:"guess,omitempty"`
}

// startsReply forecasts the rows of a list. That may be slow, so a page does not wait for it. Its views take
// the list's parameters and not its rows, or each change of a row would cost a new forecast.
type startsReply map[events.RequestID]expectedStart

func requestStartsView(ctx context.Context, scene Scene) (startsReply, error) {
	list, err := requestsView(ctx, scene)
	return startsOf(ctx, scene, list.Rows), err
}

func waitingStartsView(ctx context.Context, scene Scene) (startsReply, error) {
	list, err := waitingView(ctx, scene)
	var rows []requestRow
	for _, group := range list.Groups {
		rows = append(rows, group.Rows...)
	}
	return startsOf(ctx, scene, rows), err
}

func startsOf(ctx context.Context, scene Scene, rows []requestRow) startsReply {
	views := make([]events.RequestView, len(rows))
	for i := range rows {
		views[i] = rows[i].RequestView
	}
	starts := startsReply{}
	for _, why := range scene.Projector.ExpectedStarts(ctx, views) {
		starts[why.Request] = expectedStart{why.ExpectedStart, why.Forecast.NoStart, why.Forecast.Guesses > 0}
	}
	return starts
}
