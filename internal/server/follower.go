package server

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/internal/ctxutil"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/server/processor"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/projector/latest"
)

const retryPause = 500 * time.Millisecond

// follower reads whole steps back from the logs, as far as the active processor has come or a query needs.
type follower struct {
	log    *journal.Journal
	view   *projector.Projector
	logger *slog.Logger
	// apply is called once with each step, in order, and gives it to the view.
	apply func(journal.Step)
	// restore is [checkpoints.restoreAfter].
	restore func(ctx context.Context, input uint64, trimmed error) (stateAt, error)
	// heldUp reports whether deciding waits for room, so that a step which was cut short stays so.
	heldUp func() bool

	goal    latest.Value[journal.Goal]
	reached latest.Value[reach]
}

// reach is how far the follower has come.
type reach struct {
	// goal is the last that it has read to, which may lie within a step.
	goal journal.Goal
	// seq is a sequence of the decision log, through which every decision has been applied.
	seq, foreign uint64
}

// run follows until the context is done or the logs can never be read.
func (f *follower) run(ctx context.Context) error {
	for {
		err := f.follow(ctx)
		if errors.Is(err, journal.ErrTrimmed) {
			if err = f.leap(ctx, err); err == nil {
				continue
			}
		}
		if ctx.Err() != nil || journal.Permanent(err) {
			return err
		}
		f.logger.Warn("reading the logs failed, and will be tried again", "cause", err)
		_ = ctxutil.Sleep(ctx, retryPause)
	}
}

// leap goes on from a checkpoint, when the logs have been trimmed past the view.
func (f *follower) leap(ctx context.Context, cause error) error {
	newest, err := f.restore(ctx, f.view.Position().Input, cause)
	if err != nil {
		return err
	}
	f.logger.Warn("the logs were trimmed past this server, which goes on from a checkpoint", "checkpoint", newest.at.Input)
	f.view.Leap(newest.state, newest.at)
	return nil
}

func (f *follower) follow(ctx context.Context) error {
	steps := journal.NewStepReader(ctx, f.log, f.view.Position())
	defer steps.Close()
	for done := (journal.Goal{}); ; {
		goal, err := f.goal.Await(ctx, func(goal journal.Goal) bool { return goal != done })
		if err != nil {
			return err
		}
		if err := steps.Advance(goal, f.apply); err != nil {
			return err
		}
		reached := reach{goal: goal, seq: steps.Seen(), foreign: steps.Foreign()}
		if open, _ := steps.Unfinished(); len(open.Decisions) > 0 {
			at := f.view.Position()
			reached.seq = at.Sequence(at.N)
		}
		f.reached.Store(reached)
		done = goal
	}
}

// trail keeps the goal at the processor's progress.
func (f *follower) trail(ctx context.Context, p *processor.Processor) error {
	for last := (journal.Goal{}); ; {
		progress, err := p.Await(ctx, func(progress processor.Progress) bool { return progress.Goal != last })
		if err != nil {
			return err
		}
		last = progress.Goal
		f.aim(last)
	}
}

func (f *follower) aim(at journal.Goal) {
	f.goal.Update(func(goal *journal.Goal) {
		goal.Stored, goal.Decided = max(goal.Stored, at.Stored), max(goal.Decided, at.Decided)
	})
}

// catchUp returns once every decision that was stored before the call has been applied.
func (f *follower) catchUp(ctx context.Context) error {
	end, err := f.log.End(ctx, journal.DecisionLog)
	if err != nil {
		return err
	}
	f.aim(journal.Goal{Stored: end.Seq})
	_, err = f.reached.Await(ctx, func(r reach) bool { return r.seq >= end.Seq || r.goal.Stored >= end.Seq && f.heldUp() })
	return err
}

// present returns a copy of the state for a processor to recover from. It has all the
// whole steps that are stored, and the inputs that the last holder of the lease is known to have passed over.
func (f *follower) present(ctx context.Context) (*allocator.Allocator, journal.Position, error) {
	logs, err := f.log.Extents(ctx)
	if err != nil {
		return nil, journal.Position{}, err
	}
	// What has been trimmed was decided, though no decision may show it.
	f.aim(journal.Goal{Stored: logs.Decisions.Last, Decided: max(logs.Inputs.First, 1) - 1})
	if err := f.settle(ctx); err != nil {
		return nil, journal.Position{}, err
	}
	state, at := f.view.Clone()
	return state, at, nil
}

// settle returns once the follower has read to its goal.
func (f *follower) settle(ctx context.Context) error {
	goal := f.goal.Load()
	_, err := f.reached.Await(ctx, func(r reach) bool { return r.goal.Stored >= goal.Stored && r.goal.Decided >= goal.Decided })
	return err
}
