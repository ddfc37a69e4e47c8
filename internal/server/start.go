package server

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"path/filepath"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/internal/api"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/processor"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/snapshot"
)

func (s *Server) start(ctx context.Context) error {
	listener, err := s.claim()
	if err != nil {
		return err
	}
	if err := s.connect(); err != nil {
		return err
	}
	if s.log, err = journal.Create(ctx, s.conn, s.options.Cluster); err != nil {
		return err
	}
	// The config goes first, ahead of the clients that are waiting for the broker.
	config, err := sendConfig(ctx, s.conn, s.log, s.options.Cluster, s.options.Config)
	if err != nil {
		return fmt.Errorf("cannot send the config: %w", err)
	}
	metrics := api.NewMetrics()
	view, err := s.startPipeline(ctx, config, metrics)
	if err != nil {
		return err
	}
	if err := s.startAPI(listener, view, metrics); err != nil {
		return err
	}
	if err := config.confirm(ctx); err != nil {
		return err
	}
	end, err := s.log.End(ctx, journal.InputLog)
	if err != nil {
		return err
	}
	if _, err := s.processor.AwaitInput(ctx, end.Seq); err != nil {
		return err
	}
	if err := view.AwaitInput(ctx, end.Seq); err != nil {
		return err
	}
	s.started.Store(true)
	return nil
}

// claim takes the data folder and the HTTP port. The folder comes first: a
// second server wants the first one's ports too, but they are not its trouble.
func (s *Server) claim() (net.Listener, error) {
	if err := cmp.Or(s.options.Cluster.Check(), s.options.checkExposure()); err != nil {
		return nil, err
	}
	lock, err := lockFolder(s.options.DataDir)
	if err != nil {
		return nil, err
	}
	s.onClose(func() { _ = lock.Unlock() })
	listener, err := net.Listen("tcp", s.options.HTTP)
	if err != nil {
		return nil, fmt.Errorf("cannot serve HTTP on %s: %w; choose another address with --http", s.options.HTTP, err)
	}
	s.onClose(func() { _ = listener.Close() })
	s.httpURL = "http://" + listener.Addr().String()
	return listener, nil
}

// startPipeline starts the processor and the projector, both from the newest checkpoint.
func (s *Server) startPipeline(ctx context.Context, config sentConfig, metrics *api.Metrics) (*projector.Projector, error) {
	logger := s.options.Logger
	store, err := snapshot.Open(filepath.Join(s.options.DataDir, checkpointsDir, string(s.options.Cluster)), logger)
	if err != nil {
		return nil, err
	}
	s.onClose(func() { _ = store.Close() }) // each checkpoint was synced as it was saved
	s.checkpoints = &checkpoints{store: store, log: s.log, logger: logger}
	state, at, err := s.checkpoints.restore(ctx)
	if err != nil {
		return nil, err
	}
	s.processor = processor.New(processor.Options{
		Cluster: s.options.Cluster, Log: s.log, Logger: logger, OnStep: metrics.ObserveStep,
		Restore: s.restoreFirstFrom(stateAt{state.Clone(), at}),
	})
	s.checkpoints.countFrom(state, at)
	view := projector.New(state, at, s.log)
	s.startPast(view)
	s.startLedger(view)
	s.follower = &follower{log: s.log, logger: logger, at: at, apply: func(step journal.Step) {
		metrics.CountStep(step.Input, step.Decisions)
		view.Apply(step.Input, step.Decisions, step.After)
		config.watch(step)
		if s.checkpoints.wanted(step) {
			s.checkpoints.offer(view.Clone())
		}
	}}
	s.run(s.processor.Run)
	s.run(s.follower.run)
	s.run(s.checkpoints.run)
	s.run(func(ctx context.Context) error { return s.follower.trail(ctx, s.processor) })
	return view, nil
}

// restoreFirstFrom saves the processor from decoding, at start, the checkpoint that is already in memory.
func (s *Server) restoreFirstFrom(first stateAt) func(context.Context) (*allocator.Allocator, journal.Position, error) {
	return func(ctx context.Context) (*allocator.Allocator, journal.Position, error) {
		if state := first.state; state != nil {
			first.state = nil
			return state, first.at, nil
		}
		return s.checkpoints.restore(ctx)
	}
}
