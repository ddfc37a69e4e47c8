package server

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/allot/allot/internal/fsutil"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/server/repair"
)

// Repair mends the embedded broker's files in a data folder that no server is using.
func Repair(dir string, acceptLoss bool, logger *slog.Logger) (repair.Outcome, error) {
	store, err := os.Stat(filepath.Join(dir, brokerDir))
	if err != nil {
		return repair.Outcome{}, fmt.Errorf("no embedded broker's files are in %s; name the server's folder with --data: %w", dir, err)
	}
	if !fsutil.IsOwn(store) {
		return repair.Outcome{}, fmt.Errorf("%s is another Unix user's, who could not read what this one writes there; run this as that user, such as with 'sudo -u allot'", dir)
	}
	lock, err := lockFolder(dir)
	if err != nil {
		return repair.Outcome{}, err
	}
	defer lock.Close()
	return repair.Repair(dir, acceptLoss, logger)
}

// withRepairAdvice adds instructions to an error caused by damage to the embedded broker's logs.
func (s *Server) withRepairAdvice(err error) error {
	if s.options.Connect != nil || !errors.Is(err, journal.ErrDamaged) {
		return err
	}
	return fmt.Errorf("%w\nCheck the disk, and run 'allot repair --data %s'. It keeps a copy of each file that it changes, undoes a flipped bit, "+
		"and gives nothing up unless you tell it to. Or restore a backup; see docs/guides/damage.md", err, s.options.DataDir)
}
