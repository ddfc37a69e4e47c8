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
	// minSpace is what the broker needs to open its streams.
	minSpace = 512 << 10

	reserveDir = "reserve"
	// The reserve is given up a part at a time, since whatever filled the disk may take that too.
	reserveParts = 4
	largestPart  = 4 << 20
)

// disk is the file system of the data folder.
type disk struct {
	dir string
	// floor is the room that inputs leave for the decisions of those already stored.
	floor uint64

	reserving sync.Mutex
	// parts counts those of the reserve that have been set aside since one was last given up.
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

// resumeLevel is the room at which a full disk no longer counts as one. It is above the floor, so that service does not flap.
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
	// With no reserve, a broker whose write has failed just waits for room.
	_ = allocate(d.part(d.parts), int64(size))
	d.parts++
}

// allocate takes room without writing it. Only Linux can.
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

// drawOnReserve gives up parts of the reserve until so many bytes are free.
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

// makeSpace sees that a broker can open its streams, at the cost of parts of the reserve if need be.
func (d *disk) makeSpace() error {
	staged := d.stagedBytes()
	err := d.check(staged, minSpace)
	for err != nil && d.deleteReservePart() {
		err = d.check(staged, minSpace)
	}
	return err
}

// check says why the broker could not finish its staged batches, and then write some more.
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

// probe tries a write, since the free bytes tell nothing of quotas or inodes.
func (d *disk) probe(bytes uint64) error {
	path := filepath.Join(d.dir, "probe")
	defer func() { _ = os.Remove(path) }()
	return os.WriteFile(path, make([]byte, bytes), 0o600)
}
