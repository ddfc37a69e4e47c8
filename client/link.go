package client

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/events"
)

const (
	defaultPatience = 30 * time.Second
	// firstContact is the patience for a broker on which Allot has never answered:
	// enough for a server that is starting, and little for a misspelt cluster.
	firstContact   = 2 * time.Second
	attemptTimeout = 10 * time.Second
	reconnectWait  = 250 * time.Millisecond
	shortestPause  = 20 * time.Millisecond
	longestPause   = time.Second
)

// link is a connection, and what it takes to ride out its failures.
type link struct {
	conn      *nats.Conn
	publisher jetstream.JetStream
	cluster   events.Cluster
	patience  time.Duration
	answered  atomic.Bool // by an Allot server, ever
	denials   denials

	mu         sync.Mutex
	current    context.Context
	endCurrent context.CancelFunc
}

// session returns a context that ends at the next reconnection, or at Close.
// By then, messages may have been missed and replies lost.
func (l *link) session() context.Context {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current
}

func (l *link) beginSession() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.endCurrent != nil {
		l.endCurrent()
	}
	l.current, l.endCurrent = context.WithCancel(context.Background())
}

// watchReconnections is a nats.Option that keeps any handler that the caller has set.
func (l *link) watchReconnections(options *nats.Options) error {
	theirs := options.ReconnectedCB
	options.ReconnectedCB = func(conn *nats.Conn) {
		l.beginSession()
		if theirs != nil {
			theirs(conn)
		}
	}
	return nil
}

// attempt calls try once, and stops it as soon as no reply can be expected.
func (l *link) attempt(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	defer context.AfterFunc(l.session(), cancel)()
	err := try(ctx)
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return errNoReply
	}
	return err
}

var errNoReply = errors.New("no reply")

// persist calls try until it succeeds, fails for good, or has failed for too long.
func (l *link) persist(ctx context.Context, try func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	start, reported := time.Now(), false
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		err := l.attempt(ctx, try)
		switch {
		case !mayPass(err):
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case time.Since(start) >= l.patienceWith(err):
			return l.giveUp(err)
		case errors.Is(err, ErrOverloaded) && !reported:
			reported = true
			l.conn.ErrorHandler()(l.conn, nil, err)
		}
		// The jitter keeps a cluster's nodes from all coming back at once.
		if stopped := sleep(ctx, pause/2+rand.N(pause/2)); errors.Is(stopped, context.DeadlineExceeded) {
			return fmt.Errorf("%w: %w", l.giveUp(err), stopped)
		} else if stopped != nil {
			return stopped
		}
	}
}

// outlast repeats a call for as long as an outage or an overload lasts, unless no server has ever answered.
func (l *link) outlast(ctx context.Context, call func() error) error {
	for {
		err := call()
		outage := errors.Is(err, ErrNoServer) && l.answered.Load() || errors.Is(err, ErrOverloaded)
		if !outage || ctx.Err() != nil {
			return err
		}
	}
}

func (l *link) patienceWith(err error) time.Duration {
	if nobodyListens(err) && !l.answered.Load() {
		return min(l.patience, firstContact)
	}
	return l.patience
}

// giveUp returns the error of a call whose last attempt failed with err.
func (l *link) giveUp(err error) error {
	if errors.Is(err, ErrOverloaded) {
		return err
	}
	// A denied inbox is reported once, and every later call just times out.
	if last := l.conn.LastError(); denied(last) {
		err = last
	} else if errors.Is(last, nats.ErrAuthorization) && !l.conn.IsConnected() {
		err = fmt.Errorf("%w: %w", nats.ErrDisconnected, last)
	} else if !l.conn.IsConnected() {
		err = nats.ErrDisconnected
	}
	return fmt.Errorf("%w for the cluster %q: %w", ErrNoServer, l.cluster, err)
}

func nobodyListens(err error) bool {
	return errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrNoStreamResponse)
}

// mayPass reports whether trying again could help.
func mayPass(err error) bool {
	if refusal, ok := errors.AsType[*events.Error](err); ok {
		return refusal.Code == events.CodeUnavailable
	}
	if _, refused := errors.AsType[*jetstream.APIError](err); refused {
		return errors.Is(err, ErrOverloaded)
	}
	return err != nil && !errors.Is(err, nats.ErrConnectionClosed) && !errors.Is(err, nats.ErrMaxPayload) &&
		!errors.Is(err, errBadReply) && !denied(err)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
