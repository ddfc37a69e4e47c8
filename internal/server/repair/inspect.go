package repair

import (
	"errors"
	"runtime"
	"sync"

	"github.com/allot/allot/internal/server/filestore"
)

// inspectAll returns the flaws in some of the last blocks of every stream.
func (k *Keeper) inspectAll(choose func(filestore.Stream) ([]filestore.Block, error)) (flaws []flaw, err error) {
	streams, err := filestore.Streams(k.dir)
	for _, stream := range streams {
		blocks, err := choose(stream)
		if err != nil {
			return nil, err
		}
		found, err := k.inspect(blocks, len(blocks))
		if err != nil {
			return nil, err
		}
		flaws = append(flaws, found...)
	}
	return flaws, err
}

// inspect returns the flaws in the first n of the blocks that a stream ends with.
func (k *Keeper) inspect(blocks []filestore.Block, n int) (flaws []flaw, err error) {
	var j *judge
	for i, suspect := range suspects(blocks[:n]) {
		if !suspect {
			continue
		}
		found, err := flawsIn(blocks[i], blocks[i+1:])
		if err != nil {
			return nil, err
		}
		if j == nil {
			j = k.newJudge(blocks[i].Stream)
		}
		flaws = append(flaws, k.sift(j, found)...)
	}
	return flaws, nil
}

// sift returns those of a block's flaws that are surely damage, and reports those that may be.
func (k *Keeper) sift(j *judge, found []flaw) (flaws []flaw) {
	var doubtful []flaw
	for _, f := range found {
		if f.Record == nil || j.isMisframed(f.Record) {
			f.needed = j.isNeeded(f)
			flaws = append(flaws, f)
		} else if j.mayBeMisframed(f.Record) {
			doubtful = append(doubtful, f)
		}
	}
	if len(doubtful) > 0 {
		k.keepDoubtful(doubtful)
	}
	return flaws
}

// suspects says of each block whether it needs a closer look. It reads several at once.
func suspects(blocks []filestore.Block) []bool {
	const mostReaders = 8
	readers, suspect := min(runtime.GOMAXPROCS(0), mostReaders), make([]bool, len(blocks))
	var reading sync.WaitGroup
	for first := range readers {
		reading.Go(func() {
			var buffer []byte
			for i := first; i < len(blocks); i += readers {
				buffer, suspect[i] = glance(blocks[i], buffer)
			}
		})
	}
	reading.Wait()
	return suspect
}

// glance reads a block into a buffer, and says whether any of it is unsound or cannot be read.
func glance(block filestore.Block, buffer []byte) (data []byte, suspect bool) {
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
