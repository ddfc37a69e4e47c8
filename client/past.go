package client

import (
	"context"

	"github.com/allot/allot/events"
)

// At returns the views as they were at a moment, such as [events.AfterInput] or
// [events.AtTime] names. All pages of a list then show that one moment, and
// [Views.Now] tells which it is. A query that has its own At keeps it.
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
