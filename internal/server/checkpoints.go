package server

import (
	"context"
	"log/slog"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/past"
	"github.com/allot/allot/projector/latest"
	"github.com/allot/allot/snapshot"
)

// checkpoints saves copies of the state in the background, and restores the newest.
type checkpoints struct {
	store  *snapshot.Store
	log    *journal.Journal
	logger *slog.Logger

	// offered is the copy to save next. When marks come faster than they can be saved, some are left out.
	offered latest.Value[stateAt]
	// tried is the last input of the newest copy that was saved, or failed to be.
	tried latest.Value[uint64]
	// overdue is the count of inputs and decisions at which the follower waits for a mark no longer.
	overdue uint64
}

type stateAt struct {
	state *allocator.Allocator
	at    journal.Position
}

func (c *checkpoints) restore(ctx context.Context) (*allocator.Allocator, journal.Position, error) {
	return c.store.Restore(journal.Forever, func(h snapshot.Header) (bool, error) { return c.log.Belongs(ctx, h) })
}

// offer hands over a copy of the state, and does not wait.
func (c *checkpoints) offer(state *allocator.Allocator, at journal.Position) {
	c.countFrom(state, at)
	c.offered.Store(stateAt{state, at})
}

func (c *checkpoints) countFrom(state *allocator.Allocator, at journal.Position) {
	c.overdue = at.Input + at.N + past.CheckpointGap(state.Objects())
}

// wanted reports whether a checkpoint is to be taken after a step. A mark waits
// behind a backlog, and a question about the past must not have to read all of one.
func (c *checkpoints) wanted(step journal.Step) bool {
	return step.Marked() || step.After.Input+step.After.N >= c.overdue
}

// run saves what is offered until the context is done. A failure costs only time at the next start.
func (c *checkpoints) run(ctx context.Context) error {
	for {
		if _, err := c.offered.Await(ctx, func(s stateAt) bool { return s.state != nil }); err != nil {
			return err
		}
		var next stateAt
		c.offered.Update(func(s *stateAt) { next, *s = *s, stateAt{} })
		if err := c.save(ctx, next); err == nil {
			c.logger.Info("saved a checkpoint", "input", next.at.Input, "n", next.at.N)
		} else if ctx.Err() == nil {
			c.logger.Warn("cannot save a checkpoint", "input", next.at.Input, "cause", err)
		}
		c.tried.Store(next.at.Input)
	}
}

func (c *checkpoints) save(ctx context.Context, s stateAt) error {
	origin, err := c.log.Origin(ctx, s.at)
	if err != nil {
		return err
	}
	return c.store.Save(snapshot.Header{Position: s.at, Origin: origin}, s.state.Image())
}

// await returns once the mark of an input, or a later one, has been dealt with.
func (c *checkpoints) await(ctx context.Context, input uint64) error {
	_, err := c.tried.Await(ctx, func(tried uint64) bool { return tried >= input })
	return err
}
