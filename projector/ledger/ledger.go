// Package ledger indexes the decision log in Pebble, to answer queries about history, usage, allocations and finished requests.
// All that it stores says from which decision on it is true, so it can be read as of any moment that it has reached and that is not trimmed.
//
// On a server, [Ledger.Follow] trails the projector on its own goroutine. It writes a batch every quarter of a second, or
// at once if a query is waiting. A query takes the projector's moment, waits for the ledger to reach it, and reads as of
// that moment. The store is only a cache: it is rebuilt in the background whenever it does not match the log. It follows
// a trim of the log within seconds. For a log file, the same code fills a store in memory with only what one query needs.
//
// A request's story costs a few seeks, plus its own decisions. Usage over a period is the difference of two running totals, so
// it costs three seeks for each queue and user that has ever run under the queue asked for. By a label, each of
// its values adds as many for each queue and user that has run with it. Allocations and finished requests are lists
// with an index for each filter, so a page costs about the same wherever it is. The keys are described in keys.go.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/latest"
	"github.com/allot/allot/projector/topic"
	"github.com/allot/allot/snapshot/kv"
)

// storeName is what log messages call the store.
const storeName = "history"

// Ledger is safe for concurrent use, with one writer.
type Ledger struct {
	dir    string
	logger *slog.Logger
	scope  scope

	// mu is write-locked only to replace db, which is nil while the store is closed.
	mu sync.RWMutex
	db *pebble.DB
	// reached is the last decision that db has.
	reached latest.Value[uint64]
	// opening is the moment through which db is trimmed. earliest is the same for the log, when it was last checked.
	opening, earliest latest.Value[events.Moment]
	// hurry tells the writer that a reader is waiting. damage tells it that the store must be rebuilt.
	hurry  chan struct{}
	damage chan error

	censuses censuses
}

// scope says what is recorded.
type scope struct {
	// allStories overrides stories.
	allStories                   bool
	stories                      []events.RequestID
	usage, allocations, finished bool
	// partitions adds the use of each partition to usage.
	partitions bool
}

func (s scope) keepsStoryOf(id events.RequestID) bool {
	return id != "" && (s.allStories || slices.Contains(s.stories, id))
}

// needsRequests reports whether the writer needs a record of each live request.
func (s scope) needsRequests() bool { return s.usage || s.finished }

// New returns the ledger in a folder, which [Ledger.Follow] opens and keeps up to date.
func New(dir string, logger *slog.Logger) *Ledger {
	everything := scope{allStories: true, usage: true, partitions: true, allocations: true, finished: true}
	return &Ledger{dir: dir, logger: logger, scope: everything, hurry: make(chan struct{}, 1), damage: make(chan error, 1)}
}

// OfRequest returns an in-memory ledger that records only the stories of some requests. Fill it with [Ledger.Record].
func OfRequest(id events.RequestID, others ...events.RequestID) (*Ledger, error) {
	return inMemory(scope{stories: append(slices.Clone(others), id)})
}

// OfFinished returns an in-memory ledger that records only the list of finished requests. Fill it with [Ledger.Record].
func OfFinished() (*Ledger, error) { return inMemory(scope{finished: true}) }

// OfAllocations returns an in-memory ledger that records only the list of allocations. Fill it with [Ledger.Record].
func OfAllocations() (*Ledger, error) { return inMemory(scope{allocations: true}) }

// OfUsage returns an in-memory ledger that records only usage. Fill it with [Ledger.Record].
func OfUsage() (*Ledger, error) { return inMemory(scope{usage: true}) }

func inMemory(s scope) (l *Ledger, err error) {
	l = New("", slog.New(slog.DiscardHandler))
	options := kv.Options(storeName, l.logger)
	l.scope, options.FS, options.DisableWAL = s, vfs.NewMem(), true
	l.db, err = pebble.Open("", options)
	return l, err
}

// Close waits for readers, and closes the store.
func (l *Ledger) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.db != nil {
		_ = l.db.Close() // what was not saved is read from the log again
	}
	l.db = nil
	l.censuses.forget()
	l.reached.Store(0)
	l.opening.Store(events.Moment{})
	l.earliest.Store(events.Moment{})
}

// Opening returns the moment through which the ledger is trimmed, which is zero if it is whole.
func (l *Ledger) Opening() events.Moment { return l.opening.Load() }

// Beginning is the time of a log's first decision or, if it is Trimmed, the time through which it is. It is zero for an empty log.
type Beginning struct {
	Time    events.Time `json:"time"`
	Trimmed bool        `json:"trimmed"`
}

// Beginning waits until the ledger has reached a moment, and says when its records begin.
func (l *Ledger) Beginning(ctx context.Context, at events.Moment) (beginning Beginning, err error) {
	err = l.read(ctx, at, func(r reader) error {
		beginning = r.beginning()
		return nil
	})
	return beginning, err
}

