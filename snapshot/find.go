package snapshot

import (
	"iter"
	"math"

	"github.com/cockroachdb/pebble/v2"

	"github.com/allot/allot/events"
)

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
