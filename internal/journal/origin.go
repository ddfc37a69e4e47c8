package journal

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/internal/journal/chain"
	"github.com/allot/allot/snapshot"
)

var errNotInLogs = errors.New("the position is not in these logs")

// Origin returns what ties a checkpoint at a position to these logs. The position must have at least one decision.
func (j *Journal) Origin(ctx context.Context, at Position) (snapshot.Origin, error) {
	input, inputsCreated, err := j.get(ctx, InputLog, at.Input)
	if err != nil {
		return snapshot.Origin{}, err
	}
	decision, decisionsCreated, err := j.get(ctx, DecisionLog, at.Sequence(at.N))
	if err != nil {
		return snapshot.Origin{}, err
	}
	if decision.Chain != chain.Hash(at.Chain).String() {
		return snapshot.Origin{}, fmt.Errorf("%w: decision %d differs", errNotInLogs, at.N)
	}
	return snapshot.Origin{
		InputsCreated:    inputsCreated,
		DecisionsCreated: decisionsCreated,
		LastInput:        chain.Input(chain.Hash{}, input.Message),
	}, nil
}

// Belongs reports whether a checkpoint was taken from these logs, at a position that they still contain.
func (j *Journal) Belongs(ctx context.Context, h snapshot.Header) (bool, error) {
	origin, err := j.Origin(ctx, h.Position)
	if errors.Is(err, errNotInLogs) {
		return false, nil
	}
	return err == nil && origin.LastInput == h.Origin.LastInput, err
}

// Chain returns the chain value of decision n, which must be at or before the position.
func (j *Journal) Chain(ctx context.Context, at Position, n uint64) (string, error) {
	record, _, err := j.get(ctx, DecisionLog, at.Sequence(n))
	return record.Chain, err
}

// get returns one message, and when its stream was made.
func (j *Journal) get(ctx context.Context, which Stream, seq uint64) (record Record, created int64, err error) {
	stream, err := j.logStream(ctx, which)
	if err != nil {
		return Record{}, 0, err
	}
	message, err := j.getMessage(ctx, which, extentOf(stream.CachedInfo()), seq)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		err = fmt.Errorf("%w: %s has no message %d", errNotInLogs, stream.CachedInfo().Config.Name, seq)
	}
	if err != nil {
		return Record{}, 0, err
	}
	j.ends[which].raise(seq)
	// A checkpoint's origin replaces each invalid UTF-8 byte with U+FFFD. The chain differs: it replaces each run of them.
	message.Subject = string([]rune(message.Subject))
	return newRecord(message), stream.CachedInfo().Created.UnixNano(), nil
}
