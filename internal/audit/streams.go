package audit

import (
	"bytes"
	"context"
	"strconv"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/chain"
	"github.com/allot/allot/internal/journal"
)

// Streams are the stored logs, as far as they go now. A server may go on writing them.
func Streams(ctx context.Context, source journal.Source) (Logs, error) {
	// In this order, every decision that is read has its input.
	decisionEnd, err := source.End(ctx, journal.DecisionLog)
	if err != nil {
		return Logs{}, err
	}
	inputEnd, err := source.End(ctx, journal.InputLog)
	return Logs{
		live: true,
		inputs: func(yield func(events.Message, error) bool) {
			source.Read(ctx, journal.InputLog, 0, inputEnd.Seq)(func(r journal.Record, err error) bool { return yield(r.Message, err) })
		},
		decisions: func(yield func(entry, error) bool) {
			source.Read(ctx, journal.DecisionLog, 0, decisionEnd.Seq)(func(r journal.Record, err error) bool { return yield(newEntry(r), err) })
		},
	}, err
}

func newEntry(r journal.Record) entry {
	e := entry{place: r.Seq, subject: r.Subject, data: r.Data, labelled: r.Chain != "" || r.Rules != ""}
	var badChain, badRules error
	e.chain, badChain = chain.Parse(r.Chain)
	e.rules, badRules = strconv.Atoi(r.Rules)
	if e.n, e.cause = leadingNumbers(r.Data); e.cause == 0 {
		d, _ := events.DecodeDecision(r.Data)
		e.n, e.cause = d.N, d.Cause
	}
	e.foreign = badChain != nil || badRules != nil || e.n == 0
	return e
}

// leadingNumbers reads n and cause if they come first, as they do in all that Allot writes, and else returns zeros.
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
	if n = number("n"); n == 0 {
		return 0, 0
	}
	return n, number("cause")
}
