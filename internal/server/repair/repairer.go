// Package repair keeps the embedded broker from erasing acknowledged messages. NATS truncates a block
// file at the first damaged record, and so loses the intact ones after it.
//
// So the files are checked before each start of the broker, and whenever it finds damage. A block is always copied before it is changed.
package repair

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"

	"github.com/allot/allot/internal/server/filestore"
)

// This many of each stream's last blocks are checked at every start, since the server is about to read them.
const recentBlocks = 16

// Repairer checks and mends the broker's files in one data folder, which the caller has locked. It is safe for concurrent use.
type Repairer struct {
	dir    string
	logger *slog.Logger
	// fail stops the server, when a message that recovery needs is damaged.
	fail func(error)

	mu sync.Mutex // held to change a file
}

func New(dir string, logger *slog.Logger, fail func(error)) *Repairer {
	return &Repairer{dir: dir, logger: logger, fail: fail}
}

// BeforeStart checks the files of a stopped broker, and mends damage that recovery does not depend on.
// If there is any other damage, it changes no block and returns [journal.ErrDamaged].
func (rep *Repairer) BeforeStart() error {
	rep.mu.Lock()
	defer rep.mu.Unlock()
	flaws, err := rep.inspectAll(blocksAtRisk)
	if err != nil {
		return fmt.Errorf("cannot check the broker's files: %w", err)
	}
	if i := slices.IndexFunc(flaws, flaw.needsOperator); i >= 0 {
		err = fmt.Errorf("%w. The file is kept as it is, with the sound messages in it", flaws[i].err())
	} else {
		err = rep.checkEnds()
	}
	if err != nil {
		rep.fail(err)
		return err
	}
	_, err = rep.mend(flaws, eraseUnrestorable)
	return err
}

// blocksAtRisk returns all of a stream's blocks if NATS is about to read them all, and otherwise the recent ones.
func blocksAtRisk(stream filestore.Stream) ([]filestore.Block, error) {
	blocks, err := stream.Blocks()
	if len(blocks) > recentBlocks && stream.IndexEndsWith(blocks[len(blocks)-1]) {
		blocks = blocks[len(blocks)-recentBlocks:]
	}
	return blocks, err
}

// BeforeTruncate mends a block in which NATS has found damage, before NATS reads it again. It stops
// the server only if a message that recovery needs is lost.
func (rep *Repairer) BeforeTruncate(path string) {
	rep.mu.Lock()
	defer rep.mu.Unlock()
	blocks, _ := filestore.Open(rep.dir, filepath.Base(filepath.Dir(filepath.Dir(path)))).Blocks() // NATS reports a folder that cannot be read
	i := slices.IndexFunc(blocks, func(b filestore.Block) bool { return filepath.Base(b.Path()) == filepath.Base(path) })
	if i < 0 {
		return
	}
	flaws, err := rep.inspect(blocks[i:], 1)
	if err == nil {
		flaws, err = rep.mend(flaws, eraseUnrestorable)
	}
	if err != nil {
		rep.logger.Error("cannot mend a damaged file of the broker's, which NATS now cuts short", "file", path, "cause", err)
	}
	if i := slices.IndexFunc(flaws, func(f flaw) bool { return f.needed }); i >= 0 {
		rep.fail(flaws[i].err())
	}
}
