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
	// graceBytes of decisions are stored even below their line, so that a server
	// can start, and answer a few inputs, on a disk that something else has filled.
	graceBytes = 1 << 20
	// A batch of decisions is on the disk twice while it is stored. This is the largest.
	largestBatch = 5 << 20
	// maxCacheThreshold keeps history going on a large disk that is nearly full.
	maxCacheThreshold = 32 << 20
)

// diskSpace shares out the free part of the disk. Each kind of write stops at a line of free bytes, and the more
// the server needs it, the lower that is: checkpoints stop first, then inputs, decisions, and history. All of
// them leave room for the two checkpoints that a trim needs.
type diskSpace struct {
	disk *disk
	// hasLogs is false with an outside broker.
	hasLogs bool
	// shortfall is what deciding waits for, or 0.
	shortfall latest.Value[uint64]

	mu sync.Mutex
	// acquired is the size of the writes that are under way.
	acquired uint64
	// checkpointBytes is the size of a checkpoint when it was last measured, and grown that of the decisions since.
	checkpointBytes, grown uint64
	measured               bool
	graceUsed              uint64
}

// available is what is free, less the writes under way and the room for a trim. The lock is held.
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

// missing returns how much has to be freed for a write to stay above a line.
func (s *diskSpace) missing(bytes, threshold uint64) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return uint64(max(0, int64(bytes+threshold)-s.available()))
}

// acquire sets room aside for a write, if that leaves the line. Otherwise it says how much is missing.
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

// lowestThreshold is the line for a write that may use the room for a trim.
func (s *diskSpace) lowestThreshold() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return minSpace/2 - int64(2*s.checkpointBytes)
}

// awaitForDecisions returns once decisions of some size can be stored, and the processor calls release when they are.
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

// acquireForDecisions alone uses graceUsed, on the processor's goroutine.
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

// acquireForCheckpoint is for one that can be done without, and so must not cost an input.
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

// allowsCache reports whether a Pebble store may write so many bytes.
func (s *diskSpace) allowsCache(bytes int) bool {
	return s.missing(uint64(bytes), min(s.disk.floor/4, maxCacheThreshold)) == 0
}

// grow counts stored decisions, each of which may make the next checkpoint larger.
func (s *diskSpace) grow(bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.grown += uint64(bytes)
}

// estimate returns a generous size for the next checkpoint, and whether the disk has so much room that no better is needed.
func (s *diskSpace) estimate() (bytes uint64, goodEnough bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	bytes = s.checkpointBytes + s.grown
	return bytes, s.measured && s.available() > int64(s.disk.resumeLevel()+4*bytes)
}

// wantsMeasure reports whether the room that is kept for a trim may be out of date, and that matters.
func (s *diskSpace) wantsMeasure() bool {
	s.mu.Lock()
	stale := !s.measured || s.grown > s.disk.floor/16
	s.mu.Unlock()
	_, goodEnough := s.estimate()
	return stale && !goodEnough
}

// measure notes the size of a checkpoint, which size works out.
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

// measurePeriod is the least time between two measurings of the state.
const measurePeriod = 250 * time.Millisecond

// sizeOf returns no less than the size of a checkpoint. It encodes it only when room is short.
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

// trackCheckpointSize measures the state as it grows, until the context is done. It takes a fifth of a core at most.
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
