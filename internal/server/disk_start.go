package server

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
)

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
