package server

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/lease"
	"github.com/allot/allot/internal/server/api"
	"github.com/allot/allot/internal/server/broker"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/projector/latest"
)

const (
	// A shutdown takes a checkpoint if that spares the next start this many
	// messages, and at least one for every objectsPerMessage that it has to write.
	worthSaving       = 1000
	objectsPerMessage = 10
	// A shutdown waits no longer for its checkpoint.
	lastCheckpointTimeout = 20 * time.Second
	// Nor does it wait longer for a broker that does not answer.
	brokerGrace = 2 * time.Second
)

var errClosed = errors.New("the server was closed")

// Server is a running Allot.
type Server struct {
	options            Options
	clientURL, httpURL string

	conn *nats.Conn
	// clustered says that the broker is one of several.
	clustered   bool
	log         *journal.Journal
	config      configFile
	view        *projector.Projector
	follower    *follower
	checkpoints *checkpoints
	metrics     *api.Metrics
	space       *diskSpace
	guard       *guard
	unsubscribe func()
	started     latest.Value[bool]
	// storedAtStart is what the logs held before this server wrote to them.
	storedAtStart journal.Extents

	lease    *lease.Lease
	role     latest.Value[role]
	trimming taskHealth
	stall    latest.Value[stall]
	// resigned is the stall for which the server last gave up the lease.
	resigned stall
	// leaseLoop ends with stop, ahead of the tasks. Then ledLast says whether the server was active.
	leaseLoop sync.WaitGroup
	wasActive bool

	// stop begins the shutdown, and the first cause is the one that counts.
	stop context.CancelCauseFunc
	// working outlasts stop, so that the tasks can take a last checkpoint.
	working     context.Context
	stopWorking context.CancelFunc
	tasks       sync.WaitGroup
	closers     []func()

	done chan struct{}
	err  error
}

// Start returns once the server has recovered, has decided the inputs that were
// waiting, and has its config in force. It then runs until ctx is done, it is closed, or it fails.
func Start(ctx context.Context, options Options) (*Server, error) {
	s := &Server{options: options.withDefaults(), metrics: api.NewMetrics(), done: make(chan struct{})}
	s.trimming = taskHealth{doing: "trimming the logs", logger: s.options.Logger}
	s.working, s.stopWorking = context.WithCancel(context.WithoutCancel(ctx))
	running, stop := context.WithCancelCause(ctx)
	s.stop = stop
	if err := s.start(running); err != nil {
		stop(err)
		s.stopServing()
		s.cleanUp()
		return nil, s.withRepairAdvice(context.Cause(running))
	}
	go func() {
		defer close(s.done)
		<-running.Done()
		s.stopServing()
		if cause := context.Cause(running); errors.Is(cause, errClosed) || errors.Is(cause, context.Cause(ctx)) {
			s.lastCheckpoint()
		} else {
			s.err = s.withRepairAdvice(s.explainDisconnect(cause))
		}
		s.cleanUp()
	}()
	return s, nil
}

// ClientURL is where NATS clients connect.
func (s *Server) ClientURL() string { return s.clientURL }

// HTTPURL is the root of the HTTP API, with no slash at its end.
func (s *Server) HTTPURL() string { return s.httpURL }

// Embedded returns the server's own broker, or nil if it uses an outside one.
func (s *Server) Embedded() *broker.Broker { return s.guard.broker }

// Wait returns once the server has shut down. The error is nil if it was asked to.
func (s *Server) Wait() error {
	<-s.done
	return s.err
}

// Close shuts the server down, and returns what [Server.Wait] does.
func (s *Server) Close() error {
	s.stop(errClosed)
	return s.Wait()
}

// run starts a task without which the server cannot go on.
func (s *Server) run(task func(context.Context) error) {
	s.tasks.Go(func() { s.stop(task(s.working)) })
}

// onClose adds something to undo, after the tasks have ended and before all that was added earlier.
func (s *Server) onClose(undo func()) { s.closers = append(s.closers, undo) }

// stopServing leaves the deciding and the queries to the other servers.
func (s *Server) stopServing() {
	if s.conn != nil {
		defer s.disconnectAfter(2 * brokerGrace)()
	}
	s.leaseLoop.Wait()
	if s.unsubscribe != nil {
		s.unsubscribe()
	}
}

// disconnectAfter closes the connection unless it is told to stop in time. Some calls to a broker that does not answer heed no context.
func (s *Server) disconnectAfter(wait time.Duration) (stop func() bool) {
	return time.AfterFunc(wait, s.conn.Close).Stop
}

func (s *Server) cleanUp() {
	s.stopWorking()
	if s.conn != nil {
		defer s.disconnectAfter(brokerGrace)()
	}
	s.tasks.Wait()
	for _, undo := range slices.Backward(s.closers) {
		undo()
	}
}

func (s *Server) lastCheckpoint() {
	ctx, cancel := context.WithTimeout(s.working, lastCheckpointTimeout)
	defer cancel()
	brief, cancelBrief := context.WithTimeout(ctx, brokerGrace)
	defer cancelBrief()
	if s.follower.awaitGoal(brief) != nil {
		return
	}
	last := stateOf(s.view)
	if last.at.N == 0 || last.messages() < s.checkpoints.saved.Load()+uint64(max(worthSaving, last.state.Objects()/objectsPerMessage)) {
		return
	}
	_, err := s.log.End(brief, journal.InputLog)
	if err == nil {
		err = s.checkpoints.save(ctx, last, s.wasActive)
	}
	if err != nil {
		s.options.Logger.Warn("stopping without a last checkpoint; the next start reads more of the logs", "cause", err)
	}
}
