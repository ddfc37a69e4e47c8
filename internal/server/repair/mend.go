package repair

import (
	"errors"
	"fmt"

	"github.com/allot/allot/internal/server/filestore"
)

// remainder says what becomes of a record that cannot be restored.
type remainder int

const (
	leaveTheRest remainder = iota
	eraseTheRest
)

// mend restores the records that it can, and returns the flaws that it has not restored.
func (k *Keeper) mend(flaws []flaw, rest remainder) (lost []flaw, err error) {
	for i, f := range flaws {
		restored := restore(f)
		if restored == nil {
			lost = append(lost, f)
		}
		if restored == nil && rest == leaveTheRest {
			continue
		}
		if err := k.patch(f, restored); err != nil {
			return append(lost, flaws[i:]...), fmt.Errorf("cannot mend %s: %w", f.place(), err)
		}
	}
	return lost, nil
}

// restore spends no long search on a checkpoint, which the logs or another checkpoint can stand in for.
func restore(f flaw) filestore.Record {
	if f.Record != nil {
		return f.Record.Reframed()
	}
	if _, which := logOf(f.in.Stream); which == noLog && f.isLarge() {
		return nil
	}
	return f.in.Restore(f.Part)
}

// patch puts a restored record in the place of a flaw or, with none, erases it.
func (k *Keeper) patch(f flaw, restored filestore.Record) error {
	kept, err := k.keep(f.in)
	if err != nil {
		return err
	}
	if restored == nil {
		k.logger.Error("erasing a damaged record that cannot be restored; the records around it are kept. Check the disk, and run 'allot audit'", "place", f.place(), "copy", kept)
		return errors.Join(f.in.Stream.DropIndex(), f.in.Erase(f.Part))
	}
	k.logger.Error("restoring a damaged record; nothing is lost, but check the disk", "place", f.place(), "copy", kept)
	return f.in.Patch(f.Part, restored)
}
