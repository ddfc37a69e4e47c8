package journal

import (
	"context"
	"errors"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/internal/journal/chain"
	"github.com/allot/allot/snapshot"
)

// LastStep returns the furthest position up to which every input has all its decisions stored.
// It needs no server, and one may go on writing meanwhile. opening is from [Journal.Opening].
func (j *Journal) LastStep(ctx context.Context, opening *snapshot.Checkpoint) (Position, error) {
	at, state, err := j.latestState(ctx, opening)
	if err != nil {
		return at, err
	}
	logs, err := j.Extents(ctx)
	if err != nil {
		return at, err
	}
	steps := NewStepReader(ctx, j, at)
	defer steps.Close()
	err = steps.Advance(Goal{Stored: logs.Decisions.Last}, func(s Step) {
		state.Follow(s.Input, s.Decisions, s.Rules)
		at = s.After
	})
	if err != nil {
		return at, err
	}
	// The logs do not show whether the later inputs call for no decision, as most heartbeats do, or still wait for theirs. So decide them.
	for record, err := range j.Read(ctx, InputLog, at.Input, logs.Inputs.Last) {
		if err != nil || len(state.Step(record.Decode())) > 0 {
			return at, err
		}
		at.Input, at.InputHash = record.Seq, chain.Input(at.InputHash, record.Message)
	}
	return at, nil
}

// latestState restores the newest checkpoint or, failing that, the state that the logs open with.
func (j *Journal) latestState(ctx context.Context, opening *snapshot.Checkpoint) (Position, *allocator.Allocator, error) {
	usable, err := j.Usable(ctx)
	if err != nil {
		return Position{}, nil, err
	}
	latest := opening
	if len(usable) > 0 && usable[len(usable)-1].Input > Start(opening).Input {
		switch c, err := j.Fetch(ctx, usable[len(usable)-1]); {
		case err == nil:
			latest = c
		case !errors.Is(err, ErrBadCheckpoint):
			return Position{}, nil, err
		}
	}
	if latest == nil {
		return Position{}, allocator.New(), nil
	}
	state, err := allocator.Restore(latest.Image)
	return latest.Position, state, err
}
