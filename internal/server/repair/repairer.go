// Package repair keeps the embedded broker from erasing acknowledged messages. NATS cuts a block file at the first
// damaged record that it meets, with all the sound ones after it.
//
// So the files are checked before each start of the broker, and when it finds damage as it runs. No block is changed before a copy
// of it is kept. The package is no promise to other programs.
package repair

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"

	"github.com/allot/allot/internal/server/filestore"
)

// recentBlocks are checked at every start, since the server reads them at once.
const recentBlocks = 16

// Repairer looks after the broker's files in one data folder, which the caller has locked. It is safe for concurrent use.
type Repairer struct {
	dir    string
	logger *slog.Logger
	// fail is told of a loss that is found once the broker has started, and that the server must not outlive.
	fail func(error)

	mu sync.Mutex // held to change a file
}

// New returns the keeper of a data folder. It calls fail to stop the server.
func New(dir string, logger *slog.Logger, fail func(error)) *Repairer {
	return &Repairer{dir: dir, logger: logger, fail: fail}
}

// BeforeStart checks the files of a broker that is not running. It mends damage that the state does not rest on.
// For any other it changes no block, and returns a [journal.ErrDamaged].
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

// blocksAtRisk are all of a stream's if NATS is about to read them all, and otherwise the recent ones.
func blocksAtRisk(stream filestore.Stream) ([]filestore.Block, error) {
	blocks, err := stream.Blocks()
	if len(blocks) > recentBlocks && stream.IndexEndsWith(blocks[len(blocks)-1]) {
		blocks = blocks[len(blocks)-recentBlocks:]
	}
	return blocks, err
}

// BeforeTruncate is called as NATS finds a block damaged. NATS then reads the file again, and so finds it mended.
// Only the loss of a message that the state rests on stops the server.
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
