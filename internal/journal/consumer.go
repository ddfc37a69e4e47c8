package journal

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// An abandoned consumer counts against the stream's limit for this long.
	consumerLinger = time.Minute
	// A waiting reader is checked every watchPeriod. It gives up on its consumer after stallAfter with no
	// heartbeat, or with a stored message undelivered.
	watchPeriod = 500 * time.Millisecond
	stallAfter  = 2 * time.Second
)

var (
	errStalled      = errors.New("the log holds the next message, and it does not arrive")
	errSilent       = errors.New("the consumer sends no heartbeat")
	errReconnected  = errors.New("the connection to the broker was made again")
	errLostDelivery = errors.New("a message was lost on its way")
	errUnread       = errors.New("the consumer has gone unread for so long that it may expire")
)

// logConsumer is one JetStream consumer of a log. When it fails, the reader replaces it.
//
// The library's ordered consumer is unsuitable. It silently retries under one name for ever, and NATS
// keeps a name on the server that it first chose, even a dead one. So each of these has a new name.
type logConsumer struct {
	ctx      context.Context
	stop     context.CancelCauseFunc
	stream   jetstream.Stream
	name     string
	opened   time.Time
	messages *puller
	// delivered counts the consumer's messages, and wanted is the sequence that the reader waits for, or 0.
	delivered, wanted atomic.Uint64
}

// openConsumer creates a consumer that starts after a sequence. The broker must answer within wait.
func (j *Journal) openConsumer(ctx context.Context, which Stream, after uint64, wait time.Duration) (*logConsumer, error) {
	stream, err := j.logStream(ctx, which)
	if err != nil {
		return nil, err
	}
	brief, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	if err := j.checkEnds(brief, which, stream, after); err != nil {
		return nil, err
	}
	c := &logConsumer{stream: stream, name: rand.Text(), opened: time.Now()}
	consumer, err := stream.CreateConsumer(brief, jetstream.ConsumerConfig{
		Name: c.name, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
		AckPolicy: jetstream.AckNonePolicy, Replicas: 1, MemoryStorage: true,
		InactiveThreshold: min(consumerLinger, cmp.Or(stream.CachedInfo().Config.ConsumerLimits.InactiveThreshold, consumerLinger)),
	})
	if err == nil {
		c.messages, err = j.newPuller(consumer.CachedInfo())
	}
	if err != nil {
		go c.delete()
		// This refusal is the only sign that the broker's default_max_consumers is too low.
		if refusedWith(err, tooManyConsumers) && j.hasFewConsumers(ctx, which) {
			err = fmt.Errorf("%w: each log must allow %d consumers: %w", ErrSettings, minConsumers, err)
		}
		return nil, fmt.Errorf("cannot read the stream %s: %w", j.name(which), withSettingHint(err))
	}
	c.ctx, c.stop = context.WithCancelCause(ctx)
	go func() {
		c.stop(c.watch(func(ctx context.Context) (uint64, error) { return j.RecentEnd(ctx, which) }))
		_ = c.messages.sub.Unsubscribe() // fails only if the connection is closed
	}()
	return c, nil
}

// hasFewConsumers tells a limit that is set too low from a temporary surge of readers.
func (j *Journal) hasFewConsumers(ctx context.Context, which Stream) bool {
	stream, err := j.logStream(ctx, which)
	return err == nil && stream.CachedInfo().State.Consumers < minConsumers/2
}

// delete makes one attempt. If that fails, the consumer expires by itself.
func (c *logConsumer) delete() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.stream.DeleteConsumer(ctx, c.name)
}

// next returns the first message after a sequence. It skips earlier ones, which a replica that is behind may deliver.
func (c *logConsumer) next(after uint64) (*jetstream.RawStreamMsg, error) {
	c.wanted.Store(after + 1)
	defer c.wanted.Store(0)
	for {
		msg, err := c.messages.next(c.ctx)
		if err != nil {
			return nil, err
		}
		meta, err := msg.Metadata()
		if err != nil {
			return nil, err
		}
		if meta.Sequence.Consumer != c.delivered.Add(1) {
			return nil, errLostDelivery
		}
		if seq := meta.Sequence.Stream; seq > after {
			return &jetstream.RawStreamMsg{Sequence: seq, Time: meta.Timestamp, Subject: msg.Subject, Header: msg.Header, Data: msg.Data}, nil
		}
	}
}

// watch blocks until the consumer should be replaced, and returns why. Heartbeats alone prove nothing: a replica sends them
// even if it is stuck or has lost a delivery. watch counts ticks and not elapsed time, so pausing this process causes no stall.
func (c *logConsumer) watch(end func(context.Context) (uint64, error)) error {
	conn := c.messages.conn
	changes := conn.StatusChanged(nats.CONNECTED, nats.CLOSED)
	defer conn.RemoveStatusListener(changes)
	var delivered, heard uint64
	var unread, overdue, silent time.Duration
	for ticks := time.Tick(watchPeriod); !conn.IsClosed(); {
		select {
		case <-c.ctx.Done():
			return c.ctx.Err()
		case status := <-changes:
			if status == nats.CONNECTED {
				return errReconnected
			}
			continue
		case <-ticks:
		}
		if now := c.messages.heard.Load(); now != heard || c.wanted.Load() == 0 || !conn.IsConnected() {
			heard, silent = now, 0
		} else {
			silent += watchPeriod
		}
		if silent >= stallAfter {
			return errSilent
		}
		switch now, wanted := c.delivered.Load(), c.wanted.Load(); {
		case now != delivered:
			delivered, unread, overdue = now, 0, 0
		case wanted == 0:
			unread += watchPeriod
			if unread >= consumerLinger/2 {
				return errUnread
			}
		case overdue > 0:
			overdue += watchPeriod
			if overdue >= stallAfter {
				return errStalled
			}
		default:
			if last, err := end(c.ctx); err == nil && last >= wanted {
				overdue = watchPeriod
			}
		}
	}
	return nats.ErrConnectionClosed
}
