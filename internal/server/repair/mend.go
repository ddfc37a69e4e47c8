package repair

import (
	"errors"
	"fmt"

	"github.com/allot/allot/internal/server/filestore"
)

// onUnrestorable says what becomes of a record that cannot be restored.
type onUnrestorable int

const (
	leaveUnrestorable onUnrestorable = iota
	eraseUnrestorable
)

// mend restores the records that it can, and returns the flaws that it has not restored.
func (rep *Repairer) mend(flaws []flaw, rest onUnrestorable) (lost []flaw, err error) {
	for i, f := range flaws {
		restored := restore(f)
		if restored == nil {
			lost = append(lost, f)
		}
		if restored == nil && rest == leaveUnrestorable {
			continue
		}
		if err := rep.patch(f, restored); err != nil {
			return append(lost, flaws[i:]...), fmt.Errorf("cannot mend %s: %w", f.place(), err)
		}
	}
	return lost, nil
}

// restore returns the original record, or nil. It skips the slow search outside the logs, since a checkpoint is replaceable.
func restore(f flaw) filestore.Record {
	if f.Record != nil {
		return f.Record.Reframed()
	}
	if _, which := logOf(f.block.Stream); which == noLog && f.isLarge() {
		return nil
	}
	return f.block.Restore(f.Part)
}

// patch overwrites a flaw with the restored record, or erases it if that is nil.
func (rep *Repairer) patch(f flaw, restored filestore.Record) error {
	kept, err := rep.backUp(f.block)
	if err != nil {
		return err
	}
	if restored == nil {
		rep.logger.Error("erasing a damaged record that cannot be restored; the records around it are kept. Check the disk, and run 'allot audit'", "place", f.place(), "copy", kept)
		return errors.Join(f.block.Stream.DropIndex(), f.block.Erase(f.Part))
	}
	rep.logger.Error("restoring a damaged record; nothing is lost, but check the disk", "place", f.place(), "copy", kept)
	return f.block.Patch(f.Part, restored)
}
