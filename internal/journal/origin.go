package journal

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/internal/chain"
	"github.com/allot/allot/snapshot"
)

// ErrElsewhere means that a position is not one of these logs.
var ErrElsewhere = errors.New("the position is not in these logs")

// Origin identifies the logs as they are at a position that is just after a decision.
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
		return snapshot.Origin{}, fmt.Errorf("%w: decision %d differs", ErrElsewhere, at.N)
	}
	return snapshot.Origin{
		InputsCreated:    inputsCreated,
		DecisionsCreated: decisionsCreated,
		LastInput:        chain.Input(chain.Hash{}, input.Message),
	}, nil
}

// get returns one message, and when its stream was made.
func (j *Journal) get(ctx context.Context, which Stream, seq uint64) (record Record, created int64, err error) {
	stream, err := j.stream(ctx, which)
	if err != nil {
		return Record{}, 0, err
	}
	info := stream.CachedInfo()
	message, err := stream.GetMsg(ctx, seq)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		err = fmt.Errorf("%w: %s has no message %d", ErrElsewhere, info.Config.Name, seq)
	}
	if err != nil {
		return Record{}, 0, err
	}
	return newRecord(message), info.Created.UnixNano(), nil
}
