package repair

import (
	"fmt"

	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/server/filestore"
)

// flaw is a damaged part of a block. Its Record is set if it is misframed: the checksum is right, but a length is wrong.
type flaw struct {
	blockPart
	// nextSeq is the sequence of the next intact message in the stream, or 0.
	nextSeq uint64
	// needed is true if recovery may depend on it: it is in a log, and may be at or after the newest checkpoint.
	needed bool
}

// isLarge says that the search for a flipped bit may take more than a second.
func (f flaw) isLarge() bool { return f.Size > 32<<10 }

// needsOperator is true if the flaw is left for 'allot repair', because recovery needs the record or restoring it would be slow.
func (f flaw) needsOperator() bool {
	_, which := logOf(f.block.Stream)
	return f.needed || which != noLog && f.isLarge()
}

func (f flaw) place() string {
	place := fmt.Sprintf("%d bytes at offset %d of %s", f.Size, f.Offset, f.block.Path())
	if f.nextSeq != 0 {
		place += fmt.Sprintf(", before message %d", f.nextSeq)
	}
	return place
}

func (f flaw) err() error {
	return fmt.Errorf("%w: a record of %s fails its checks: %s", journal.ErrDamaged, f.block.Stream.Name, f.place())
}

// flawsIn returns a block's damaged parts, and the messages that may be misframed. A torn last write is no flaw.
func flawsIn(block filestore.Block, later []filestore.Block) (flaws []flaw, err error) {
	contents, err := block.Read(nil)
	if err != nil {
		return nil, err
	}
	placed := 0
	for part := range contents.Parts() {
		for ; part.Record != nil && part.Record.IsMessage() && placed < len(flaws); placed++ {
			flaws[placed].nextSeq = part.Record.Seq()
		}
		if part.Record == nil && len(later) == 0 && contents.IsTorn(part) && !block.Stream.IndexEndsWith(block) {
			saveTornTail(contents, part)
		} else if isSuspect(part) {
			flaws = append(flaws, flaw{blockPart: blockPart{part, contents}})
		}
	}
	if placed < len(flaws) {
		for next := firstMessage(later); placed < len(flaws); placed++ {
			flaws[placed].nextSeq = next
		}
	}
	return flaws, nil
}

// firstMessage returns the sequence of the first intact message, or 0.
func firstMessage(blocks []filestore.Block) uint64 {
	for part := range walk(blocks...) {
		if part.isMessage() {
			return part.Record.Seq()
		}
	}
	return 0
}
