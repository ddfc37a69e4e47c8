package journal

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/events"
)

// Forward starts to append an input as its sender wrote it, and returns a function that waits for its sequence.
// Inputs are stored in the order of the calls.
func (j *Journal) Forward(m events.Message) (stored func(context.Context) (uint64, error), err error) {
	future, err := j.js.PublishAsync(m.Subject, m.Data, jetstream.WithRetryAttempts(0)) // a retry would change the order
	return func(ctx context.Context) (uint64, error) {
		select {
		case ack := <-future.Ok():
			j.ends[InputLog].raise(ack.Sequence)
			return ack.Sequence, nil
		case err := <-future.Err():
			return 0, err
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	}, err
}