func (c cursor) beginning() Beginning {
	return Beginning{max(c.Began, c.Opening.Time), c.Opening.N > 0}
}

// Record adds the next decisions of the log.
func (l *Ledger) Record(decisions []events.Decision) error { return l.record(decisions, "") }

// record atomically writes the decisions, and the chain value of the last one.
func (l *Ledger) record(decisions []events.Decision, chain string) error {
	if len(decisions) == 0 {
		return nil
	}
	return l.write(func(w *writer) error {
		for _, d := range decisions {
			if err := w.add(d); err != nil {
				return err
			}
		}
		w.putChanges()
		if w.N == 0 {
			w.Began = decisions[0].Time
		}
		w.N, w.Chain = decisions[len(decisions)-1].N, chain
		if l.dir != "" { // in-memory ledgers are never trimmed
			w.put(garbageLists.key(w.N), w.garbage)
		}
		return nil
	})
}

// write commits a change atomically, together with the cursor as the change leaves it.
func (l *Ledger) write(change func(*writer) error) error {
	return l.withReader(func(before reader) error {
		w := writer{
			reader: before, scope: l.scope, db: l.db, batch: l.db.NewBatch(),
			summaries: map[events.RequestID]*summary{}, meters: map[Account]*meter{}, loads: map[string]*nodeLoad{},
			requests: newScratch[liveRequest](liveTable), running: newScratch[running](runningTable),
		}
		defer w.batch.Close()
		if err := change(&w); err != nil {
			return err
		}
		w.put(cursorKey, w.cursor)
		// There is no need to sync: whatever a crash loses is read from the log again.
		if err := w.batch.Commit(pebble.NoSync); err != nil {
			return err
		}
		l.opening.Store(w.Opening)
		l.reached.Store(w.N)
		return nil
	})
}

// writer builds one batch. Its reader does not see the batch, so what it changes is also kept in maps.
type writer struct {
	reader
	scope     scope
	db        *pebble.DB
	batch     *pebble.Batch
	summaries map[events.RequestID]*summary
	meters    map[Account]*meter
	loads     map[string]*nodeLoad
	requests  scratch[liveRequest]
	running   scratch[running]
	garbage   garbage
}

func (w *writer) add(d events.Decision) error {
	names := topic.NamesOf(d.Fact)
	for _, id := range [...]events.RequestID{names.Request, names.For} {
		if w.scope.keepsStoryOf(id) {
			if err := w.addToStory(id, d); err != nil {
				return err
			}
		}
	}
	if w.scope.allocations {
		if err := w.listAllocation(d); err != nil {
			return err
		}
	}
	if !w.scope.needsRequests() {
		return nil
	}
	request, err := w.track(names.Request, d)
	if err != nil {
		return err
	}
	if fact, ok := d.Fact.(*events.Finished); ok && w.scope.finished {
		w.listFinished(placeOf(d), fact, request)
	}
	return w.charge(d, request)
}

// putChanges stores the records that are written once for each batch.
func (w *writer) putChanges() {
	w.putMeters()
	w.putLoads()
	w.putRunning()
	w.requests.store(w)
}

// errReplaced means that the store was closed between a wait and a read.
var errReplaced = errors.New("the store was replaced")

// read waits until the ledger has reached a moment, and then calls use. Any error other than [NotKept] causes the store to be rebuilt.
func (l *Ledger) read(ctx context.Context, at events.Moment, use func(reader) error) error {
	useIfKept := func(r reader) error {
		if at.N < r.Opening.N || at.Time < r.Opening.Time {
			return NotKept(r.Opening, "the moment of input %d is no longer kept", at.Seq)
		}
		return use(r)
	}
	for n := at.N; ; {
		if l.reached.Load() < n {
			trySend(l.hurry, struct{}{})
		}
		if reached, err := l.reached.Await(ctx, func(reached uint64) bool { return reached >= n }); err != nil {
			return unavailable("history and usage are being built, and have reached decision %d of %d", reached, n)
		}
		switch err := l.readReached(n, useIfKept); {
		case err == nil || IsNotKept(err):
			return err
		case !errors.Is(err, errReplaced):
			return unavailable("history and usage are damaged, and will be built anew: %v", err)
		}
	}
}

func (l *Ledger) readReached(n uint64, use func(reader) error) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	switch {
	case n == 0: // there is nothing to read, and perhaps no store yet
		return nil
	case l.reached.Load() < n:
		return errReplaced
	}
	err := l.withReader(use)
	if err != nil && !IsNotKept(err) {
		trySend(l.damage, err)
	}
	return err
}

func unavailable(format string, args ...any) error {
	return &events.Error{Code: events.CodeUnavailable, Message: fmt.Sprintf(format, args...)}
}

// trySend sends on a buffered channel, unless it is full.
func trySend[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}
