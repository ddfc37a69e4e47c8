package repair

import (
	"iter"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/server/filestore"
)

// log says which of a cluster's two logs a stream is.
type log int

const (
	inputLog log = iota
	decisionLog
	noLog
)

// position has a sequence for each log.
type position [noLog]uint64

// logOf identifies a stream by its name, since one broker may have several clusters.
func logOf(stream filestore.Stream) (events.Cluster, log) {
	cluster := events.Cluster(strings.ToLower(stream.Name[:max(strings.LastIndexByte(stream.Name, '_'), 0)]))
	switch stream.Name {
	case cluster.InputStream():
		return cluster, inputLog
	case cluster.DecisionStream():
		return cluster, decisionLog
	}
	return "", noLog
}

type blockPart struct {
	filestore.Part
	block *filestore.Contents
}

func (p blockPart) isMessage() bool { return p.Record != nil && p.Record.IsMessage() }

// walk yields the parts of the blocks in order, and stops at an error.
func walk(blocks ...filestore.Block) iter.Seq2[blockPart, error] {
	return func(yield func(blockPart, error) bool) {
		for _, block := range blocks {
			contents, err := block.Read(nil)
			if err != nil {
				yield(blockPart{}, err)
				return
			}
			for part := range contents.Parts() {
				if !yield(blockPart{part, contents}, nil) {
					return
				}
			}
		}
	}
}

// checkpointIn returns the position of the checkpoint that a record of the object store describes, if it describes one.
func checkpointIn(cluster events.Cluster, r filestore.Record) (position, bool) {
	shared, ok := journal.DescribedBy(cluster, r.Subject())
	return position{shared.Input, shared.Stored}, ok
}

// newestCheckpoint returns the zero position if there is no checkpoint. Ignoring read errors is safe: more of the logs then count as needed.
func (rep *Repairer) newestCheckpoint(cluster events.Cluster) (newest position) {
	blocks, _ := filestore.Open(rep.dir, journal.CheckpointStream(cluster)).Blocks()
	for part := range walk(blocks...) {
		if !part.isMessage() {
			continue
		}
		if at, ok := checkpointIn(cluster, part.Record); ok && at[inputLog] > newest[inputLog] {
			newest = at
		}
	}
	return newest
}

// decisionIn returns the zero decision for a foreign message.
func decisionIn(r filestore.Record) events.Decision {
	decision, _ := events.DecodeDecision(r.Body())
	return decision
}
