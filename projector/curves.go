package projector

import (
	"context"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/ledger"
)

// Curves returns each partition's use over time.
func (p *Projector) Curves(ctx context.Context, part ledger.CurvesPart) (ledger.Curves, error) {
	if p.ledger == nil {
		return ledger.Curves{}, refuse(events.CodeUnsupported, "usage is not kept here")
	}
	return p.ledger.Curves(ctx, p.Moment(), part)
}

// Beginning returns when the history that is kept begins.
func (p *Projector) Beginning(ctx context.Context) (ledger.Beginning, error) {
	if p.ledger == nil {
		return ledger.Beginning{}, refuse(events.CodeUnsupported, "history is not kept here")
	}
	return p.ledger.Beginning(ctx, p.Moment())
}

// AllQueues returns all rows of the query queues.
func (p *Projector) AllQueues() []events.QueueView {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state.Queues()
}
