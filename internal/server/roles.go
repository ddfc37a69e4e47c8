package server

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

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
	// known is true once the server has been active, or has seen another server renew the lease.
	known bool
}

func (s *Server) openLease(ctx context.Context) (err error) {
	folder, err := filepath.Abs(s.options.DataDir)
	if err != nil {
		return err
	}
	s.lease, err = lease.Open(ctx, lease.Options{
		Log: s.log, Duration: s.options.Lease, Logger: s.options.Logger,
		// The folder's lock keeps out any other server of this machine.
		Identity: s.options.Name + ":" + folder, TakeAtStart: s.options.Connect == nil,
		Describe: s.describe, OnRenewFailure: s.reportOutage,
		OnProgress: func(goal journal.Goal) {
			s.follower.raiseGoal(goal)
			s.role.Update(func(r *role) { r.known = true })
		},
	})
	return err
}

func (s *Server) describe() (events.Server, journal.Goal) {
	self := events.Server{Name: s.options.Name, PID: os.Getpid(), HTTP: s.httpURL, Rules: allocator.Rules, Problems: s.problems()}
	return self, s.follower.goal.Load()
}

// competeForLease alternates between standing by and leading, until the context is done or a permanent error occurs.
func (s *Server) competeForLease(ctx context.Context) error {
	for {
		if err := s.lease.Acquire(ctx); err != nil {
			return err
		}
		switch err := s.lead(ctx); {
		case errors.Is(err, lease.ErrLost):
			s.options.Logger.Warn("standing by", "cause", err)
		case errors.Is(err, errStalled):
			s.options.Logger.Warn("giving up the lease, so that a standby can try", "cause", err)
			s.releaseLease()
		case errors.Is(err, journal.ErrTrimmed) && ctx.Err() == nil:
			// Another server led and trimmed the logs while this one was paused. The follower will resume from a checkpoint.
			s.options.Logger.Warn("the processor has fallen behind the logs", "cause", err)
		default:
			s.wasActive = true
			s.releaseLease()
			return err
		}
	}
}

// lead runs the tasks of the lease holder, until one of them stops.
func (s *Server) lead(ctx context.Context) error {
	p := processor.New(processor.Options{
		Cluster: s.options.Cluster, Log: s.log, Logger: s.options.Logger, OnStep: s.metrics.ObserveStep, Restore: s.follower.stateForRecovery,
		AwaitSpace: s.space.awaitForDecisions,
	})
	trimmer := retention.New(retention.Options{
		Policy: s.options.Retain, Archive: s.options.Archive, Log: s.log, Logger: s.options.Logger,
		Current: s.view.Moment, ClockAhead: func() events.Time { return s.view.Clock().Ahead }, OnPass: s.trimming.record,
		Checkpoint: func(ctx context.Context) error { return s.checkpoints.share(ctx, stateOf(s.view)) },
	})
	s.options.Logger.Info("now active")
	s.metrics.CountTakeover()
	s.role.Store(role{processor: p, known: true})
	defer s.role.Store(role{known: true})
	defer s.trimming.reset()
	// The last append may finish after trackProcessor has returned, and the next holder must learn of it.
	defer func() { s.follower.raiseGoal(p.Progress().Goal) }()
	return ctxutil.RunTogether(ctx, s.lease.Hold, p.Run, trimmer.Run, s.checkpoints.deleteStoredAcks, s.resignIfStalled,
		func(ctx context.Context) error { return s.stopOlderStandbys(ctx, p) },
		func(ctx context.Context) error { return s.follower.trackProcessor(ctx, p) })
}

func (s *Server) releaseLease() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.working), brokerGrace)
	defer cancel()
	if err := s.lease.Release(ctx); err != nil {
		s.options.Logger.Warn("cannot hand over the lease; a standby takes it once it has run out", "cause", err)
	}
}

func (s *Server) awaitRole(ctx context.Context) (role, error) {
	return s.role.Await(ctx, func(r role) bool { return r.known })
}

func (s *Server) active() bool { return s.role.Load().processor != nil }

// reportOutage tells the processor that inputs may be getting refused, so that no node is lost for its silence.
func (s *Server) reportOutage() {
	if p := s.role.Load().processor; p != nil {
		p.ReportOutage()
	}
}

// stopOlderStandbys asks for a new log's opened decision as soon as a standby with older rules appears. That standby stops when it reads it.
func (s *Server) stopOlderStandbys(ctx context.Context, p *processor.Processor) error {
	isOlder := func(standby events.Server) bool { return standby.Rules < allocator.Rules }
	for ctx.Err() == nil {
		if _, err := p.Await(ctx, processor.Progress.NeedsOpening); err != nil {
			break
		}
		// Errors are ignored: the loop retries, and the processor reports the outage.
		if roster, err := s.lease.Roster(ctx, 0); err == nil && slices.ContainsFunc(roster.Standbys, isOlder) {
			_, _ = s.log.Send(ctx, "", &events.Tick{Open: true, SpareNodes: true})
		}
		_ = ctxutil.Sleep(ctx, retryPause)
	}
	return ctx.Err()
}
