package server

import (
	"context"
	"log/slog"
	"time"

	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/processor"
	"github.com/allot/allot/projector/latest"
)

const rereadPause = 500 * time.Millisecond

// follower reads whole steps back from the logs, as far as the processor has come or a query needs.
type follower struct {
	log    journal.Source
	logger *slog.Logger
	// apply is called once with each step, in order.
	apply func(journal.Step)

	at      journal.Position
	goal    latest.Value[journal.Goal]
	reached latest.Value[reach]
}

// reach is a sequence of the decision log, through which every decision has been applied.
type reach struct {
	seq, foreign uint64
}

// run follows until the context is done or the logs can never be read.
func (f *follower) run(ctx context.Context) error {
	for {
		err := f.follow(ctx)
		if ctx.Err() != nil || journal.Permanent(err) {
			return err
		}
		f.logger.Warn("reading the logs failed, and will be tried again", "cause", err)
		select {
		case <-time.After(rereadPause):
		case <-ctx.Done():
		}
	}
}

func (f *follower) follow(ctx context.Context) error {
	steps := journal.NewStepReader(ctx, f.log, f.at)
	defer steps.Close()
	for done := (journal.Goal{}); ; {
		goal, err := f.goal.Await(ctx, func(goal journal.Goal) bool { return goal != done })
		if err != nil {
			return err
		}
		err = steps.Advance(goal, func(step journal.Step) {
			f.apply(step)
			f.at = step.After
		})
		if err != nil {
			return err
		}
		reached := reach{seq: steps.Seen(), foreign: steps.Foreign()}
		if open, _ := steps.Unfinished(); len(open) > 0 {
			reached.seq = f.at.Sequence(f.at.N)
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
	_, err = f.reached.Await(ctx, func(r reach) bool { return r.seq >= end.Seq })
	return err
}
