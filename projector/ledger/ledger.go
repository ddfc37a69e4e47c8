// Package ledger projects the decision log into Pebble, as each request's story
// and each user's usage. Nothing in it is ever changed by a later decision, so
// it can be read as of any moment that it has passed and that the log still keeps.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/latest"
	"github.com/allot/allot/projector/topic"
	"github.com/allot/allot/snapshot/kv"
)

// name is what messages call the store.
const name = "history"

// Ledger is safe for concurrent use, with one writer.
type Ledger struct {
	dir    string
	logger *slog.Logger
	scope  scope

	// mu is held for writing only to replace db, which is nil while there is none.
	mu sync.RWMutex
	db *pebble.DB
	// reached is the last decision that db has.
	reached latest.Value[uint64]
	// opening is the moment through which db is trimmed, and earliest that through which the log was last found to be.
	opening, earliest latest.Value[events.Moment]
	// hurry tells the writer that a reader waits, and damage that the store cannot be trusted.
	hurry  chan struct{}
	damage chan error
}

// scope says what is recorded. The zero value is everything.
type scope struct {
	// only, unless it is nil, is the one request whose story is kept.
	only    *events.RequestID
	noUsage bool
}

func (s scope) tells(id events.RequestID) bool { return id != "" && (s.only == nil || *s.only == id) }

// New returns the ledger in a folder, which [Ledger.Follow] opens and keeps up to date.
func New(dir string, logger *slog.Logger) *Ledger {
	return &Ledger{dir: dir, logger: logger, hurry: make(chan struct{}, 1), damage: make(chan error, 1)}
}

// OfRequest returns a ledger in memory, which keeps one request's story of what it is given to [Ledger.Record].
func OfRequest(id events.RequestID) (*Ledger, error) {
	return inMemory(scope{only: &id, noUsage: true})
}

// OfUsage returns a ledger in memory, which keeps the usage in what it is given to [Ledger.Record].
func OfUsage() (*Ledger, error) { return inMemory(scope{only: new(events.RequestID)}) }

func inMemory(s scope) (l *Ledger, err error) {
	l = New("", slog.New(slog.DiscardHandler))
	options := kv.Options(name, l.logger)
	l.scope, options.FS, options.DisableWAL = s, vfs.NewMem(), true
	l.db, err = pebble.Open("", options)
	return l, err
}

// Close closes the store, once those who are reading it have done.
func (l *Ledger) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.db != nil {
		_ = l.db.Close() // what was not saved is read from the log again
	}
	l.db = nil
	l.reached.Store(0)
	l.opening.Store(events.Moment{})
	l.earliest.Store(events.Moment{})
}

// Opening returns the moment through which the ledger is trimmed, which is zero if it is whole.
func (l *Ledger) Opening() events.Moment { return l.opening.Load() }

// Record takes in the decisions that follow the last that it was given.
func (l *Ledger) Record(decisions []events.Decision) error { return l.record(decisions, "") }

// record writes all or nothing, and with it the chain value of the last decision.
func (l *Ledger) record(decisions []events.Decision, chain string) error {
	if len(decisions) == 0 {
		return nil
	}
	return l.write(func(w *writer) error {
		for _, d := range decisions {
			if err := w.add(d, l.scope); err != nil {
				return err
			}
		}
		w.putMeters()
		w.N, w.Chain = decisions[len(decisions)-1].N, chain
		if l.scope == (scope{}) { // the others are never trimmed
			w.put(wastes.key(w.N), w.waste)
		}
		return nil
	})
}

// write commits all of a change or nothing, with the cursor as the change leaves it.
func (l *Ledger) write(change func(*writer) error) error {
	return l.reading(func(before reader) error {
		w := writer{reader: before, batch: l.db.NewBatch(), summaries: map[events.RequestID]*summary{}, meters: map[Account]*meter{}}
		defer w.batch.Close()
		if err := change(&w); err != nil {
			return err
		}
		w.put(cursorKey, w.cursor)
		// The log has all that a crash could lose.
		if err := w.batch.Commit(pebble.NoSync); err != nil {
			return err
		}
		l.opening.Store(w.Opening)
		l.reached.Store(w.N)
		return nil
	})
}

// writer gathers a batch. It reads the store as it was before, and so keeps what it has changed in maps.
type writer struct {
	reader
	batch     *pebble.Batch
	summaries map[events.RequestID]*summary
	meters    map[Account]*meter
	waste     waste
}

func (w *writer) add(d events.Decision, s scope) error {
	names := topic.NamesOf(d.Fact)
	for _, id := range [...]events.RequestID{names.Request, names.For} {
		if s.tells(id) {
			if err := w.tell(id, d); err != nil {
				return err
			}
		}
	}
	if s.noUsage {
		return nil
	}
	return w.charge(d)
}

// errReplaced means that the store was closed between a wait and a read.
var errReplaced = errors.New("the store was replaced")

// read waits until the ledger has come to a moment, and then looks. A look
// that fails, but for a refusal, has the store made anew.
func (l *Ledger) read(ctx context.Context, at events.Moment, look func(reader) error) error {
	lookIfKept := func(r reader) error {
		if at.N < r.Opening.N || at.Time < r.Opening.Time {
			return r.notKept("the moment of input %d is no longer kept", at.Seq)
		}
		return look(r)
	}
	for n := at.N; ; {
		if l.reached.Load() < n {
			offer(l.hurry, struct{}{})
		}
		if reached, err := l.reached.Await(ctx, func(reached uint64) bool { return reached >= n }); err != nil {
			return unavailable("history and usage are being built, and have reached decision %d of %d", reached, n)
		}
		switch err := l.look(n, lookIfKept); {
		case err == nil || IsNotKept(err):
			return err
		case !errors.Is(err, errReplaced):
			return unavailable("history and usage are damaged, and will be built anew: %v", err)
		}
	}
}

func (l *Ledger) look(n uint64, look func(reader) error) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	switch {
	case n == 0: // there is nothing to see, and perhaps no store yet
		return nil
	case l.reached.Load() < n:
		return errReplaced
	}
	err := l.reading(look)
	if err != nil && !IsNotKept(err) {
		offer(l.damage, err)
	}
	return err
}

func unavailable(format string, args ...any) error {
	return &events.Error{Code: events.CodeUnavailable, Message: fmt.Sprintf(format, args...)}
}

// offer sends on a channel with room for one, unless it is full.
func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}
