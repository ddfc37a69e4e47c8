package projector

import (
	"context"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/snapshot"
)

// Past rebuilds earlier moments.
type Past interface {
	// At returns a projector fixed at a moment, made by [Projector.Frozen].
	At(ctx context.Context, when events.When) (*Projector, error)
}

// SetPast lets the projector answer queries about earlier moments. Call it before the first query.
func (p *Projector) SetPast(past Past) { p.past = past }

// At returns the projector as it was at a moment, or p itself for the present. [Asker.Ask] calls it
// for every query, so the code that answers a query never needs to know whether it reads the past.
func (p *Projector) At(ctx context.Context, when events.When) (*Projector, error) {
	switch {
	case when == "":
		return p, nil
	case p.past == nil:
		return nil, refuse(events.CodeUnsupported, "at: other moments are rebuilt only by a server")
	}
	return p.past.At(ctx, when)
}

// Frozen returns a projector that owns a state at an earlier position, and shares p's log and ledger.
func (p *Projector) Frozen(state *allocator.Allocator, at snapshot.Position) *Projector {
	frozen := New(state, at, p.log)
	frozen.ledger, frozen.nodeLog = p.ledger, p.nodeLog
	return frozen
}
