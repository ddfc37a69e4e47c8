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

// Loss is what a cluster must give up for its logs to agree again: the inputs that are gone, and the decisions from the first that is gone or rests on those.
type Loss struct {
	cluster events.Cluster
	logs    [noLog]logContents
	// keptDecisions is the last sequence of the decision log that stands.
	keptDecisions uint64
}

// logContents are what a log has from the newest checkpoint on.
type logContents struct {
	stream filestore.Stream
	// last is its last sound message, and known the last that it is known to have had.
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

// completeThrough returns the sequence through which the log lacks nothing.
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

// losses returns that of each cluster which has one. The flaws are those that cannot be restored.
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
	for part, err := range walk(blocks) {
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
	for part, err := range walk(blocks) {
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
	// Damage after the last message was at least one more, unless it is as small as a tombstone.
	if slices.ContainsFunc(flaws, func(f flaw) bool {
		return f.block.Stream == stream && f.nextSeq == 0 && f.Size > filestore.SmallestRecord
	}) {
		h.known = max(h.known, h.last+1)
	}
	return h, err
}

// applyLoss takes its steps in an order that leaves the loss to be found again after a crash.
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

// fillGaps puts before an input those that stand for a gap there. The allocator rejects each for its subject.
func (l Loss) fillGaps(block *filestore.Contents, r filestore.Record) (records []byte) {
	inputs := l.logs[inputLog]
	if !r.IsMessage() && r.Seq() > inputs.completeThrough() { // or NATS would delete what takes its place
		return nil
	}
	for _, gap := range inputs.gaps {
		for seq := gap.first; seq <= gap.last && r.Seq() == gap.last+1; seq++ {
			records = append(records, block.Message(seq, r.Time(), string(l.cluster)+".in.lost", []byte("{}"))...)
		}
	}
	return append(records, r...)
}

// rewrite replaces each sound record of a stream with what edit returns, and drops all else.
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
