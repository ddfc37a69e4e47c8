package server

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/chain"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/projector/ledger"
)

// startLedger starts recording history and usage. The ledger trails the projector, which never waits for it.
func (s *Server) startLedger() {
	l := ledger.New(filepath.Join(s.options.DataDir, historyDir, string(s.options.Cluster)), s.options.Logger)
	s.view.SetLedger(l)
	s.run(func(ctx context.Context) error {
		// Until the server has started, the projector may be behind the ledger, and the ledger would seem to belong to another log.
		if err := s.awaitStart(ctx); err != nil {
			return err
		}
		return l.Follow(ctx, projectedLog{s.view, s.log})
	})
}

// projectedLog is the decision log as far as the projector has checked it against the chain.
type projectedLog struct {
	view *projector.Projector
	log  *journal.Journal
}

func (p projectedLog) After(ctx context.Context, n uint64) (decisions []events.Decision, last string, more bool, err error) {
	through := p.view.Moment().N
	if through <= n {
		return nil, "", false, nil
	}
	decisions, err = p.view.After(ctx, n)
	if err != nil {
		return nil, "", false, err
	}
	// The broker silently skips a message that it has lost.
	end := n + uint64(len(decisions))
	if end == n || decisions[len(decisions)-1].N != end {
		return nil, "", false, fmt.Errorf("%w: a decision after %d is missing; restore both streams from a backup", journal.ErrDamaged, n)
	}
	last, err = p.Chain(ctx, end)
	return decisions, last, end < through, err
}

// Earliest and Opening wait for the projector to reach the trim point. Otherwise the ledger would refuse the present as trimmed.
func (p projectedLog) Earliest(ctx context.Context) (events.Moment, error) {
	earliest, err := earliestOf(ctx, p.log)
	if err != nil {
		return earliest, err
	}
	return earliest, p.view.AwaitInput(ctx, earliest.Seq)
}

func (p projectedLog) Opening(ctx context.Context) (*state.Image, string, error) {
	opening, err := p.log.Opening(ctx)
	if err != nil || opening == nil {
		return nil, "", err
	}
	return opening.Image, chain.Hash(opening.Position.Chain).String(), p.view.AwaitInput(ctx, opening.Position.Input)
}

func (p projectedLog) Chain(ctx context.Context, n uint64) (string, error) {
	switch at := p.view.Position(); {
	case n > at.N:
		return "", nil
	case n == at.N:
		return chain.Hash(at.Chain).String(), nil
	default:
		return p.log.Chain(ctx, at, n)
	}
}
