// Package archive writes the logs to a folder: the parts that retention trims, or an export. A span, the stretch
// from a checkpoint to the end of a later step, is two files in the formats of 'allot export' and 'allot export --decisions'.
package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/allot/allot/internal/fsutil"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/chain"
	"github.com/allot/allot/internal/journal/logfile"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/snapshot"
)

// Write stores the span that starts after the checkpoint from, or at the start of the logs if that is nil,
// and ends at to. When it returns nil, the span is complete, verified against to's hashes, and synced.
//
// A span's name is derived from its content, so writing a span twice is harmless, and no span overwrites a different one.
func Write(ctx context.Context, dir string, log *journal.Journal, from *snapshot.Checkpoint, to journal.Position) error {
	s, err := describe(ctx, log, from, to)
	if err != nil {
		return err
	}
	if err := prepareFolder(dir, s.cluster); err != nil {
		return err
	}
	inputs, err := stage(dir, s.cluster, func(w io.Writer) error { return writeInputs(ctx, w, log, from, to) })
	if err != nil {
		return err
	}
	defer os.Remove(inputs)
	decisions, err := stage(dir, s.cluster, func(w io.Writer) error { return writeDecisions(ctx, w, log, journal.Start(from), to) })
	if err != nil {
		return err
	}
	defer os.Remove(decisions)
	// Readers find a span by its inputs file, so that is renamed last.
	if err := fsutil.RenameSynced(decisions, s.path(dir, decisionsSuffix)); err != nil {
		return err
	}
	return fsutil.RenameSynced(inputs, s.path(dir, inputsSuffix))
}

func describe(ctx context.Context, log *journal.Journal, from *snapshot.Checkpoint, to journal.Position) (span, error) {
	start := journal.Start(from)
	// An empty span is named after its checkpoint's own input, which a trim keeps.
	for first, err := range log.Read(ctx, journal.InputLog, min(start.Input, to.Input-1), to.Input) {
		if from != nil {
			first.Time = max(first.Time, from.Image.Header.Now) // the log's clock never goes back
		}
		return newSpan(first.Message, start, to), err
	}
	return span{}, errors.New("the log has no input")
}

func writeInputs(ctx context.Context, w io.Writer, log *journal.Journal, from *snapshot.Checkpoint, to journal.Position) error {
	if err := logfile.WriteOpening(w, from); err != nil {
		return err
	}
	start := journal.Start(from)
	hash := chain.Hash(start.InputHash)
	for record, err := range log.Read(ctx, journal.InputLog, start.Input, to.Input) {
		if err == nil {
			err = logfile.Write(w, record.Message)
		}
		if err != nil {
			return err
		}
		hash = chain.Input(hash, record.Message)
	}
	if hash != to.InputHash {
		return fmt.Errorf("%w: inputs %d to %d do not have the hash that the checkpoint after them has", journal.ErrDamaged, start.Input+1, to.Input)
	}
	return nil
}

func writeDecisions(ctx context.Context, w io.Writer, log *journal.Journal, from, to journal.Position) error {
	n, value := from.N, chain.Hash(from.Chain)
	if n < to.N {
		for stored, err := range log.Decisions(ctx, from) {
			if err == nil {
				err = WriteDecision(w, stored)
			}
			if err != nil {
				return err
			}
			n, value = stored.Decision.N, stored.Chain
			if n == to.N {
				break
			}
		}
	}
	if n != to.N || value != to.Chain {
		return fmt.Errorf("%w: the decisions after %d do not lead to the chain value that the checkpoint has for decision %d", journal.ErrDamaged, from.N, to.N)
	}
	return nil
}

// WriteDecision writes a decision as 'allot replay' does, plus the keys chain and rules.
func WriteDecision(w io.Writer, stored journal.Stored) error {
	object, err := stored.MarshalJSON()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, text.SafeJSON(object))
	return err
}
