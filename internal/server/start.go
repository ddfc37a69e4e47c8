package server

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/allot/allot/internal/ctxutil"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/retention"
	"github.com/allot/allot/internal/server/processor"
)

// A NATS cluster that starts with this server has this long to elect its leaders.
const electionTimeout = time.Minute

func (s *Server) start(ctx context.Context) error {
	listener, err := s.lockAndListen()
	if err != nil {
		return err
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	// The config goes first, ahead of the clients that are waiting for the broker.
	if err := s.retryDuringElections(ctx, s.checkBroker, s.openLogs, s.sendConfig, s.openLease); err != nil {
		return err
	}
	if err := s.startFollowing(ctx); err != nil {
		return err
	}
	s.run(s.watchProgress)
	if s.options.Connect != nil {
		s.run(s.watchForDuplicateLog)
	}
	s.leaseLoop.Go(func() { s.stop(s.competeForLease(ctx)) })
	if err := s.startAPI(ctx, listener); err != nil {
		return err
	}
	if err := s.awaitDecisions(ctx); err != nil {
		return err
	}
	s.warnOfMisspeltResources()
	s.started.Store(true)
	return nil
}

// awaitDecisions waits for the config and the backlog to be decided. If the disk has no space for
// that, the server starts anyway, so that it can answer queries and trim.
func (s *Server) awaitDecisions(ctx context.Context) error {
	whileSpace, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		_, _ = s.space.shortfall.Await(whileSpace, func(missing uint64) bool { return missing > 0 })
		stop()
	}()
	if err := s.retryDuringElections(whileSpace, s.confirmConfig, s.awaitBacklog); err == nil || whileSpace.Err() == nil || ctx.Err() != nil {
		return err
	}
	s.tasks.Go(func() {
		if err := s.confirmConfig(s.working); err != nil {
			s.stop(err)
		}
	})
	return nil
}

func (s *Server) awaitStart(ctx context.Context) error {
	_, err := s.started.Await(ctx, func(started bool) bool { return started })
	return err
}

// lockAndListen takes the data folder and the HTTP port. The folder comes first, so that a second
// server on it reports the lock and not a busy port.
func (s *Server) lockAndListen() (net.Listener, error) {
	if err := cmp.Or(s.options.Cluster.Check(), s.options.checkExposure()); err != nil {
		return nil, err
	}
	lock, err := lockFolder(s.options.DataDir)
	if err != nil {
		return nil, err
	}
	s.onClose(func() { _ = lock.Unlock() })
	if err := makeContentsPrivate(s.options.DataDir, s.options.Cluster); err != nil {
		s.options.Logger.Warn("other users of this machine may be able to read payloads in the data folder", "cause", err)
	}
	if s.options.Archive != "" {
		if err := os.MkdirAll(s.options.Archive, 0o700); err != nil {
			return nil, fmt.Errorf("cannot use the archive folder: %w", err)
		}
	}
	listener, err := net.Listen("tcp", s.options.HTTP)
	if err != nil {
		return nil, fmt.Errorf("cannot serve HTTP on %s: %w; choose another address with --http", s.options.HTTP, err)
	}
	s.onClose(func() { _ = listener.Close() })
	s.httpURL = "http://" + listener.Addr().String()
	return listener, nil
}

// retryDuringElections runs steps in order. On a NATS cluster, it retries a step's transient errors for up to electionTimeout.
func (s *Server) retryDuringElections(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		err := step(ctx)
		for began := time.Now(); s.clustered && journal.Transient(err) && ctx.Err() == nil && time.Since(began) < electionTimeout; err = step(ctx) {
			s.options.Logger.Warn("waiting for the NATS cluster", "cause", err)
			_ = ctxutil.Sleep(ctx, retryPause)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) openLogs(ctx context.Context) (err error) {
	if s.options.Replicas > 1 && s.options.Domain == "" && s.conn.IsConnected() && s.conn.ConnectedClusterName() == "" {
		return fmt.Errorf("--replicas %d takes a NATS cluster, and %s is a server on its own", s.options.Replicas, s.conn.ConnectedAddr())
	}
	log, err := journal.Create(ctx, s.conn, s.options.Cluster, s.options.Replicas, s.options.Domain)
	if err != nil {
		return err
	}
	log.SetLogger(s.options.Logger)
	s.log = log
	extents, err := log.Extents(ctx)
	if err != nil {
		return err
	}
	s.storedAtStart = extents
	s.clusterID, err = log.ClusterID(ctx)
	if err != nil {
		return err
	}
	if s.clustered && min(extents.Inputs.Replicas, extents.Decisions.Replicas) == 1 {
		s.options.Logger.Warn("the logs are on just one server of the NATS cluster, and are lost with its disk; use --replicas 3")
	}
	if s.options.Retain == (retention.Policy{}) {
		return nil
	}
	s.options.Logger.Info("the logs will be trimmed", "retain", s.options.Retain.String(), "archive", s.options.Archive)
	return log.CheckTrimmable(ctx)
}

// awaitBacklog waits until some server is active, and this one has seen the waiting inputs decided.
func (s *Server) awaitBacklog(ctx context.Context) error {
	end, err := s.log.End(ctx, journal.InputLog)
	if err != nil {
		return err
	}
	r, err := s.awaitRole(ctx)
	if err != nil {
		return err
	}
	if err := s.view.AwaitInput(ctx, end.Seq); err != nil || r.processor == nil {
		return err
	}
	// Wait for any upgrade to be stored before "ready" is logged. The wait is bounded, since the processor may have stopped meanwhile.
	ctx, cancel := context.WithTimeout(ctx, brokerGrace)
	defer cancel()
	_, _ = r.processor.Await(ctx, func(p processor.Progress) bool { return !p.Outdated })
	return nil
}
