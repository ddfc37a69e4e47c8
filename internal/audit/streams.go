package audit

import (
	"bytes"
	"context"
	"strconv"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/chain"
	"github.com/allot/allot/internal/journal/logfile"
	"github.com/allot/allot/snapshot"
)

// Source reads stored logs, which may have been trimmed. [journal.Journal] implements it.
type Source interface {
	journal.Source
	Opening(context.Context) (*snapshot.Checkpoint, error)
}

// Streams returns the stored logs, from their opening to their current end. A server may keep writing to them meanwhile.
func Streams(ctx context.Context, source Source) (Logs, error) {
	opening, err := source.Opening(ctx)
	if err != nil {
		return Logs{}, err
	}
	from := journal.Start(opening)
	// Find the end of the decisions first, so that every decision that is read has its input.
	decisionEnd, err := source.End(ctx, journal.DecisionLog)
	if err != nil {
		return Logs{}, err
	}
	inputEnd, err := source.End(ctx, journal.InputLog)
	return Logs{
		live: true,
		inputs: func(yield func(logfile.Entry, error) bool) {
			if opening != nil && !yield(logfile.Entry{Message: events.Message{Seq: from.Input}, Checkpoint: opening}, nil) {
				return
			}
			source.Read(ctx, journal.InputLog, from.Input, inputEnd.Seq)(func(r journal.Record, err error) bool {
				return yield(logfile.Entry{Message: r.Message}, err)
			})
		},
		decisions: func(yield func(entry, error) bool) {
			source.Read(ctx, journal.DecisionLog, from.Sequence(from.N), decisionEnd.Seq)(func(r journal.Record, err error) bool {
				return yield(newEntry(r), err)
			})
		},
	}, err
}

func newEntry(r journal.Record) entry {
	e := entry{place: r.Seq, subject: r.Subject, data: r.Data, labelled: r.Chain != "" || r.Rules != ""}
	var badChain, badRules error
	e.chain, badChain = chain.Parse(r.Chain)
	e.rules, badRules = strconv.Atoi(r.Rules)
	e.n, e.cause = leadingNumbers(r.Data)
	if e.cause == 0 {
		d, _ := events.DecodeDecision(r.Data)
		e.n, e.cause = d.N, d.Cause
	}
	e.foreign = badChain != nil || badRules != nil || e.n == 0
	return e
}

// leadingNumbers reads n and cause if they are the first two keys, as in every decision that Allot writes. Otherwise it returns zeros.
func leadingNumbers(body []byte) (n, cause uint64) {
	decoder := msgpack.GetDecoder()
	defer msgpack.PutDecoder(decoder)
	decoder.Reset(bytes.NewReader(body))
	number := func(want string) uint64 {
		key := make([]byte, len(want))
		if length, err := decoder.DecodeBytesLen(); err != nil || length != len(key) || decoder.ReadFull(key) != nil || string(key) != want {
			return 0
		}
		value, _ := decoder.DecodeUint64()
		return value
	}
	if _, err := decoder.DecodeMapLen(); err != nil {
		return 0, 0
	}
	n = number("n")
	if n == 0 {
		return 0, 0
	}
	return n, number("cause")
}
