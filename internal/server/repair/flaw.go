package repair

import (
	"fmt"

	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/server/filestore"
)

// flaw is a damaged part of a block. It has a Record if that is misframed, which its checksum does not show.
type flaw struct {
	blockPart
	// nextSeq is the stream's next sound message, or 0.
	nextSeq uint64
	// needed says that it may be a message of a log, from the newest checkpoint on.
	needed bool
}

// isLarge says that the search for a flipped bit may take more than a second.
func (f flaw) isLarge() bool { return f.Size > 32<<10 }

// needsOperator says that a start must neither decide what becomes of the flaw, nor wait for that search.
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

// firstMessage returns 0 if the blocks have no sound one.
func firstMessage(blocks []filestore.Block) uint64 {
	for part := range walk(blocks) {
		if part.isMessage() {
			return part.Record.Seq()
		}
	}
	return 0
}
