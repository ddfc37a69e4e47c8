package repair

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/server/filestore"
)

// checkEnds detects an input log that has lost its last messages, by finding decisions for them. This
// must happen before the broker starts, or new inputs would reuse the lost sequences.
func (rep *Repairer) checkEnds() error {
	streams, err := filestore.Streams(rep.dir)
	for _, inputs := range streams {
		cluster, which := logOf(inputs)
		// NATS finishes a staged batch as it starts.
		if staged, _ := os.ReadDir(filepath.Join(inputs.Dir, "batches")); which != inputLog || len(staged) > 0 {
			continue
		}
		last, torn, err := lastInput(inputs)
		if err != nil { // it is compressed, or the inspection has reported it
			continue
		}
		// As in the journal, a single such decision may be a foreign message.
		if ahead := decisionsPast(filestore.Open(rep.dir, cluster.DecisionStream()), last); ahead > 1 || ahead == 1 && torn {
			return fmt.Errorf("%w: the files of %s, in %s, end at message %d, and later inputs have been decided", journal.ErrDamaged, inputs.Name, inputs.Dir, last)
		}
	}
	return err
}

// lastInput returns the highest sequence in any intact record, and whether the last blocks have damaged bytes.
func lastInput(inputs filestore.Stream) (last uint64, torn bool, err error) {
	blocks, err := inputs.Blocks()
	for _, block := range slices.Backward(blocks) {
		found := false
		for part, err := range walk(block) {
			if err != nil {
				return 0, false, err
			}
			torn = torn || part.Record == nil
			if part.Record != nil {
				last, found = max(last, part.Record.Seq()), found || part.isMessage()
			}
		}
		if found {
			break
		}
	}
	return last, torn, err
}

// decisionsPast counts the decisions at the log's end that were caused by inputs after the given one. It stops at two.
func decisionsPast(decisions filestore.Stream, input uint64) (count int) {
	blocks, _ := decisions.Blocks()
	for _, block := range slices.Backward(blocks) {
		var messages []filestore.Record
		for part := range walk(block) {
			if part.isMessage() {
				messages = append(messages, part.Record)
			}
		}
		for _, r := range slices.Backward(messages) {
			if !r.HasHeaders() || decisionIn(r).Cause <= input {
				return count
			}
			count++
			if count == 2 {
				return count
			}
		}
	}
	return count
}
