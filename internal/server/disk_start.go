package server

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
)

// barestRoom lets the broker start and answer for some minutes, when leastRoom cannot be had.
const barestRoom = 64 << 10

// makeRoomToStart gives up what it must for the broker to start: the reserve, and then the caches, which
// are not yet open. The caller calls done once the broker has started, or has failed to.
func (d *disk) makeRoomToStart(logger *slog.Logger) (done func(), err error) {
	staged := d.stagedBytes()
	if d.makeRoom() == nil {
		return func() {}, nil
	}
	done = d.parkBatches()
	for _, cache := range []string{historyDir, checkpointsDir} {
		if folder := filepath.Join(d.dir, cache); d.check(staged, leastRoom) != nil && treeBytes(folder) > 0 {
			logger.Warn("the disk is full, so a cache is deleted to make room; it is built again once there is some", "folder", folder)
			_ = os.RemoveAll(folder) // the check says whether that was enough
		}
	}
	if err := d.check(staged, barestRoom); err != nil {
		done()
		return nil, err
	}
	return done, nil
}

// batchFolders lists where the broker stages atomic batches. As it starts, it finishes one that a failed write cut
// short, and with no room for that it drops the rest, though subscribers may have had it.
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

// parkBatches moves the staged batches to the temporary folder and leaves links to them, so that the broker
// can finish them in the room that they took. Whatever it has not finished, done brings back.
func (d *disk) parkBatches() (done func()) {
	parked := map[string]string{}
	for _, folder := range d.batchFolders() {
		if away, err := os.MkdirTemp("", "allot-batches"); err == nil && park(folder, away) {
			parked[folder] = away
		}
	}
	return func() {
		for folder, away := range parked {
			if _, err := os.Readlink(folder); err != nil || bringBack(folder, away) == nil {
				_ = os.RemoveAll(away)
			}
		}
	}
}

func park(folder, away string) bool {
	if os.CopyFS(away, os.DirFS(folder)) != nil {
		_ = os.RemoveAll(away)
		return false
	}
	return os.RemoveAll(folder) == nil && os.Symlink(away, folder) == nil
}

func bringBack(folder, away string) error {
	if err := os.Remove(folder); err != nil {
		return err
	}
	err := os.CopyFS(folder, os.DirFS(away))
	if err != nil { // the link is better than a part of the batch
		return errors.Join(err, os.RemoveAll(folder), os.Symlink(away, folder))
	}
	return nil
}
