package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/events"
)

const (
	// A write can stall for several seconds while a NATS cluster elects a leader.
	callTimeout = 15 * time.Second
	// A NATS server that dies never answers its calls, so an idempotent call is retried after this long.
	firstWait = time.Second
)

// Stream is one of the two logs.
type Stream uint8

const (
	InputLog Stream = iota
	DecisionLog
)

// Journal is the logs of one cluster. It is safe for concurrent use.
type Journal struct {
	js             jetstream.JetStream
	cluster        events.Cluster
	domain         Domain
	ends           [2]highWater // for each Stream
	catalog        catalog
	batchLimit     batchLimit
	commitSubjects commitSubjects
	logger         *slog.Logger
	// forServer is set by [Create]. A server acts on what it reads, so it accepts answers only from a stream's leader.
	forServer bool
	// getsOnly is set by [Open] if the login may use neither consumers nor direct gets.
	getsOnly bool
}

// SetLogger sets where readers log the failures that they recover from. Call it before any other method.
func (j *Journal) SetLogger(logger *slog.Logger) { j.logger = logger }

// Open opens a cluster's existing logs, and changes nothing. The domain may be empty.
func Open(ctx context.Context, conn *nats.Conn, cluster events.Cluster, domain Domain) (*Journal, error) {
	return open(ctx, conn, cluster, domain, (*Journal).findStreams)
}

// Create opens a cluster's logs for a server, and creates any missing stream. Each gets at least the given
// number of replicas. An existing stream keeps its operator's settings, and is refused if they could lose data.
func Create(ctx context.Context, conn *nats.Conn, cluster events.Cluster, replicas int, domain Domain) (*Journal, error) {
	return open(ctx, conn, cluster, domain, func(j *Journal, ctx context.Context) error {
		j.forServer = true
		return j.makeStreams(ctx, replicas)
	})
}

func open(ctx context.Context, conn *nats.Conn, cluster events.Cluster, domain Domain, prepare func(*Journal, context.Context) error) (*Journal, error) {
	j := &Journal{cluster: cluster, domain: domain, logger: slog.New(slog.DiscardHandler)}
	j.commitSubjects.pattern.Store(new(j.defaultCommitPattern()))
	if err := cmp.Or(cluster.Check(), j.domain.Check()); err != nil {
		return nil, err
	}
	js, err := jetstream.NewWithAPIPrefix(conn, j.domain.APIPrefix(), jetstream.WithDefaultTimeout(callTimeout), jetstream.WithPublishAsyncTimeout(callTimeout))
	if err != nil {
		return nil, err
	}
	j.js = js
	if err := failFastIfDenied(ctx, conn, func(ctx context.Context) error { return prepare(j, ctx) }); err != nil {
		return nil, err
	}
	return j, nil
}

func (j *Journal) findStreams(ctx context.Context) (err error) {
	for _, which := range []Stream{InputLog, DecisionLog} {
		if _, err := j.logStream(ctx, which); err != nil {
			return err
		}
	}
	j.getsOnly, err = j.deniesConsumers(ctx)
	return err
}

// End is the end of a log at some moment.
type End struct {
	// Seq is the sequence of the last message, or 0 if there has been none.
	Seq uint64
	// Time is the broker's time.
	Time events.Time
	// Full says that the log's limit may be refusing messages.
	Full bool
	// Absent counts the log's replicas that have fallen silent.
	Absent int
}

func (j *Journal) End(ctx context.Context, which Stream) (End, error) {
	stream, err := j.logStream(ctx, which)
	if err != nil {
		return End{}, err
	}
	info := stream.CachedInfo()
	return End{Seq: info.State.LastSeq, Time: events.Time(info.TimeStamp.UnixMilli()), Full: isFull(info), Absent: absentReplicas(info)}, nil
}

// logStream returns a handle with fresh information. Handles are not kept, as refreshing a shared one would race.
func (j *Journal) logStream(ctx context.Context, which Stream) (jetstream.Stream, error) {
	known := j.ends[which].load()
	stream, err := j.streamByName(ctx, j.name(which))
	if err != nil {
		return nil, err
	}
	// Only a read-only caller may settle for what a surviving replica has.
	if j.forServer && isLeaderless(stream.CachedInfo()) {
		j.ends[which].resetShrinkTimer()
		return nil, fmt.Errorf("%s has %w", j.name(which), errNoLeader)
	}
	if which == DecisionLog {
		j.commitSubjects.update(stream.CachedInfo().Config)
	}
	return stream, j.ends[which].check(stream.CachedInfo(), known)
}

func (j *Journal) name(which Stream) string {
	if which == DecisionLog {
		return j.cluster.DecisionStream()
	}
	return j.cluster.InputStream()
}

// lookUpStream asks for a stream's information, and retries with a growing timeout while there is no answer.
func (j *Journal) lookUpStream(ctx context.Context, name string) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for wait := firstWait; ; wait += firstWait {
		brief, cancel := context.WithTimeout(ctx, wait)
		stream, err := j.js.Stream(brief, name)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return stream, err
		}
	}
}

func (j *Journal) streamByName(ctx context.Context, name string) (jetstream.Stream, error) {
	stream, err := j.lookUpStream(ctx, name)
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound) && j.domain == "" && j.js.Conn().ConnectedDomain() != "":
		return nil, fmt.Errorf("%w: the JetStream domain %q has no stream %s; --js-domain names another", ErrNoCluster, j.js.Conn().ConnectedDomain(), name)
	case errors.Is(err, jetstream.ErrStreamNotFound):
		return nil, fmt.Errorf("%w: the broker has no stream %s", ErrNoCluster, name)
	case errors.Is(err, nats.ErrNoResponders):
		return nil, fmt.Errorf("cannot reach the stream %s: %w", name, j.domain.noResponderError())
	case errors.Is(err, nats.ErrReconnectBufExceeded):
		return nil, fmt.Errorf("cannot reach the stream %s: %w", name, nats.ErrDisconnected)
	case err != nil:
		return nil, fmt.Errorf("cannot reach the stream %s: %w", name, err)
	}
	if j.getsOnly {
		stream.CachedInfo().Config.AllowDirect = false // so that the handle's gets ask the leader
	}
	return stream, nil
}

// failFastIfDenied calls open, and cancels it at the first permission violation. NATS reports those
// only to the connection's error handler, so the call would otherwise time out.
func failFastIfDenied(ctx context.Context, conn *nats.Conn, open func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer conn.SetErrorHandler(conn.ErrorHandler())
	conn.SetErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		if errors.Is(err, nats.ErrPermissionViolation) {
			cancel(err)
		}
	})
	err := open(ctx)
	if cause := context.Cause(ctx); err != nil && errors.Is(cause, nats.ErrPermissionViolation) {
		return fmt.Errorf("the logs take access to the JetStream API: %w", cause)
	}
	return err
}
