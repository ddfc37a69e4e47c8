package server

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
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

// lastResortSpace lets the broker start and answer for some minutes, when minSpace cannot be freed.
const lastResortSpace = 64 << 10

// makeSpaceToStart frees space for the broker to start. It deletes the reserve first, and then the
// caches, which are not yet open. Call done once the broker has started or failed to.
func (d *disk) makeSpaceToStart(logger *slog.Logger) (done func(), err error) {
	staged := d.stagedBytes()
	if d.makeSpace() == nil {
		return func() {}, nil
	}
	done = d.moveBatchesOut()
	for _, cache := range []string{historyDir, checkpointsDir} {
		if folder := filepath.Join(d.dir, cache); d.check(staged, minSpace) != nil && treeBytes(folder) > 0 {
			logger.Warn("the disk is full, so a cache is deleted to make room; it is built again once there is some", "folder", folder)
			_ = os.RemoveAll(folder) // the check says whether that was enough
		}
	}
	if err := d.check(staged, lastResortSpace); err != nil {
		done()
		return nil, err
	}
	return done, nil
}

// batchFolders lists the folders where the broker stages atomic batches. At start, the broker finishes a batch that
// a failed write cut short. Without space it drops the rest of the batch, which subscribers may already have seen.
func (d *disk) batchFolders() []string {
	folders, _ := fs.Glob(os.DirFS(d.dir), brokerDir+"/*/streams/*/batches") // the pattern is valid
	for i := range folders {
		folders[i] = filepath.Join(d.dir, folders[i])
	}
	return folders
}

func (d *disk) stagedBytes() (bytes uint64) {
	for _, folder := range d.batchFolders() {
		bytes += treeBytes(folder)
	}
	return bytes
}

func treeBytes(dir string) (bytes uint64) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				bytes += uint64(info.Size())
			}
		}
		return nil
	})
	return bytes
}

// moveBatchesOut moves the staged batches to the system's temporary folder and leaves symlinks, so
// that the broker can finish them in the freed space. done moves back any that it did not finish.
func (d *disk) moveBatchesOut() (done func()) {
	moved := map[string]string{}
	for _, folder := range d.batchFolders() {
		if temp, err := os.MkdirTemp("", "allot-batches"); err == nil && moveOut(folder, temp) {
			moved[folder] = temp
		}
	}
	return func() {
		for folder, temp := range moved {
			if _, err := os.Readlink(folder); err != nil || moveBack(folder, temp) == nil {
				_ = os.RemoveAll(temp)
			}
		}
	}
}

func moveOut(folder, temp string) bool {
	if os.CopyFS(temp, os.DirFS(folder)) != nil {
		_ = os.RemoveAll(temp)
		return false
	}
	return os.RemoveAll(folder) == nil && os.Symlink(temp, folder) == nil
}

func moveBack(folder, temp string) error {
	if err := os.Remove(folder); err != nil {
		return err
	}
	err := os.CopyFS(folder, os.DirFS(temp))
	if err != nil { // keep the link, and not a partial copy
		return errors.Join(err, os.RemoveAll(folder), os.Symlink(temp, folder))
	}
	return nil
}
