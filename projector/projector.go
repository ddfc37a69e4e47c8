// Package projector keeps a copy of the cluster's state by following recorded
// decisions, and answers queries from it, so that scheduling never waits for a
// reader.
package projector

import (
	"context"
	"sync"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/latest"
	"github.com/allot/allot/projector/ledger"
	"github.com/allot/allot/snapshot"
)

// Log pages through stored decisions.
type Log interface {
	// Page returns up to limit decisions whose topic matches a NATS filter. They follow decision after, and go no
	// further than the position at. If more is true, others may follow.
	Page(ctx context.Context, at snapshot.Position, after uint64, filter string, limit int) (page []events.Decision, more bool, err error)
}

// Projector holds the cluster's state, always as of the end of a step. It is safe for concurrent use.
type Projector struct {
	log    Log
	past   Past
	ledger *ledger.Ledger

	mu       sync.Mutex // even the allocator's reads fill caches
	state    *allocator.Allocator
	at       snapshot.Position
	recent   recent
	listings []queueListing

	forecaster forecaster
	nodeLog    *nodeLog

	applied latest.Value[uint64] // the last input, for AwaitInput
}

// New returns a projector that owns an allocator, whose state is as of the given position in the logs.
func New(state *allocator.Allocator, at snapshot.Position, log Log) *Projector {
	p := &Projector{state: state, at: at, log: log, forecaster: forecaster{turn: make(chan struct{}, 1)}, nodeLog: new(nodeLog)}
	p.announce()
	return p
}

// Offline is New without a stored log, as for an allocator that has run through a log file. It cannot list past decisions.
func Offline(state *allocator.Allocator) *Projector {
	return New(state, snapshot.Position{}, nil)
}

// Apply applies one whole step: an input, of which only the header is needed, and all its recorded decisions. Call it for every
// input, in order, with the rules version that began the step, the position after the step, and the stored size of the decisions.
func (p *Projector) Apply(in events.Input, decisions []events.Decision, rules int, after snapshot.Position, bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state.Follow(in, decisions, rules)
	p.at = after
	p.recent.add(decisions, bytes)
	p.announce()
}

// JumpTo replaces the state with one at a later position. It is used when the steps in between have been trimmed.
func (p *Projector) JumpTo(state *allocator.Allocator, at snapshot.Position) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state, p.at, p.recent = state, at, recent{}
	p.announce()
}

func (p *Projector) announce() { p.applied.Store(p.state.Position().Seq) }

// Moment returns how far the projector has come.
func (p *Projector) Moment() events.Moment {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.moment()
}

// Clock returns the log's clock.
func (p *Projector) Clock() allocator.Clock {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state.Clock()
}

func (p *Projector) moment() events.Moment { return momentOf(p.state) }

// AwaitInput blocks until the step of input seq has been applied.
func (p *Projector) AwaitInput(ctx context.Context, seq uint64) error {
	if _, err := p.applied.Await(ctx, func(applied uint64) bool { return applied >= seq }); err != nil {
		return ctx.Err()
	}
	return nil
}

// Clone returns a private copy of the state, and its position. It is cheap.
func (p *Projector) Clone() (*allocator.Allocator, snapshot.Position) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state.Clone(), p.at
}

// Stats is the part of the state that the metrics report.
type Stats struct {
	events.Moment
	Queues []events.QueueView
	// Waiting counts requests by their present verdict.
	Waiting map[events.Verdict]int
}

// Stats reads the queues and the waiting requests under one lock, so that they agree.
func (p *Projector) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Stats{p.moment(), p.state.Queues(), p.state.WaitingByVerdict()}
}

// Position returns the projector's place in the logs.
func (p *Projector) Position() snapshot.Position {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.at
}

func momentOf(state *allocator.Allocator) events.Moment {
	at := state.Position()
	return events.Moment{N: at.N, Seq: at.Seq, Time: at.Time}
}
