package snapshot

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"log/slog"

	"github.com/cockroachdb/pebble/v2"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/snapshot/kv"
)

// Store keeps checkpoints along a log, by their last input. It is safe for concurrent use.
type Store struct {
	db     *pebble.DB
	logger *slog.Logger
}

// Open opens the store in a folder that the caller has to itself, since one that cannot be opened is emptied.
func Open(dir string, logger *slog.Logger) (*Store, error) {
	db, err := kv.Open(dir, kv.Options("checkpoints", logger), logger)
	if err != nil {
		return nil, fmt.Errorf("cannot keep checkpoints in %s: %w", dir, err)
	}
	return &Store{db: db, logger: logger}, nil
}

// Close closes the store.
func (s *Store) Close() error { return s.db.Close() }

// Save keeps a checkpoint, in place of any other at the same input.
func (s *Store) Save(header Header, image *state.Image) error {
	input := header.Position.Input
	if err := s.db.DeleteRange(chunkKey(input, 0), chunkKey(input, chunkLimit), pebble.NoSync); err != nil {
		return err
	}
	chunks := bufio.NewWriterSize(&chunkWriter{db: s.db, input: input}, chunkBytes)
	if err := Write(chunks, header, image); err != nil {
		return err
	}
	if err := chunks.Flush(); err != nil {
		return err
	}
	// An empty synced write syncs all those before it.
	return s.db.LogData(nil, pebble.Sync)
}

// Drop deletes the checkpoints before an input.
func (s *Store) Drop(input uint64) error {
	if _, found := s.lastBefore(chunkKey(input, 0)); !found {
		return nil
	}
	if err := s.db.DeleteRange(chunkKey(0, 0), chunkKey(input, 0), pebble.NoSync); err != nil {
		return err
	}
	// A deletion frees no room until it has left memory.
	return s.db.Flush()
}

// Restore returns the allocator and position of the newest checkpoint at or
// before an input. It passes over those that are damaged, and those that belongs
// says are of other logs. With none left, it returns the start of the logs.
func (s *Store) Restore(input uint64, belongs func(Header) (bool, error)) (*allocator.Allocator, Position, error) {
	for bound := chunkKey(input, chunkLimit); ; {
		found, ok := s.lastBefore(bound)
		if !ok {
			return allocator.New(), Position{}, nil
		}
		var asking error
		a, at, err := s.load(found, func(h Header) (ours bool) {
			ours, asking = belongs(h)
			return ours
		})
		if err == nil || asking != nil {
			return a, at, asking
		}
		s.logger.Warn("passing over a checkpoint", "input", found, "cause", err)
		bound = chunkKey(found, 0)
	}
}

// lastBefore returns the input of the checkpoint that holds the last key below bound.
func (s *Store) lastBefore(bound []byte) (uint64, bool) {
	keys, err := s.db.NewIter(&pebble.IterOptions{UpperBound: bound})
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
