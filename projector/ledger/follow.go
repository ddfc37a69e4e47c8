package ledger

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/ctxutil"
	"github.com/allot/allot/snapshot/kv"
)

const (
	// batchInterval is how long decisions accumulate into one batch, unless a reader is waiting.
	batchInterval = 250 * time.Millisecond
	// trimCheckEvery is how often the log is asked whether it has been trimmed.
	trimCheckEvery = 2 * time.Second
	// After a failure the pause doubles, so that a full disk does not cost a core.
	firstPause, longestPause = 100 * time.Millisecond, time.Minute
	// Pebble charges its memtables to its cache, so the default cache would have no space left for blocks.
	memTableBytes, cacheBytes = 16 << 20, 64 << 20
)

// errUnusable marks a failure of the store rather than of the log. The store is then discarded.
var errUnusable = errors.New("the store is of no use")

// Log is the decision log.
type Log interface {
	// After returns the next few decisions after n, or none if there are none
	// yet, and the chain value of the last. If more is true, others follow.
	After(ctx context.Context, n uint64) (decisions []events.Decision, chain string, more bool, err error)
	// Chain returns the chain value of decision n, or "" if the log ends before it.
	Chain(ctx context.Context, n uint64) (string, error)
	// Earliest returns the moment through which the log is trimmed, which is zero if it is whole.
	Earliest(ctx context.Context) (events.Moment, error)
	// Opening returns the state at that moment and the chain value of its last decision, or nil if the log is whole.
	Opening(ctx context.Context) (image *state.Image, chain string, err error)
}

// Follow keeps the ledger up to date with a log until the context is done, and then closes it. It resumes from the store's last decision
// if the log has the same chain value there. It rebuilds a store that is missing, damaged, behind a trim, or from another log or
// version, starting at the opening checkpoint if the log is trimmed. It retries after any other failure, and deletes what the log trims.
func (l *Ledger) Follow(ctx context.Context, log Log) error {
	defer l.Close()
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { l.watchTrims(ctx, log) })
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := l.follow(ctx, log)
		if ctx.Err() != nil {
			break
		}
		if errors.Is(err, errOtherVersion) {
			l.logger.Info("history and usage are built anew, for this release")
		} else {
			l.logger.Warn("history and usage have stopped, and will start again", "cause", err)
		}
		if errors.Is(err, errUnusable) {
			l.discard()
		}
		if time.Since(began) > longestPause {
			pause = firstPause
		}
		_ = ctxutil.Sleep(ctx, pause)
	}
	return ctx.Err()
}

// watchTrims polls the log for trims on its own goroutine, so that a slow log does not delay the writer.
func (l *Ledger) watchTrims(ctx context.Context, log Log) {
	for ctxutil.Sleep(ctx, trimCheckEvery) == nil {
		// A failure only delays the trim. Other readers of the log report it.
		if earliest, err := log.Earliest(ctx); err == nil {
			l.earliest.Store(earliest)
		}
	}
}

func (l *Ledger) follow(ctx context.Context, log Log) error {
	if err := l.open(); err != nil {
		return err
	}
	if err := l.resume(ctx, log); err != nil {
		return err
	}
	// A restart may have interrupted the deletions of a trim.
	for sweeping := l.Opening().N > 0; ; {
		decisions, chain, more, err := log.After(ctx, l.reached.Load())
		if err != nil {
			return err
		}
		if err := l.check(); err != nil {
			return unusable(err)
		}
		if err := l.record(decisions, chain); err != nil {
			return unusable(err)
		}
		sweeping, err = l.keepTrimmed(sweeping)
		if err != nil {
			return unusable(err)
		}
		if !more && !sweeping {
			pause := batchInterval
			if len(decisions) == 0 {
				pause = trimCheckEvery
			}
			select {
			case <-l.hurry:
			case <-time.After(pause):
			case <-ctx.Done():
			}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

// keepTrimmed starts or continues a trim, and reports whether there is more to delete.
func (l *Ledger) keepTrimmed(sweeping bool) (bool, error) {
	switch earliest := l.earliest.Load(); {
	case earliest.Seq > l.Opening().Seq && earliest.N <= l.reached.Load():
		return l.trim(earliest)
	case sweeping:
		return l.trim(l.Opening())
	}
	return false, nil
}

func unusable(cause error) error { return fmt.Errorf("%w: %w", errUnusable, cause) }

func (l *Ledger) open() error {
	if l.db != nil {
		return nil
	}
	options := kv.Options(storeName, l.logger)
	options.MemTableSize, options.CacheSize = memTableBytes, cacheBytes
	options.EventListener.DataCorruption = func(found pebble.DataCorruptionInfo) { trySend(l.damage, found.Details) }
	db, err := kv.Open(l.dir, options, l.logger)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.db = db
	return nil
}

// resume checks that the store matches the log, and then opens it to readers.
func (l *Ledger) resume(ctx context.Context, log Log) error {
	var at cursor
	if err := l.withReader(func(r reader) error { at = r.cursor; return nil }); err != nil {
		return unusable(err)
	}
	if at.N == 0 {
		return l.beginAtOpening(ctx, log)
	}
	earliest, err := log.Earliest(ctx)
	switch {
	case err != nil:
		return err
	case at.N < earliest.N:
		return unusable(fmt.Errorf("it ends at decision %d, and the log is trimmed through %d", at.N, earliest.N))
	case at.Opening.N > 0 && earliest.N == 0:
		return unusable(errors.New("it is trimmed, and the log is whole"))
	}
	chain, err := log.Chain(ctx, at.N)
	if err != nil {
		return err
	}
	if chain != at.Chain {
		return unusable(fmt.Errorf("its decision %d is not in this log", at.N))
	}
	if earliest.N == 0 {
		l.reached.Store(at.N)
	} else if _, err := l.trim(earliest); err != nil {
		return unusable(err)
	}
	return nil
}

func (l *Ledger) beginAtOpening(ctx context.Context, log Log) error {
	image, chain, err := log.Opening(ctx)
	if err != nil || image == nil {
		return err
	}
	if err := l.begin(image, chain); err != nil {
		return unusable(err)
	}
	return nil
}

// check returns an error if damage has been reported, or if the folder has been deleted, which Pebble cannot survive.
func (l *Ledger) check() error {
	select {
	case err := <-l.damage:
		return err
	default:
		_, err := os.Stat(l.dir)
		return err
	}
}

func (l *Ledger) discard() {
	l.Close()
	select {
	case <-l.damage: // the report was about the discarded store
	default:
	}
	if err := os.RemoveAll(l.dir); err != nil {
		l.logger.Warn("cannot discard history and usage", "cause", err)
	}
}
