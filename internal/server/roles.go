package server

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/ctxutil"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/lease"
	"github.com/allot/allot/internal/journal/retention"
	"github.com/allot/allot/internal/server/processor"
)

// role is what a server does besides following the logs and answering queries.
type role struct {
	// processor is nil unless the server is active.
	processor *processor.Processor
	// settled says that it has been active, or has seen another server at work.
	settled bool
}

func (s *Server) openLease(ctx context.Context) (err error) {
	folder, err := filepath.Abs(s.options.DataDir)
	if err != nil {
		return err
	}
	s.lease, err = lease.Open(ctx, lease.Options{
		Log: s.log, Term: s.options.Lease, Logger: s.options.Logger,
		// The folder's lock keeps out any other server of this machine.
		Home: s.options.Name + ":" + folder, Seize: s.options.Connect == nil,
		Describe: s.describe, OnTrouble: s.interrupt,
		OnProgress: func(goal journal.Goal) {
			s.follower.aim(goal)
			s.role.Update(func(r *role) { r.settled = true })
		},
	})
	return err
}

func (s *Server) describe() (events.Server, journal.Goal) {
	self := events.Server{Name: s.options.Name, PID: os.Getpid(), HTTP: s.httpURL, Rules: allocator.Rules, Problems: s.problems()}
	return self, s.follower.goal.Load()
}

// takeTurns stands by and leads in turn, until the context is done or the logs can never be used.
func (s *Server) takeTurns(ctx context.Context) error {
	for {
		if err := s.lease.Acquire(ctx); err != nil {
			return err
		}
		switch err := s.lead(ctx); {
		case errors.Is(err, lease.ErrLost):
			s.options.Logger.Warn("standing by", "cause", err)
		case errors.Is(err, errStalled):
			s.options.Logger.Warn("giving up the lease, so that a standby can try", "cause", err)
			s.handOver()
		case errors.Is(err, journal.ErrTrimmed) && ctx.Err() == nil:
			// It has slept through another's turn, and the follower finds a checkpoint to go on from.
			s.options.Logger.Warn("the processor has fallen behind the logs", "cause", err)
		default:
			s.ledLast = true
			s.handOver()
			return err
		}
	}
}

// lead does all that only the holder of the lease does, until one part of it stops.
func (s *Server) lead(ctx context.Context) error {
	p := processor.New(processor.Options{
		Cluster: s.options.Cluster, Log: s.log, Logger: s.options.Logger, OnStep: s.metrics.ObserveStep, Restore: s.follower.present,
		AwaitRoom: s.room.awaitForDecisions,
	})
	trimmer := retention.New(retention.Options{
		Policy: s.options.Retain, Archive: s.options.Archive, Log: s.log, Logger: s.options.Logger,
		Present: s.view.Moment, Ahead: func() events.Time { return s.view.Clock().Ahead }, OnPass: s.trimming.note,
		Checkpoint: func(ctx context.Context) error { return s.checkpoints.share(ctx, stateOf(s.view)) },
	})
	s.options.Logger.Info("now active")
	s.metrics.CountTakeover()
	s.role.Store(role{processor: p, settled: true})
	defer s.role.Store(role{settled: true})
	defer s.trimming.forget()
	// The last append may end after the trailing does, and the next holder is to hear of it.
	defer func() { s.follower.aim(p.Progress().Goal) }()
	return ctxutil.RunTogether(ctx, s.lease.Hold, p.Run, trimmer.Run, s.checkpoints.sweep, s.resignIfStalled,
		func(ctx context.Context) error { return s.stopOlderStandbys(ctx, p) },
		func(ctx context.Context) error { return s.follower.trail(ctx, p) })
}

func (s *Server) handOver() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.working), brokerGrace)
	defer cancel()
	if err := s.lease.Release(ctx); err != nil {
		s.options.Logger.Warn("cannot hand over the lease; a standby takes it once it has run out", "cause", err)
	}
}

func (s *Server) settledRole(ctx context.Context) (role, error) {
	return s.role.Await(ctx, func(r role) bool { return r.settled })
}

func (s *Server) active() bool { return s.role.Load().processor != nil }

// interrupt says that inputs may be getting refused, so that no node is lost for its silence.
func (s *Server) interrupt() {
	if p := s.role.Load().processor; p != nil {
		p.Interrupt()
	}
}
