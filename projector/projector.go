// Package projector keeps a copy of the cluster's state by following recorded
// decisions, and answers queries from it, so that scheduling never waits for a
// reader.
package projector

import (
	"context"
	"sync"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/ledger"
	"github.com/allot/allot/snapshot"
)

// Log pages through stored decisions.
type Log interface {
	// Page returns decisions after n whose topic matches a NATS filter: at most
	// limit, and none past the position. If more is true, others may follow the last one.
	Page(ctx context.Context, at snapshot.Position, after uint64, filter string, limit int) (page []events.Decision, more bool, err error)
}

// Projector is the state after some whole step. It is safe for concurrent use.
type Projector struct {
	log    Log
	past   Past
	ledger *ledger.Ledger

	mu       sync.Mutex // even the allocator's reads fill caches
	state    *allocator.Allocator
	at       snapshot.Position
	recent   recent
	listings []queueListing
	advanced chan struct{} // made when someone waits, and closed by the next step
}

// New takes over an allocator whose state is that at a position of the logs.
func New(state *allocator.Allocator, at snapshot.Position, log Log) *Projector {
	return &Projector{state: state, at: at, log: log}
}

// Offline takes over an allocator that has no stored log behind it, such as
// one that has run through a log file. It answers all but for past decisions.
func Offline(state *allocator.Allocator) *Projector {
	return New(state, snapshot.Position{}, nil)
}

// Apply follows one whole step: an input, of which the header is enough, and
// all its recorded decisions. It is called for every input, in order, with the version of the rules that
// began the step, the position after it, and the size that the decisions are stored in.
func (p *Projector) Apply(in events.Input, decisions []events.Decision, rules int, after snapshot.Position, bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state.Follow(in, decisions, rules)
	p.at = after
	p.recent.add(decisions, bytes)
	p.announce()
}

// Leap takes over the state at a later position, when the steps in between have been trimmed away.
func (p *Projector) Leap(state *allocator.Allocator, at snapshot.Position) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state, p.at, p.recent = state, at, recent{}
	p.announce()
}

func (p *Projector) announce() {
	if p.advanced != nil {
		close(p.advanced)
		p.advanced = nil
	}
}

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

// AwaitInput returns once the projector has seen the step of the input with a sequence.
func (p *Projector) AwaitInput(ctx context.Context, seq uint64) error {
	for {
		at, advanced := p.watch()
		if at.Seq >= seq {
			return nil
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (p *Projector) watch() (events.Moment, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.advanced == nil {
		p.advanced = make(chan struct{})
	}
	return p.moment(), p.advanced
}

// Clone returns a copy of the state that is the caller's own, and its position. It is cheap.
func (p *Projector) Clone() (*allocator.Allocator, snapshot.Position) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state.Clone(), p.at
}

// Census is what the metrics show of the state.
type Census struct {
	events.Moment
	Queues []events.QueueView
	// Waiting counts requests by the verdict of their last veto.
	Waiting map[events.Verdict]int
}

// Census sums up the state at one moment.
func (p *Projector) Census() Census {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Census{p.moment(), p.state.Queues(), p.state.WaitingByVerdict()}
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
