package repair

import (
	"errors"
	"runtime"
	"sync"

	"github.com/allot/allot/internal/server/filestore"
)

// inspectAll returns the flaws in the chosen blocks of every stream. choose must return a stream's last blocks.
func (rep *Repairer) inspectAll(choose func(filestore.Stream) ([]filestore.Block, error)) (flaws []flaw, err error) {
	streams, err := filestore.Streams(rep.dir)
	for _, stream := range streams {
		blocks, err := choose(stream)
		if err != nil {
			return nil, err
		}
		found, err := rep.inspect(blocks, len(blocks))
		if err != nil {
			return nil, err
		}
		flaws = append(flaws, found...)
	}
	return flaws, err
}

// inspect returns the flaws in blocks[:n]. blocks must run to the end of their stream.
func (rep *Repairer) inspect(blocks []filestore.Block, n int) (flaws []flaw, err error) {
	var c *classifier
	for i, suspect := range suspects(blocks[:n]) {
		if !suspect {
			continue
		}
		found, err := flawsIn(blocks[i], blocks[i+1:])
		if err != nil {
			return nil, err
		}
		if c == nil {
			c = rep.newClassifier(blocks[i].Stream)
		}
		flaws = append(flaws, rep.classify(c, found)...)
	}
	return flaws, nil
}

// classify returns the flaws that are certainly damage, and logs the doubtful ones.
func (rep *Repairer) classify(c *classifier, found []flaw) (flaws []flaw) {
	var doubtful []flaw
	for _, f := range found {
		if f.Record == nil || c.isMisframed(f.Record) {
			f.needed = c.isNeeded(f)
			flaws = append(flaws, f)
		} else if c.mayBeMisframed(f.Record) {
			doubtful = append(doubtful, f)
		}
	}
	if len(doubtful) > 0 {
		rep.backUpDoubtful(doubtful)
	}
	return flaws
}

// suspects reports, for each block, whether it needs a closer look. It reads several at once.
func suspects(blocks []filestore.Block) []bool {
	const mostReaders = 8
	readers, suspect := min(runtime.GOMAXPROCS(0), mostReaders), make([]bool, len(blocks))
	var reading sync.WaitGroup
	for first := range readers {
		reading.Go(func() {
			var buffer []byte
			for i := first; i < len(blocks); i += readers {
				buffer, suspect[i] = scanBlock(blocks[i], buffer)
			}
		})
	}
	reading.Wait()
	return suspect
}

// scanBlock reads a block into a buffer, and reports whether it is damaged, misframed or unreadable.
func scanBlock(block filestore.Block, buffer []byte) (data []byte, suspect bool) {
	contents, err := block.Read(buffer)
	if err != nil {
		return buffer[:0], !errors.Is(err, filestore.ErrCompressed)
	}
	for part := range contents.Parts() {
		if isSuspect(part) {
			return contents.Data, true
		}
	}
	return contents.Data, false
}

func isSuspect(part filestore.Part) bool {
	return part.Record == nil || part.Record.IsMessage() && part.Record.Reframed() != nil
}
