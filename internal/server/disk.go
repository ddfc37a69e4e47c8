package server

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/dustin/go-humanize"

	"github.com/allot/allot/snapshot/kv"
)

const (
	// The floor is an eighth of the disk, within these bounds.
	minFloor, maxFloor = 2 << 20, 1 << 30
	// minSpace is the free space that the broker needs to open its streams.
	minSpace = 512 << 10

	// The reserve is a few files that are deleted in an emergency. They go one at a time, since whatever
	// filled the disk may take the freed space too.
	reserveParts = 4
	largestPart  = 4 << 20
)

// disk is the file system of the data folder.
type disk struct {
	dir string
	// floor is the free space below which inputs are refused. It is kept for the decisions of inputs already stored.
	floor uint64

	reserving sync.Mutex
	// parts counts the reserve's files that were allocated since one was last deleted.
	parts int
}

func openDisk(dir string) (*disk, error) {
	usage, err := vfs.Default.GetDiskUsage(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot measure the disk of %s: %w", dir, err)
	}
	return &disk{dir: dir, floor: min(max(usage.TotalBytes/8, minFloor), maxFloor)}, nil
}

func (d *disk) free() (uint64, error) {
	usage, err := vfs.Default.GetDiskUsage(d.dir)
	return usage.AvailBytes, err
}

// resumeLevel is the free space at which inputs are accepted again. It is above the floor, so that service does not flap.
func (d *disk) resumeLevel() uint64 { return d.floor + d.floor/4 }

func (d *disk) part(i int) string { return filepath.Join(d.dir, reserveDir, strconv.Itoa(i)) }

// fillReserve sets aside one more part, if the disk can spare it.
func (d *disk) fillReserve(free uint64) {
	d.reserving.Lock()
	defer d.reserving.Unlock()
	size := min(max(d.floor/reserveParts, 2*minSpace), largestPart)
	if d.parts == reserveParts || free < d.resumeLevel()+size {
		return
	}
	// Without a reserve, a broker whose write has failed just waits for space.
	_ = allocate(d.part(d.parts), int64(size))
	d.parts++
}

// allocate gives a file disk space without writing to it. This has an effect only on Linux.
func allocate(path string, size int64) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := kv.PrivateFS.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	return errors.Join(f.Preallocate(0, size), f.Close())
}

// drawOnReserve deletes parts of the reserve until the given number of bytes are free.
func (d *disk) drawOnReserve(bytes uint64) {
	for d.lacks(bytes) && d.deleteReservePart() {
	}
}

func (d *disk) lacks(bytes uint64) bool {
	free, err := d.free()
	return err == nil && free < bytes
}

func (d *disk) deleteReservePart() bool {
	d.reserving.Lock()
	defer d.reserving.Unlock()
	d.parts = 0
	for i := range reserveParts {
		if os.Remove(d.part(i)) == nil {
			return true
		}
	}
	return false
}

// makeSpace frees enough space for the broker to open its streams, by deleting parts of the reserve if needed.
func (d *disk) makeSpace() error {
	staged := d.stagedBytes()
	err := d.check(staged, minSpace)
	for err != nil && d.deleteReservePart() {
		err = d.check(staged, minSpace)
	}
	return err
}

// check returns an error unless there is space to finish the staged batches and write more bytes besides.
func (d *disk) check(staged, more uint64) error {
	err := errors.Unwrap(d.probe(more))
	if err == nil && d.lacks(staged+more) {
		err = syscall.ENOSPC
	}
	if err != nil {
		return fmt.Errorf("cannot write %s in %s: %w; make room on its disk, but delete nothing under %s/",
			humanize.IBytes(staged+more), d.dir, err, brokerDir)
	}
	return nil
}

// probe tries a real write, since the free space says nothing about quotas or inodes.
func (d *disk) probe(bytes uint64) error {
	path := filepath.Join(d.dir, "probe")
	defer func() { _ = os.Remove(path) }()
	return os.WriteFile(path, make([]byte, bytes), 0o600)
}
