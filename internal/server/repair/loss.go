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
	logs    [noLog]holdings
	// keptDecisions is the last sequence of the decision log that stands.
	keptDecisions uint64
}

// holdings are what a log has from the newest checkpoint on.
type holdings struct {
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

// whole returns the sequence through which the log lacks nothing.
func (h holdings) whole() uint64 {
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
func (k *Keeper) losses(streams []filestore.Stream, flaws []flaw) (losses []Loss, err error) {
	for _, stream := range streams {
		cluster, which := logOf(stream)
		if which != decisionLog {
			continue
		}
		loss, err := k.lossOf(cluster, flaws)
		if err != nil {
			return nil, err
		}
		if loss.String() != "" {
			losses = append(losses, loss)
		}
	}
	return losses, nil
}

func (k *Keeper) lossOf(cluster events.Cluster, flaws []flaw) (loss Loss, err error) {
	loss.cluster = cluster
	covered := k.newestCheckpoint(cluster)
	for which, name := range [noLog]string{cluster.InputStream(), cluster.DecisionStream()} {
		if loss.logs[which], err = holdingsOf(filestore.Open(k.dir, name), covered[which], flaws); err != nil {
			return Loss{}, err
		}
	}
	inputs, decisions := &loss.logs[inputLog], loss.logs[decisionLog]
	loss.keptDecisions = decisions.whole()
	blocks, err := decisions.stream.Blocks()
	for part, err := range walk(blocks) {
		if err != nil {
			return Loss{}, err
		}
		if part.isMessage() && part.Record.HasHeaders() && (part.Record.Seq() >= covered[decisionLog] || inputs.whole() < covered[inputLog]) {
			if cause := decisionIn(part.Record).Cause; cause > inputs.whole() {
				loss.keptDecisions, inputs.known = min(loss.keptDecisions, part.Record.Seq()-1), max(inputs.known, cause)
			}
		}
	}
	return loss, err
}

// holdingsOf looks for gaps from a checkpoint's sequence on, which is 0 if there is no checkpoint.
func holdingsOf(stream filestore.Stream, from uint64, flaws []flaw) (holdings, error) {
	h := holdings{stream: stream}
	blocks, err := stream.Blocks()
	for part, err := range walk(blocks) {
		if err != nil {
			return holdings{}, err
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
	if slices.ContainsFunc(flaws, func(f flaw) bool { return f.in.Stream == stream && f.before == 0 && f.Size > filestore.SmallestRecord }) {
		h.known = max(h.known, h.last+1)
	}
	return h, err
}

// giveUp takes its steps in an order that leaves the loss to be found again after a crash.
func (k *Keeper) giveUp(loss Loss) error {
	inputs, decisions := loss.logs[inputLog], loss.logs[decisionLog]
	err := k.rewrite(filestore.Open(k.dir, journal.CheckpointStream(loss.cluster)), func(_ *filestore.Contents, r filestore.Record) []byte {
		if at, ok := checkpointIn(loss.cluster, r); ok && (at[inputLog] > inputs.whole() || at[decisionLog] > loss.keptDecisions) {
			return nil
		}
		return r
	})
	if err != nil {
		return err
	}
	err = k.rewrite(decisions.stream, func(_ *filestore.Contents, r filestore.Record) []byte {
		if r.Seq() > loss.keptDecisions {
			return nil
		}
		return r
	})
	if err != nil {
		return err
	}
	return k.rewrite(inputs.stream, loss.fillGaps)
}

// fillGaps puts before an input those that stand for a gap there. The allocator rejects each for its subject.
func (l Loss) fillGaps(block *filestore.Contents, r filestore.Record) (records []byte) {
	inputs := l.logs[inputLog]
	if !r.IsMessage() && r.Seq() > inputs.whole() { // or NATS would delete what takes its place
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
func (k *Keeper) rewrite(stream filestore.Stream, edit func(*filestore.Contents, filestore.Record) []byte) error {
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
		if _, err := k.keep(contents); err != nil {
			return err
		}
		if err := contents.Replace(edited); err != nil {
			return err
		}
	}
	return nil
}
