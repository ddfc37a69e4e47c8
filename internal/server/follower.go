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

// follower feeds the projector with complete steps from the logs, as far as the active processor has come or a query needs.
type follower struct {
	log    *journal.Journal
	view   *projector.Projector
	logger *slog.Logger
	// apply is called once for each step, in order, and passes it to the projector.
	apply func(journal.Step)
	// restore is [checkpoints.restoreAfter].
	restore func(ctx context.Context, input uint64, trimmed error) (stateAt, error)
	// decidingBlocked reports whether the processor is waiting for disk space. An unfinished step then stays unfinished.
	decidingBlocked func() bool

	goal    latest.Value[journal.Goal]
	reached latest.Value[followerProgress]
}

type followerProgress struct {
	// goal is the last goal reached. It may lie in the middle of a step.
	goal journal.Goal
	// seq is a sequence of the decision log, through which every decision has been applied.
	seq, foreign uint64
}

// run follows until the context is done or the logs can never be read.
func (f *follower) run(ctx context.Context) error {
	for {
		err := f.follow(ctx)
		if errors.Is(err, journal.ErrTrimmed) {
			err = f.skipToCheckpoint(ctx, err)
			if err == nil {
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

// skipToCheckpoint replaces the projector's state when the logs have been trimmed past it.
func (f *follower) skipToCheckpoint(ctx context.Context, cause error) error {
	newest, err := f.restore(ctx, f.view.Position().Input, cause)
	if err != nil {
		return err
	}
	f.logger.Warn("the logs were trimmed past this server, which goes on from a checkpoint", "checkpoint", newest.at.Input)
	f.view.JumpTo(newest.state, newest.at)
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
		reached := followerProgress{goal: goal, seq: steps.Seen(), foreign: steps.Foreign()}
		if open, _ := steps.Unfinished(); len(open.Decisions) > 0 {
			at := f.view.Position()
			reached.seq = at.Sequence(at.N)
		}
		f.reached.Store(reached)
		done = goal
	}
}

// trackProcessor keeps raising the goal to the processor's progress.
func (f *follower) trackProcessor(ctx context.Context, p *processor.Processor) error {
	for last := (journal.Goal{}); ; {
		progress, err := p.Await(ctx, func(progress processor.Progress) bool { return progress.Goal != last })
		if err != nil {
			return err
		}
		last = progress.Goal
		f.raiseGoal(last)
	}
}

func (f *follower) raiseGoal(at journal.Goal) {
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
	f.raiseGoal(journal.Goal{Stored: end.Seq})
	_, err = f.reached.Await(ctx, func(r followerProgress) bool {
		return r.seq >= end.Seq || r.goal.Stored >= end.Seq && f.decidingBlocked()
	})
	return err
}

// stateForRecovery returns a copy of the state for a new processor. It includes every complete step that
// is stored, and the inputs that the previous lease holder is known to have processed without a decision.
func (f *follower) stateForRecovery(ctx context.Context) (*allocator.Allocator, journal.Position, error) {
	logs, err := f.log.Extents(ctx)
	if err != nil {
		return nil, journal.Position{}, err
	}
	// Trimmed inputs were all decided, even those that left no decision.
	f.raiseGoal(journal.Goal{Stored: logs.Decisions.Last, Decided: max(logs.Inputs.First, 1) - 1})
	if err := f.awaitGoal(ctx); err != nil {
		return nil, journal.Position{}, err
	}
	state, at := f.view.Clone()
	return state, at, nil
}

func (f *follower) awaitGoal(ctx context.Context) error {
	goal := f.goal.Load()
	_, err := f.reached.Await(ctx, func(r followerProgress) bool { return r.goal.Stored >= goal.Stored && r.goal.Decided >= goal.Decided })
	return err
}
