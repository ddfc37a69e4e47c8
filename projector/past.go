package projector

import (
	"context"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/snapshot"
)

// Past rebuilds earlier moments.
type Past interface {
	// At returns a projector that stands still at a moment, made by [Projector.Frozen].
	At(ctx context.Context, when events.When) (*Projector, error)
}

// SetPast lets the projector answer queries that have an At. It is called before any is asked.
func (p *Projector) SetPast(past Past) { p.past = past }

// At returns the projector as it was at a moment, and p itself for the present.
// This is the one way to the past: [Asker.Ask] takes it for every query, so the
// code that answers one reads the state and the moment as if they were the present.
func (p *Projector) At(ctx context.Context, when events.When) (*Projector, error) {
	switch {
	case when == "":
		return p, nil
	case p.past == nil:
		return nil, refuse(events.CodeUnsupported, "at: other moments are rebuilt only by a server")
	}
	return p.past.At(ctx, when)
}

// Frozen takes over the state at an earlier position, and answers from that and from what p has stored.
func (p *Projector) Frozen(state *allocator.Allocator, at snapshot.Position) *Projector {
	frozen := New(state, at, p.log)
	frozen.ledger = p.ledger
	return frozen
}
