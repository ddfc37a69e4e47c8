package server

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/allot/allot/internal/ctxutil"
	"github.com/allot/allot/projector/latest"
	"github.com/allot/allot/snapshot"
	"github.com/allot/allot/snapshot/kv"
)

const (
	// This many bytes of decisions are stored even below their threshold, so that a server can start and
	// answer a few inputs on a disk that something else has filled.
	graceBytes = 1 << 20
	// A batch is on the disk twice while it is being stored. No batch is larger than this.
	largestBatch = 5 << 20
	// maxCacheThreshold keeps history going on a large disk that is nearly full.
	maxCacheThreshold = 32 << 20
)

// diskSpace rations the disk's free space. Each kind of write stops at its own threshold of free bytes: checkpoints first,
// then inputs, then decisions, and history last. All of them leave space for the two checkpoints that a trim needs.
type diskSpace struct {
	disk *disk
	// hasLogs is false with an outside broker.
	hasLogs bool
	// shortfall is how many more bytes the processor is waiting for, or 0.
	shortfall latest.Value[uint64]

	mu sync.Mutex
	// acquired is the size of the writes that are under way.
	acquired uint64
	// checkpointBytes is a checkpoint's size when last measured, and grown is the size of the decisions since then.
	checkpointBytes, grown uint64
	measured               bool
	graceUsed              uint64
}

// available is the free space, less the writes under way and the space kept for a trim. The caller holds mu.
func (s *diskSpace) available() int64 {
	free, err := s.disk.free()
	if err != nil { // a folder that is gone shows as a failed write
		return 1 << 60
	}
	spare := int64(free) - int64(s.acquired)
	if s.hasLogs {
		spare -= int64(2 * s.checkpointBytes)
	}
	return spare
}

// missing returns how many bytes must be freed for a write to leave the threshold free.
func (s *diskSpace) missing(bytes, threshold uint64) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return uint64(max(0, int64(bytes+threshold)-s.available()))
}

// acquire sets space aside for a write, if that leaves the threshold free. Otherwise it returns how many bytes are missing.
func (s *diskSpace) acquire(bytes uint64, threshold int64) (release func(), missing uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if over := int64(bytes) + threshold - s.available(); over > 0 {
		return nil, uint64(over)
	}
	s.acquired += bytes
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.acquired -= bytes
	}, 0
}

// lowestThreshold is the threshold for a write that may use the space kept for a trim.
func (s *diskSpace) lowestThreshold() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return minSpace/2 - int64(2*s.checkpointBytes)
}

// awaitForDecisions waits for space to store decisions. The processor calls release once they are stored.
func (s *diskSpace) awaitForDecisions(ctx context.Context, bytes uint64) (release func(), err error) {
	if !s.hasLogs {
		return func() {}, nil
	}
	for {
		release, missing := s.acquireForDecisions(bytes + min(bytes, largestBatch))
		if missing != s.shortfall.Load() {
			s.shortfall.Store(missing)
		}
		if missing == 0 {
			return release, nil
		}
		if err := ctxutil.Sleep(ctx, guardPeriod); err != nil {
			s.shortfall.Store(0)
			return nil, err
		}
	}
}

// acquireForDecisions uses graceUsed without the lock, since only the processor's goroutine calls it.
func (s *diskSpace) acquireForDecisions(bytes uint64) (release func(), missing uint64) {
	release, missing = s.acquire(bytes, int64(s.disk.floor/2))
	if missing == 0 {
		s.graceUsed = 0
		return release, 0
	}
	if s.graceUsed+bytes <= graceBytes {
		release, _ = s.acquire(bytes, s.lowestThreshold())
		if release != nil {
			s.graceUsed += bytes
			return release, 0
		}
	}
	return nil, missing
}

func (s *diskSpace) blocksDeciding() bool { return s.shortfall.Load() > 0 }

// acquireForCheckpoint is for an optional checkpoint, which must never cause inputs to be refused.
func (s *diskSpace) acquireForCheckpoint(bytes uint64) (release func(), err error) {
	release, missing := s.acquire(bytes, int64(s.disk.resumeLevel()))
	if missing > 0 {
		return nil, kv.ErrDiskFull
	}
	return release, nil
}

// acquireForTrim is for a checkpoint that a trim needs. It may take the reserve too, since the trim frees more.
func (s *diskSpace) acquireForTrim(bytes uint64) (release func(), err error) {
	s.disk.drawOnReserve(bytes + minSpace)
	release, missing := s.acquire(bytes, s.lowestThreshold())
	if missing > 0 {
		return nil, fmt.Errorf("%w: a trim first needs two checkpoints of %s each; free that much", kv.ErrDiskFull, humanize.IBytes(bytes))
	}
	return release, nil
}

// allowsCache reports whether a Pebble store may write the given number of bytes.
func (s *diskSpace) allowsCache(bytes int) bool {
	return s.missing(uint64(bytes), min(s.disk.floor/4, maxCacheThreshold)) == 0
}

// grow counts stored decisions, each of which may make the next checkpoint larger.
func (s *diskSpace) grow(bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.grown += uint64(bytes)
}

// estimate returns an upper estimate of the next checkpoint's size. goodEnough means that space is too ample to need an exact one.
func (s *diskSpace) estimate() (bytes uint64, goodEnough bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	bytes = s.checkpointBytes + s.grown
	return bytes, s.measured && s.available() > int64(s.disk.resumeLevel()+4*bytes)
}

// wantsMeasure reports whether the checkpoint size is out of date while space is short.
func (s *diskSpace) wantsMeasure() bool {
	s.mu.Lock()
	stale := !s.measured || s.grown > s.disk.floor/16
	s.mu.Unlock()
	_, goodEnough := s.estimate()
	return stale && !goodEnough
}

// measure records the checkpoint size that size returns. It calls size without the lock.
func (s *diskSpace) measure(size func() uint64) uint64 {
	s.mu.Lock()
	covered := s.grown
	s.mu.Unlock()
	bytes := size()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.checkpointBytes, s.grown, s.measured = bytes, s.grown-min(covered, s.grown), true
	return bytes
}

// measurePeriod is the least time between two measurements of the state.
const measurePeriod = 250 * time.Millisecond

// sizeOf returns an upper bound on a checkpoint's size. It encodes the checkpoint only when space is short.
func (s *diskSpace) sizeOf(c *snapshot.Checkpoint) uint64 {
	if bytes, goodEnough := s.estimate(); goodEnough {
		return bytes
	}
	return s.measure(func() uint64 { return encodedSize(c) })
}

func encodedSize(c *snapshot.Checkpoint) uint64 {
	var size byteCounter
	_ = snapshot.Write(&size, c.Header, c.Image) // counting cannot fail
	return uint64(size)
}

type byteCounter uint64

func (c *byteCounter) Write(data []byte) (int, error) {
	*c += byteCounter(len(data))
	return len(data), nil
}

// trackCheckpointSize measures the state as it grows, so that enough space is kept for a trim. It uses at most a fifth of a core.
func (s *Server) trackCheckpointSize(ctx context.Context) error {
	for {
		began := time.Now()
		if s.space.hasLogs && s.space.wantsMeasure() {
			s.space.measure(func() uint64 { return encodedSize(&snapshot.Checkpoint{Image: stateOf(s.view).state.Image()}) })
		}
		if err := ctxutil.Sleep(ctx, max(measurePeriod, 4*time.Since(began))); err != nil {
			return err
		}
	}
}
