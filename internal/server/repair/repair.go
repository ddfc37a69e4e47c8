package repair

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/allot/allot/internal/server/filestore"
)

// ErrLoss means that the logs cannot be made whole.
var ErrLoss = errors.New("not all of the damage can be undone")

type Outcome struct {
	// Restored and Erased count records.
	Restored, Erased int
	// Losses are what was given up or, with [ErrLoss], what would be.
	Losses []Loss
	// Copies is the folder that has the changed files as they were.
	Copies string
}

// Repair checks every block in a locked data folder, and restores the damaged records that it can. If
// a message that recovery needs is still missing, it returns [ErrLoss] unless acceptLoss is set.
func Repair(dir string, acceptLoss bool, logger *slog.Logger) (Outcome, error) {
	rep := New(dir, logger, nil)
	outcome := Outcome{Copies: filepath.Join(dir, CopiesDir)}
	streams, err := filestore.Streams(dir)
	if err == nil && len(streams) == 0 {
		err = fmt.Errorf("%s holds no streams of an embedded broker; name the server's folder with --data", dir)
	}
	if err != nil {
		return outcome, err
	}
	flaws, err := rep.inspectAll(filestore.Stream.Blocks)
	if err != nil {
		return outcome, err
	}
	lost, err := rep.mend(flaws, leaveUnrestorable)
	if err != nil {
		return outcome, err
	}
	outcome.Restored = len(flaws) - len(lost)
	outcome.Losses, err = rep.losses(streams, lost)
	if err != nil {
		return outcome, err
	}
	if len(outcome.Losses) > 0 && !acceptLoss {
		return outcome, ErrLoss
	}
	for _, f := range lost {
		if err := rep.patch(f, nil); err != nil {
			return outcome, err
		}
		outcome.Erased++
	}
	for _, loss := range outcome.Losses {
		if err := rep.applyLoss(loss); err != nil {
			return outcome, err
		}
	}
	return outcome, nil
}
