package server

import (
	"context"
	"fmt"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/allot/allot/internal/ctxutil"
	"github.com/allot/allot/projector/latest"
	"github.com/allot/allot/snapshot/kv"
)

const (
	// graceBytes of decisions are stored even below their line, so that a server
	// can start, and answer a few inputs, on a disk that something else has filled.
	graceBytes = 1 << 20
	// A batch of decisions is on the disk twice while it is stored. This is the largest.
	largestBatch = 5 << 20
	// highestCacheLine keeps history going on a large disk that is nearly full.
	highestCacheLine = 32 << 20
)

// room shares out the free part of the disk. Each kind of write stops at a line of free bytes, and the more
// the server needs it, the lower that is: checkpoints stop first, then inputs, decisions, and history. All of
// them leave room for the two checkpoints that a trim needs.
type room struct {
	disk *disk
	// holdsLogs is false with an outside broker.
	holdsLogs bool
	// shortfall is what deciding waits for, or 0.
	shortfall latest.Value[uint64]

	mu sync.Mutex
	// claimed is the size of the writes that are under way.
	claimed uint64
	// checkpointBytes is the size of a checkpoint when it was last measured, and grown that of the decisions since.
	checkpointBytes, grown uint64
	measured               bool
	graceUsed              uint64
}

// spare is what is free, less the writes under way and the room for a trim. The lock is held.
func (r *room) spare() int64 {
	free, err := r.disk.free()
	if err != nil { // a folder that is gone shows as a failed write
		return 1 << 60
	}
	spare := int64(free) - int64(r.claimed)
	if r.holdsLogs {
		spare -= int64(2 * r.checkpointBytes)
	}
	return spare
}

// missing returns how much has to be freed for a write to stay above a line.
func (r *room) missing(bytes, line uint64) uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return uint64(max(0, int64(bytes+line)-r.spare()))
}

// claim sets room aside for a write, if that leaves the line. Otherwise it says how much is missing.
func (r *room) claim(bytes uint64, line int64) (release func(), missing uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if over := int64(bytes) + line - r.spare(); over > 0 {
		return nil, uint64(over)
	}
	r.claimed += bytes
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.claimed -= bytes
	}, 0
}

// bottom is the line for a write that may use the room for a trim.
func (r *room) bottom() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return leastRoom/2 - int64(2*r.checkpointBytes)
}

// awaitForDecisions returns once decisions of some size can be stored, and the processor calls release when they are.
func (r *room) awaitForDecisions(ctx context.Context, bytes uint64) (release func(), err error) {
	if !r.holdsLogs {
		return func() {}, nil
	}
	for {
		release, missing := r.claimForDecisions(bytes + min(bytes, largestBatch))
		if missing != r.shortfall.Load() {
			r.shortfall.Store(missing)
		}
		if missing == 0 {
			return release, nil
		}
		if err := ctxutil.Sleep(ctx, guardPeriod); err != nil {
			r.shortfall.Store(0)
			return nil, err
		}
	}
}

// claimForDecisions alone uses graceUsed, on the processor's goroutine.
func (r *room) claimForDecisions(bytes uint64) (release func(), missing uint64) {
	if release, missing = r.claim(bytes, int64(r.disk.floor/2)); missing == 0 {
		r.graceUsed = 0
		return release, 0
	}
	if r.graceUsed+bytes <= graceBytes {
		if release, _ = r.claim(bytes, r.bottom()); release != nil {
			r.graceUsed += bytes
			return release, 0
		}
	}
	return nil, missing
}

func (r *room) holdsUpDeciding() bool { return r.shortfall.Load() > 0 }

// claimForCheckpoint is for one that can be done without, and so must not cost an input.
func (r *room) claimForCheckpoint(bytes uint64) (release func(), err error) {
	release, missing := r.claim(bytes, int64(r.disk.enough()))
	if missing > 0 {
		return nil, kv.ErrDiskFull
	}
	return release, nil
}

// claimForTrim is for a checkpoint that a trim needs. It may take the reserve too, since the trim frees more.
func (r *room) claimForTrim(bytes uint64) (release func(), err error) {
	r.disk.drawOnReserve(bytes + leastRoom)
	release, missing := r.claim(bytes, r.bottom())
	if missing > 0 {
		return nil, fmt.Errorf("%w: a trim first needs two checkpoints of %s each; free that much", kv.ErrDiskFull, humanize.IBytes(bytes))
	}
	return release, nil
}

// allowsCache reports whether a Pebble store may write so many bytes.
func (r *room) allowsCache(bytes int) bool {
	return r.missing(uint64(bytes), min(r.disk.floor/4, highestCacheLine)) == 0
}

// grow counts stored decisions, each of which may make the next checkpoint larger.
func (r *room) grow(bytes int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.grown += uint64(bytes)
}

// estimate returns a generous size for the next checkpoint, and whether the disk has so much room that no better is needed.
func (r *room) estimate() (bytes uint64, willDo bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	bytes = r.checkpointBytes + r.grown
	return bytes, r.measured && r.spare() > int64(r.disk.enough()+4*bytes)
}

// wantsMeasure reports whether the room that is kept for a trim may be out of date, and that matters.
func (r *room) wantsMeasure() bool {
	r.mu.Lock()
	stale := !r.measured || r.grown > r.disk.floor/16
	r.mu.Unlock()
	_, willDo := r.estimate()
	return stale && !willDo
}

// measure notes the size of a checkpoint, which size works out.
func (r *room) measure(size func() uint64) uint64 {
	r.mu.Lock()
	covered := r.grown
	r.mu.Unlock()
	bytes := size()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checkpointBytes, r.grown, r.measured = bytes, r.grown-min(covered, r.grown), true
	return bytes
}
