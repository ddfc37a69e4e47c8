package repair

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/server/filestore"
)

// Loss is what a cluster must give up to make its logs agree again: the missing inputs, and every
// decision from the first one that is missing or depends on a missing input.
type Loss struct {
	cluster events.Cluster
	logs    [noLog]logContents
	// keptDecisions is the last sequence of the decision log that is kept.
	keptDecisions uint64
}

// logContents describes a log from the newest checkpoint on.
type logContents struct {
	stream filestore.Stream
	// last is the sequence of its last intact message, and known is the highest that it is known to have had.
	last, known uint64
	// gaps lie before last.
	gaps []span
}

type span struct{ first, last uint64 }

func (s span) String() string {
	if s.first == s.last {
		return fmt.Sprint(s.first)
	}
	return fmt.Sprintf("%d to %d", s.first, s.last)
}

// completeThrough returns the last sequence before the first gap.
func (h logContents) completeThrough() uint64 {
	if len(h.gaps) > 0 {
		return h.gaps[0].first - 1
	}
	return h.last
}

func (l Loss) String() string {
	inputs, decisions := l.logs[inputLog], l.logs[decisionLog]
	var lines []string
	for _, gap := range inputs.gaps {
		lines = append(lines, fmt.Sprintf("%s: lost, with a rejected input in the place of each: %v", inputs.stream.Name, gap))
	}
	if inputs.known > inputs.last {
		lines = append(lines, fmt.Sprintf("%s: lost: every input after %d", inputs.stream.Name, inputs.last))
	}
	if decisions.known > l.keptDecisions {
		lines = append(lines, fmt.Sprintf("%s: taken back, for the server to decide again: %v", decisions.stream.Name, span{l.keptDecisions + 1, decisions.known}))
	}
	return strings.Join(lines, "\n")
}

// losses returns a Loss for each cluster that has lost something. flaws are the ones that could not be restored.
func (rep *Repairer) losses(streams []filestore.Stream, flaws []flaw) (losses []Loss, err error) {
	for _, stream := range streams {
		cluster, which := logOf(stream)
		if which != decisionLog {
			continue
		}
		loss, err := rep.lossOf(cluster, flaws)
		if err != nil {
			return nil, err
		}
		if loss.String() != "" {
			losses = append(losses, loss)
		}
	}
	return losses, nil
}

func (rep *Repairer) lossOf(cluster events.Cluster, flaws []flaw) (loss Loss, err error) {
	loss.cluster = cluster
	covered := rep.newestCheckpoint(cluster)
	for which, name := range [noLog]string{cluster.InputStream(), cluster.DecisionStream()} {
		loss.logs[which], err = contentsOf(filestore.Open(rep.dir, name), covered[which], flaws)
		if err != nil {
			return Loss{}, err
		}
	}
	inputs, decisions := &loss.logs[inputLog], loss.logs[decisionLog]
	loss.keptDecisions = decisions.completeThrough()
	blocks, err := decisions.stream.Blocks()
	for part, err := range walk(blocks...) {
		if err != nil {
			return Loss{}, err
		}
		if part.isMessage() && part.Record.HasHeaders() && (part.Record.Seq() >= covered[decisionLog] || inputs.completeThrough() < covered[inputLog]) {
			if cause := decisionIn(part.Record).Cause; cause > inputs.completeThrough() {
				loss.keptDecisions, inputs.known = min(loss.keptDecisions, part.Record.Seq()-1), max(inputs.known, cause)
			}
		}
	}
	return loss, err
}

// contentsOf looks for gaps from a checkpoint's sequence on, which is 0 if there is no checkpoint.
func contentsOf(stream filestore.Stream, from uint64, flaws []flaw) (logContents, error) {
	h := logContents{stream: stream}
	blocks, err := stream.Blocks()
	for part, err := range walk(blocks...) {
		if err != nil {
			return logContents{}, err
		}
		if part.Record != nil { // NATS leaves a tombstone for a last message that it finds gone
			h.known = max(h.known, part.Record.Seq())
		}
		if !part.isMessage() {
			continue
		}
		if gap := (span{max(h.last+1, from), part.Record.Seq() - 1}); gap.first <= gap.last {
			h.gaps = append(h.gaps, gap)
		}
		h.last = max(h.last, part.Record.Seq())
	}
	// Damage after the last message means at least one more message, unless it is as small as a tombstone.
	if slices.ContainsFunc(flaws, func(f flaw) bool {
		return f.block.Stream == stream && f.nextSeq == 0 && f.Size > filestore.SmallestRecord
	}) {
		h.known = max(h.known, h.last+1)
	}
	return h, err
}

// applyLoss rewrites the checkpoints, then the decisions, then the inputs. After a crash part-way, the same loss is found again.
func (rep *Repairer) applyLoss(loss Loss) error {
	inputs, decisions := loss.logs[inputLog], loss.logs[decisionLog]
	err := rep.rewrite(filestore.Open(rep.dir, journal.CheckpointStream(loss.cluster)), func(_ *filestore.Contents, r filestore.Record) []byte {
		if at, ok := checkpointIn(loss.cluster, r); ok && (at[inputLog] > inputs.completeThrough() || at[decisionLog] > loss.keptDecisions) {
			return nil
		}
		return r
	})
	if err != nil {
		return err
	}
	err = rep.rewrite(decisions.stream, func(_ *filestore.Contents, r filestore.Record) []byte {
		if r.Seq() > loss.keptDecisions {
			return nil
		}
		return r
	})
	if err != nil {
		return err
	}
	return rep.rewrite(inputs.stream, loss.fillGaps)
}

// fillGaps inserts a placeholder for each missing input just before r. The allocator rejects them, since their subject is invalid.
func (l Loss) fillGaps(block *filestore.Contents, r filestore.Record) (records []byte) {
	inputs := l.logs[inputLog]
	if !r.IsMessage() && r.Seq() > inputs.completeThrough() { // drop the tombstone, or NATS would delete the placeholder
		return nil
	}
	for _, gap := range inputs.gaps {
		for seq := gap.first; seq <= gap.last && r.Seq() == gap.last+1; seq++ {
			records = append(records, block.Message(seq, r.Time(), string(l.cluster)+".in.lost", []byte("{}"))...)
		}
	}
	return append(records, r...)
}

// rewrite replaces each intact record of a stream with what edit returns, and drops the damaged parts.
func (rep *Repairer) rewrite(stream filestore.Stream, edit func(*filestore.Contents, filestore.Record) []byte) error {
	blocks, err := stream.Blocks()
	if err := errors.Join(err, stream.DropIndex()); err != nil {
		return err
	}
	for _, block := range blocks {
		contents, err := block.Read(nil)
		if err != nil {
			return err
		}
		var edited []byte
		for part := range contents.Parts() {
			if part.Record != nil {
				edited = append(edited, edit(contents, part.Record)...)
			}
		}
		if slices.Equal(edited, contents.Data) {
			continue
		}
		if _, err := rep.backUp(contents); err != nil {
			return err
		}
		if err := contents.Replace(edited); err != nil {
			return err
		}
	}
	return nil
}
