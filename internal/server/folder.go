package server

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/fsutil"
	"github.com/allot/allot/internal/server/repair"
)

// What a data folder holds.
const (
	lockFile       = "lock"
	checkpointsDir = "checkpoints" // a folder for each cluster
	historyDir     = "history"     // a folder for each cluster
	reserveDir     = "reserve"
	brokerDir      = "jetstream"
	// AgentDir has a folder for each cluster, for the agent that runs beside a server.
	AgentDir = "agent"
)

// makeContentsPrivate hides Allot's files in a data folder from other users. The folder keeps its own mode, as it may have other files.
func makeContentsPrivate(dir string, cluster events.Cluster) error {
	errs := []error{fsutil.MakePrivate(filepath.Join(dir, lockFile))}
	for _, name := range []string{brokerDir, reserveDir, repair.CopiesDir} {
		errs = append(errs, fsutil.MakeTreePrivate(filepath.Join(dir, name)))
	}
	for _, name := range []string{checkpointsDir, historyDir, AgentDir} {
		errs = append(errs, fsutil.MakePrivate(filepath.Join(dir, name)), fsutil.MakeTreePrivate(filepath.Join(dir, name, string(cluster))))
	}
	return errors.Join(errs...)
}

// lockFolder creates the data folder if needed, and locks other servers out of it. The system releases the lock however the process ends.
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
