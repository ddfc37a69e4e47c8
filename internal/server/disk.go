package server

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/dustin/go-humanize"

	"github.com/allot/allot/snapshot/kv"
)

const (
	// The floor is an eighth of the disk, within these bounds.
	lowestFloor, highestFloor = 2 << 20, 1 << 30
	// leastRoom is what the broker needs to open its streams.
	leastRoom = 512 << 10

	reserveDir = "reserve"
	// The reserve is given up a part at a time, since whatever filled the disk may take that too.
	reserveParts = 4
	largestPart  = 4 << 20
)

// disk is the file system of the data folder.
type disk struct {
	dir string
	// floor is the room that is kept for the decisions of inputs already stored, and for trimming.
	floor uint64
	// parts counts those of the reserve that have been set aside since one was last given up.
	parts int
}

func openDisk(dir string) (*disk, error) {
	usage, err := vfs.Default.GetDiskUsage(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot measure the disk of %s: %w", dir, err)
	}
	return &disk{dir: dir, floor: min(max(usage.TotalBytes/8, lowestFloor), highestFloor)}, nil
}

func (d *disk) free() (uint64, error) {
	usage, err := vfs.Default.GetDiskUsage(d.dir)
	return usage.AvailBytes, err
}

// enough is the room at which a full disk no longer counts as one. It is above the floor, so that service does not flap.
func (d *disk) enough() uint64 { return d.floor + d.floor/4 }

func (d *disk) part(i int) string { return filepath.Join(d.dir, reserveDir, strconv.Itoa(i)) }

// fillReserve sets aside one more part, if the disk can spare it.
func (d *disk) fillReserve(free uint64) {
	size := min(max(d.floor/reserveParts, 2*leastRoom), largestPart)
	if d.parts == reserveParts || free < d.enough()+size {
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

// makeRoom sees that a broker can open its streams, at the cost of a part of the reserve if need be.
func (d *disk) makeRoom() error {
	if d.probe() == nil {
		return nil
	}
	d.parts = 0
	for i := range reserveParts {
		if os.Remove(d.part(i)) == nil {
			break
		}
	}
	if err := d.probe(); err != nil {
		return fmt.Errorf("cannot write %s in %s: %w; make room on its disk", humanize.IBytes(leastRoom), d.dir, errors.Unwrap(err))
	}
	return nil
}

// probe tries a write, since the free bytes tell nothing of quotas or inodes.
func (d *disk) probe() error {
	path := filepath.Join(d.dir, "probe")
	defer func() { _ = os.Remove(path) }()
	return os.WriteFile(path, make([]byte, leastRoom), 0o600)
}
