package snapshot

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
	"github.com/allot/allot/snapshot/kv"
)

// Store keeps checkpoints along a log, by their last input. It is safe for concurrent use.
type Store struct {
	db     atomic.Pointer[pebble.DB]
	dir    string
	logger *slog.Logger
	// fallback is an empty store in memory. It is used while the disk has no space to open the real one.
	fallback *pebble.DB
	opening  sync.Mutex
}

// Open opens the store in dir. If the store cannot be opened, Open deletes dir, so dir must hold
// nothing else. On a full disk the store appears empty, until a Save finds space to open it.
func Open(dir string, logger *slog.Logger) (*Store, error) {
	s := &Store{dir: dir, logger: logger}
	err := s.openOnDisk()
	if errors.Is(err, kv.ErrDiskFull) {
		options := kv.Options(storeName, logger)
		options.FS = vfs.NewMem()
		s.fallback, err = pebble.Open("", options)
		s.db.Store(s.fallback)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

const storeName = "checkpoints"

func (s *Store) openOnDisk() error {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.db.Load() != s.fallback {
		return nil
	}
	db, err := kv.Open(s.dir, kv.Options(storeName, s.logger), s.logger)
	if err != nil {
		return fmt.Errorf("cannot keep checkpoints in %s: %w", s.dir, err)
	}
	s.db.Store(db)
	return nil
}

// Close closes the store.
func (s *Store) Close() error {
	db := s.db.Load()
	if s.fallback != nil && s.fallback != db {
		_ = s.fallback.Close() // it holds nothing
	}
	return db.Close()
}

// Save stores a checkpoint, replacing any other at the same input.
func (s *Store) Save(header Header, image *state.Image) error {
	if err := s.openOnDisk(); err != nil {
		return err
	}
	input := header.Position.Input
	if err := s.db.Load().DeleteRange(chunkKey(input, 0), chunkKey(input, chunkLimit), pebble.NoSync); err != nil {
		return err
	}
	chunks := bufio.NewWriterSize(&chunkWriter{db: s.db.Load(), input: input}, chunkBytes)
	if err := Write(chunks, header, image); err != nil {
		return err
	}
	if err := chunks.Flush(); err != nil {
		return err
	}
	// An empty synced write syncs all those before it.
	return s.db.Load().LogData(nil, pebble.Sync)
}

// Drop deletes the checkpoints before an input.
func (s *Store) Drop(input uint64) error {
	if _, found := s.lastBefore(chunkKey(input, 0)); !found {
		return nil
	}
	if err := s.db.Load().DeleteRange(chunkKey(0, 0), chunkKey(input, 0), pebble.NoSync); err != nil {
		return err
	}
	// A deletion frees no disk space until it is flushed.
	return s.db.Load().Flush()
}

// Restore returns the allocator and position of the newest checkpoint at or before an input. It skips damaged checkpoints,
// and those for which belongs returns false. If none is left, it returns a new allocator and the start of the logs.
func (s *Store) Restore(input uint64, belongs func(Header) (bool, error)) (*allocator.Allocator, Position, error) {
	for bound := chunkKey(input, chunkLimit); ; {
		found, ok := s.lastBefore(bound)
		if !ok {
			return allocator.New(), Position{}, nil
		}
		var belongsErr error
		a, at, err := s.load(found, func(h Header) (ours bool) {
			ours, belongsErr = belongs(h)
			return ours
		})
		if err == nil || belongsErr != nil {
			return a, at, belongsErr
		}
		s.logger.Warn("passing over a checkpoint", "input", found, "cause", err)
		bound = chunkKey(found, 0)
	}
}

// lastBefore returns the input of the checkpoint that holds the last key below bound.
func (s *Store) lastBefore(bound []byte) (uint64, bool) {
	keys, err := s.db.Load().NewIter(&pebble.IterOptions{UpperBound: bound})
	if err != nil {
		return 0, false
	}
	defer keys.Close()
	if !keys.Last() {
		return 0, false
	}
	return inputOf(keys.Key())
}

func (s *Store) load(input uint64, belongs func(Header) bool) (*allocator.Allocator, Position, error) {
	chunks, err := s.chunksOf(input)
	if err != nil {
		return nil, Position{}, err
	}
	defer chunks.Close()
	reader, err := newReader(&chunkReader{chunks: chunks, advance: chunks.First})
	if err != nil {
		return nil, Position{}, cmp.Or(chunks.Error(), err)
	}
	if !belongs(reader.Header) {
		return nil, Position{}, errors.New("it was taken from other logs")
	}
	image, err := reader.image()
	if err != nil {
		return nil, Position{}, cmp.Or(chunks.Error(), err)
	}
	a, err := allocator.Restore(image)
	return a, reader.Header.Position, err
}

// Summary is what the start of a checkpoint says, which is cheap to read.
type Summary struct {
	Header
	// Time is the log's clock, which never goes back from one checkpoint to the next.
	Time events.Time
}

// Nearest returns the input of the last checkpoint that is at or before input and satisfies reached, or 0 if there is
// none. It is a binary search, so reached must be true of all checkpoints up to some point, and false of all later ones.
func (s *Store) Nearest(input uint64, reached func(Summary) bool) uint64 {
	var nearest uint64
	input = min(input, math.MaxUint64-1) // so that middle+1 cannot overflow
	for low, middle, high := uint64(1), input, input; low <= high; middle = low + (high-low)/2 {
		switch found, ok := s.lastWithin(low, middle); {
		case !ok:
			low = middle + 1
		case reached(found):
			nearest, low = found.Position.Input, middle+1
		default:
			high = found.Position.Input - 1
		}
	}
	return nearest
}

// Newest returns the input of the last checkpoint that can be read, or 0 if there is none.
func (s *Store) Newest() uint64 {
	found, _ := s.lastWithin(1, math.MaxUint64)
	return found.Position.Input
}

// lastWithin returns the last readable checkpoint whose input is from low through high.
func (s *Store) lastWithin(low, high uint64) (Summary, bool) {
	for bound := chunkKey(high, chunkLimit); ; {
		input, ok := s.lastBefore(bound)
		if !ok || input < low {
			return Summary{}, false
		}
		if found, ok := s.summary(input); ok {
			return found, true
		}
		bound = chunkKey(input, 0)
	}
}

// From yields the readable checkpoints at or after an input, oldest first.
func (s *Store) From(input uint64) iter.Seq[Summary] {
	return func(yield func(Summary) bool) {
		keys, err := s.db.Load().NewIter(nil)
		if err != nil {
			return
		}
		defer keys.Close()
		for bound := chunkKey(input, 0); keys.SeekGE(bound); {
			input, ok := inputOf(keys.Key())
			if !ok {
				return
			}
			if found, ok := s.summary(input); ok && !yield(found) {
				return
			}
			bound = chunkKey(input, chunkLimit)
		}
	}
}

func (s *Store) summary(input uint64) (Summary, bool) {
	chunks, err := s.chunksOf(input)
	if err != nil {
		return Summary{}, false
	}
	defer chunks.Close()
	reader, err := newReader(&chunkReader{chunks: chunks, advance: chunks.First})
	var image struct {
		Now events.Time `json:"now"` // every version has this key
	}
	if err != nil || reader.dec.Decode(&image) != nil {
		return Summary{}, false
	}
	return Summary{reader.Header, image.Now}, true
}

func (s *Store) chunksOf(input uint64) (*pebble.Iterator, error) {
	return s.db.Load().NewIter(&pebble.IterOptions{LowerBound: chunkKey(input, 0), UpperBound: chunkKey(input, chunkLimit)})
}
