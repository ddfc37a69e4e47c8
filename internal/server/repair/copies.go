package repair

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/allot/allot/internal/fsutil"
	"github.com/allot/allot/internal/server/filestore"
)

// CopiesDir is the subfolder of the data folder that has a copy of each block from before it was repaired.
const CopiesDir = "damaged"

// backUp copies a block, and returns the copy's path. The name includes a hash, so the same contents are copied only once.
func (rep *Repairer) backUp(block *filestore.Contents) (string, error) {
	sum := sha256.Sum256(block.Data)
	path := filepath.Join(rep.dir, CopiesDir, fmt.Sprintf("%s.%d.%x.blk", block.Stream.Name, block.Index, sum[:6]))
	if kept, err := os.ReadFile(path); err == nil && bytes.Equal(kept, block.Data) {
		return path, nil
	}
	return path, fsutil.WriteSynced(path, block.Data)
}

// backUpDoubtful copies and reports a block with inputs that may be misframed. It never fails the start, since any sender can send such inputs.
func (rep *Repairer) backUpDoubtful(inputs []flaw) {
	first := inputs[0]
	kept, err := rep.backUp(first.block)
	if err != nil {
		kept = "none: " + err.Error()
	}
	rep.logger.Error("an input will be rejected as malformed, but would be sound with one bit of a length changed. Unless it was sent so, "+
		"check the disk, and have it sent again", "input", first.Record.Seq(), "subject", first.Record.Reframed().Subject(),
		"others", len(inputs)-1, "place", first.place(), "copy", kept)
}

// saveTornTail saves the end of a block that NATS is about to drop, in case it was not really an
// unfinished write. Errors are ignored: a full disk causes torn writes, and must not stop the start.
func saveTornTail(block *filestore.Contents, torn filestore.Part) {
	_ = os.WriteFile(filepath.Join(block.Stream.Dir, "torn"), block.Data[torn.Offset:], 0o600)
}

// Reminder returns a warning about past damage for as long as the copies are in the data folder.
func Reminder(dir string) error {
	copies := filepath.Join(dir, CopiesDir)
	if _, err := os.Stat(copies); err == nil {
		return fmt.Errorf("the broker's files have been damaged, and %s has them as they were; check the disk, run 'allot audit', and then move that folder away", copies)
	}
	return nil
}
