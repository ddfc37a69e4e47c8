package server

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// What a data folder holds.
const (
	lockFile       = "lock"
	checkpointsDir = "checkpoints" // a folder for each cluster; the broker adds jetstream/ beside it
)

// lockFolder makes the data folder if need be, and keeps other servers out of
// it. The system lets go of the lock when the process ends, however it ends.
func lockFolder(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot use the data folder: %w", err)
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("cannot lock the data folder %s: %w", dir, err)
	case !locked:
		return nil, fmt.Errorf("the data folder %s is in use by another allot serve; stop that one, or choose another folder with --data", dir)
	}
	return lock, nil
}
