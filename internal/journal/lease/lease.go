package lease

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
)

const (
	// DefaultDuration is the default duration of a lease. It outlasts the stall of writes while a NATS cluster elects a leader.
	DefaultDuration = 12 * time.Second
	// MinDuration is the shortest duration that leaves time for a few renewals.
	MinDuration = time.Second

	pollPeriod = 200 * time.Millisecond
	// A call that takes longer has gone to a dead NATS server.
	callTimeout = 2 * time.Second
	// The keys of servers that never return expire after this long.
	keyTTL = 10 * time.Minute

	leaseKey      = "lease"
	standbyPrefix = "standby."
	copyPrefix    = "copy."
)

var ErrLost = errors.New("another server has taken the lease")

// Options configure a [Lease]. All are required.
type Options struct {
	Log      *journal.Journal
	Duration time.Duration
	// Identity is stable across a server's restarts, and unique among running servers. So a lease with
	// this identity, found at start, belongs to a process that has ended.
	Identity string
	// TakeAtStart takes the lease from any holder. It is for a server with an embedded broker, which started along with it.
	TakeAtStart bool
	// Describe returns the server as it is now, and how far it knows the logs to be decided.
	Describe func() (events.Server, journal.Goal)
	// OnProgress is called on a standby with the holder's progress, at each renewal that it sees.
	OnProgress     func(journal.Goal)
	OnRenewFailure func()
	Logger         *slog.Logger
}

// record is the value of the lease and of each standby's key. Different releases read each other's, so fields may only be added.
type record struct {
	// Session is new for each process.
	Session    string        `json:"session"`
	Identity   string        `json:"home"`
	Server     events.Server `json:"server"`
	DurationMs int64         `json:"term_ms"`
	Stored     uint64        `json:"stored"`
	Decided    uint64        `json:"decided"`
	// Released is true once the holder has stopped, and any server may take the lease.
	Released bool `json:"released,omitempty"`
	// CopyOf is set in the holder's copy, to the revision of the lease that it repeats.
	CopyOf uint64 `json:"copy_of,omitempty"`

	revision uint64
	// overwritten is true if an ack has replaced the lease. The other fields then come from the copy, if there is one.
	overwritten bool
}

// Lease is one server's handle on the lease. Only [Lease.Roster] and [Lease.Check] may run concurrently with other methods.
type Lease struct {
	options Options
	session string
	bucket  jetstream.KeyValue
	// secret is part of the keys that no sender must be able to name.
	secret string
	// revision is the key's revision after this server's last write.
	revision uint64
	// starting is true until the first read of the key. Only then may a lease be taken by Identity or TakeAtStart.
	starting bool
	// since is when this server took the lease.
	since   events.Time
	failure atomic.Pointer[error]
}

// Open returns a handle on the lease, and creates its bucket if needed.
func Open(ctx context.Context, options Options) (*Lease, error) {
	bucket, err := openBucket(ctx, options.Log)
	if err != nil {
		return nil, err
	}
	secret, err := options.Log.SecretKey(ctx)
	if err != nil {
		return nil, err
	}
	return &Lease{options: options, session: rand.Text(), bucket: bucket, secret: secret, starting: true}, nil
}

func openBucket(ctx context.Context, log *journal.Journal) (jetstream.KeyValue, error) {
	return log.Bucket(ctx, jetstream.KeyValueConfig{Bucket: "LEASE", Description: "Which of Allot's servers decides", TTL: keyTTL})
}

// Check returns an error while the lease cannot be reached.
func (l *Lease) Check() error {
	if failure := l.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// recordOutcome logs the start and the end of an outage, and makes the bucket again if someone has deleted it.
func (l *Lease) recordOutcome(ctx context.Context, err error) {
	switch {
	case ctx.Err() != nil:
	case err == nil:
		if l.failure.Swap(nil) != nil {
			l.options.Logger.Info("the lease can be reached again")
		}
	default:
		if l.failure.Swap(new(fmt.Errorf("the lease cannot be reached: %w", err))) == nil {
			l.options.Logger.Warn("the lease cannot be reached, and will be tried again", "cause", err)
		}
		brief, cancel := context.WithTimeout(ctx, pollPeriod)
		defer cancel()
		_, _ = openBucket(brief, l.options.Log) // the next attempt shows whether that helped
	}
}

func (l *Lease) renewPeriod() time.Duration { return min(time.Second, l.options.Duration/5) }

func (l *Lease) copyKey() string { return copyPrefix + l.secret }

func (l *Lease) standbyKey() string {
	return fmt.Sprintf("%s%s.%.12x", standbyPrefix, l.secret, sha256.Sum256([]byte(l.options.Identity)))
}

func (l *Lease) ownRecord(since events.Time, released bool) record {
	server, progress := l.options.Describe()
	server.Since = since
	return record{
		Session: l.session, Identity: l.options.Identity, Server: server, DurationMs: l.options.Duration.Milliseconds(),
		Stored: progress.Stored, Decided: progress.Decided, Released: released,
	}
}

func (r record) encode() []byte {
	data, _ := json.Marshal(r) // numbers and strings cannot fail
	return data
}

// parseRecord returns a record with no Session for anything that a server did not write.
func parseRecord(data []byte) (r record) {
	if json.Unmarshal(data, &r) != nil {
		return record{}
	}
	return r
}

// read returns the lease, or its copy if it was overwritten. The Session is empty if there is neither.
func (l *Lease) read(ctx context.Context) (record, error) {
	r, err := l.readKey(ctx, leaseKey)
	if err != nil || r.revision == 0 || r.Session != "" {
		return r, err
	}
	r, err = l.readKey(ctx, l.copyKey())
	r.revision, r.overwritten = max(r.CopyOf, 1), true
	return r, err
}

func (l *Lease) readKey(ctx context.Context, key string) (record, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	entry, err := l.bucket.Get(ctx, key)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return record{}, nil
	}
	if err != nil {
		return record{}, err
	}
	r := parseRecord(entry.Value())
	r.revision = entry.Revision()
	return r, nil
}

// write replaces the lease, provided that it is still as it was read, and then its copy.
func (l *Lease) write(ctx context.Context, over record, released bool) (err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	own := l.ownRecord(l.since, released)
	var revision uint64
	switch {
	case over.overwritten: // under a flow of acks, a conditional write would never succeed
		revision, err = l.bucket.Put(ctx, leaseKey, own.encode())
	case over.revision == 0:
		revision, err = l.bucket.Create(ctx, leaseKey, own.encode())
	default:
		revision, err = l.bucket.Update(ctx, leaseKey, own.encode(), over.revision)
	}
	if err != nil {
		return err
	}
	l.revision, own.CopyOf = revision, revision
	_, _ = l.bucket.Put(ctx, l.copyKey(), own.encode()) // failing that, the next renewal writes it
	return nil
}

// isConflict reports whether a write was refused because the key had changed.
func isConflict(err error) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && (refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || refusal.ErrorCode == wrongLastSequenceInFlight)
}

// wrongLastSequenceInFlight is how a replicated stream refuses a write while another to the key is under way.
const wrongLastSequenceInFlight jetstream.ErrorCode = 10164

func now() events.Time { return events.Time(time.Now().UnixMilli()) }
