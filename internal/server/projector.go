package server

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/projector/past"
	"github.com/allot/allot/snapshot"
)

// startFollowing starts the projector from the newest checkpoint, and the tasks that depend on it.
func (s *Server) startFollowing(ctx context.Context) error {
	logger := s.options.Logger
	store, err := snapshot.Open(filepath.Join(s.options.DataDir, checkpointsDir, string(s.options.Cluster)), logger)
	if err != nil {
		return err
	}
	s.onClose(func() { _ = store.Close() }) // each checkpoint was synced as it was saved
	s.checkpoints = &checkpoints{
		store: store, log: s.log, active: s.active, space: s.space, logger: logger,
		saving: taskHealth{doing: "saving checkpoints", logger: logger},
	}
	var from stateAt
	err = s.retryDuringElections(ctx, func(ctx context.Context) (err error) {
		from, err = s.checkpoints.restore(ctx)
		return err
	})
	if err != nil {
		return err
	}
	logger.Info("restored", "checkpoint", from.at.Input)
	s.view = projector.New(from.state, from.at, pagedLog{s.log})
	s.startPast()
	s.startLedger()
	s.follower = &follower{log: s.log, view: s.view, logger: logger, restore: s.checkpoints.restoreAfter, apply: s.apply, decidingBlocked: s.space.blocksDeciding}
	s.run(s.follower.run)
	s.run(s.checkpoints.run)
	s.run(s.checkpoints.dropTrimmed)
	s.run(s.trackCheckpointSize)
	return nil
}

// apply passes a step to the projector. It counts the step first, so that metrics never show the new state with the old count.
func (s *Server) apply(step journal.Step) {
	if !s.isReplayed(step) {
		s.metrics.CountStep(step.Input, step.Decisions)
	}
	s.config.watch(step)
	s.view.Apply(step.Input, step.Decisions, step.Rules, step.After, step.Bytes)
	if s.bringsNewConfig(step) {
		s.warnOfMisspeltResources()
	}
	s.space.grow(step.Bytes)
	if s.checkpoints.wanted(step) {
		s.checkpoints.offer(stateOf(s.view))
	}
}

// isReplayed reports whether a step was already stored when the server started, and so was counted by an earlier process.
func (s *Server) isReplayed(step journal.Step) bool {
	return step.Input.Seq <= s.storedAtStart.Inputs.Last &&
		(len(step.Decisions) == 0 || step.After.Sequence(step.After.N) <= s.storedAtStart.Decisions.Last)
}

// startPast lets the projector answer about earlier moments.
func (s *Server) startPast() {
	rebuilder := past.NewRebuilder(past.Options{
		Present: s.view, Log: s.log, Checkpoints: s.checkpoints.store,
		Belongs: s.log.Belongs, Fetch: s.checkpoints.fetchNearest,
	})
	s.view.SetPast(rebuilder)
	s.onClose(rebuilder.Close)
}

// pagedLog lets the projector read pages of the decision log. If a page was trimmed, the error says where the log now starts.
type pagedLog struct{ log *journal.Journal }

func (p pagedLog) Page(ctx context.Context, at journal.Position, after uint64, filter string, limit int) ([]events.Decision, bool, error) {
	page, more, err := p.log.Page(ctx, at, after, filter, limit)
	if !errors.Is(err, journal.ErrTrimmed) {
		return page, more, err
	}
	opening, err := earliestOf(ctx, p.log)
	if err != nil {
		return nil, false, err
	}
	return nil, false, &projector.TrimmedError{Opening: opening}
}

// earliestOf returns the moment through which the logs are trimmed, which is zero if they are whole.
func earliestOf(ctx context.Context, log *journal.Journal) (events.Moment, error) {
	earliest, err := log.Earliest(ctx)
	return events.Moment{N: earliest.N, Seq: earliest.Input, Time: earliest.Time}, err
}
