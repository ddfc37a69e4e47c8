package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/allot/allot/events"
)

// maxInFlight is the most inputs of one call that await their acks. Even at the largest
// size, that many fill only half of a stream's queue.
const maxInFlight = 256

// Input is a body, and the user or node that sends it.
type Input struct {
	// Sender defaults to the client's name.
	Sender string
	Body   events.Body
}

// Publish stores inputs in the log, pipelined, and returns without waiting for
// what is decided. It is the cheap way to speak for many nodes at once. An
// input whose ack is lost is sent again, and so may be stored twice.
func (c *Client) Publish(ctx context.Context, inputs ...Input) error {
	for window := range slices.Chunk(inputs, maxInFlight) {
		pending := make([]*outgoing, len(window))
		for i, in := range window {
			var err error
			pending[i], err = c.encodeInput(in)
			if err != nil {
				return err
			}
		}
		if err := c.link.deliver(ctx, pending...); err != nil {
			return err
		}
	}
	return nil
}

// outgoing is an encoded input on its way to the log.
type outgoing struct {
	kind events.InputKind
	msg  *nats.Msg
	seq  uint64 // once it is acknowledged
	// copies counts the times that the input was sent and not refused. Any of those copies may have been stored.
	copies int
}

func (c *Client) encodeInput(in Input) (*outgoing, error) {
	in.Sender = cmp.Or(in.Sender, c.name)
	if err := checkSender(in.Sender); err != nil {
		return nil, err
	}
	msg := &nats.Msg{Subject: c.link.cluster.InputSubject(in.Body.Kind(), in.Sender), Data: events.Encode(in.Body)}
	// A body this large might not reach the allocator, so reject it here with the error that the allocator would give.
	if len(msg.Data) > events.MaxConfigBytes {
		return nil, events.Message{Subject: msg.Subject, Data: msg.Data}.Decode().Body.(*events.Error)
	}
	return &outgoing{kind: in.Body.Kind(), msg: msg}, nil
}

// deliver sends inputs until each is acknowledged.
func (l *link) deliver(ctx context.Context, pending ...*outgoing) error {
	return l.retry(ctx, func(ctx context.Context) error { return l.send(ctx, pending...) })
}

// send publishes, once and in order, the inputs that are not yet acknowledged, and waits for their acks.
func (l *link) send(ctx context.Context, pending ...*outgoing) error {
	unsent := slices.DeleteFunc(slices.Clone(pending), func(one *outgoing) bool { return one.seq != 0 })
	subjects := make([]string, len(unsent))
	for i, one := range unsent {
		subjects[i] = one.msg.Subject
	}
	err := l.denials.guard(ctx, subjects, func(ctx context.Context) error { return l.publish(ctx, unsent) })
	return explainOverload(err, pending)
}

// A broker syncs to disk once for each message, but only once for an atomic batch. A batch has a fixed cost of a few messages.
const (
	minBatch      = 16
	maxBatchBytes = 4 << 20
)

func (l *link) publish(ctx context.Context, unsent []*outgoing) error {
	size := 0
	for _, one := range unsent {
		size += len(one.msg.Data)
	}
	if len(unsent) >= minBatch && size <= maxBatchBytes {
		// A stream limits its concurrent batches. It stores nothing of a refused batch, so the inputs can then be sent singly.
		err := l.publishBatch(ctx, unsent)
		if !refused(err) {
			return err
		}
		for _, one := range unsent {
			one.copies--
		}
	}
	return l.publishEach(ctx, unsent)
}

func (l *link) publishBatch(ctx context.Context, unsent []*outgoing) error {
	messages := make([]*nats.Msg, len(unsent))
	for i, one := range unsent {
		messages[i] = one.msg
		one.copies++
	}
	// With AckFirst, the library would wait for the first ack even after the context ended.
	ack, err := jetstreamext.PublishMsgBatch(ctx, l.publisher, messages, jetstreamext.BatchFlowControl{AckFirst: false})
	if err != nil {
		return fmt.Errorf("storing inputs: %w", err)
	}
	for i, one := range unsent {
		one.seq = ack.Sequence - uint64(len(unsent)-1-i)
	}
	return nil
}

func (l *link) publishEach(ctx context.Context, unsent []*outgoing) error {
	acks := make([]jetstream.PubAckFuture, len(unsent))
	for i, one := range unsent {
		var err error
		// The library's own retries would change the order.
		acks[i], err = l.publisher.PublishMsgAsync(one.msg, jetstream.WithRetryAttempts(0))
		if err != nil {
			return err
		}
		one.copies++
	}
	// Read every ack even after a refusal: later inputs may have been stored, and must not be sent again.
	var first error
	for i, future := range acks {
		select {
		case ack := <-future.Ok():
			unsent[i].seq = ack.Sequence
		case err := <-future.Err():
			if refused(err) {
				unsent[i].copies--
			}
			first = cmp.Or(first, fmt.Errorf("storing an input: %w", err))
		case <-ctx.Done():
			return cmp.Or(first, ctx.Err())
		}
	}
	return first
}

// refused reports whether the broker has said that it did not store a message.
func refused(err error) bool {
	_, ok := errors.AsType[*jetstream.APIError](err)
	return ok
}

// ErrOverloaded is wrapped by the error of a call whose inputs the cluster refused for all of
// [Options.Patience]. Either the cluster's log or disk is full, or inputs arrive faster than it can store them.
//
// Until then, the call backs off and retries. It passes the first refusal to the connection's
// error handler, on the caller's goroutine, so that a program can say why it waits.
var ErrOverloaded = errors.New("the cluster takes no inputs just now")

// overloads describes the JetStream errors that are temporary.
var overloads = map[jetstream.ErrorCode]string{
	10002: "the account has used up its storage on the broker",
	10023: "the broker has used up its storage",
	10077: "the input log is full",
	10167: "inputs come faster than the broker can store them",
}

// explainOverload turns an overload into an error that says which inputs were stored. It returns any other error unchanged.
func explainOverload(err error, pending []*outgoing) error {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	if !ok || overloads[refusal.ErrorCode] == "" {
		return err
	}
	return &overload{refusal, describeStored(pending)}
}

type overload struct {
	refusal *jetstream.APIError
	stored  string
}

func (o *overload) Error() string {
	return fmt.Sprintf("%v: %s (%s); %s", ErrOverloaded, overloads[o.refusal.ErrorCode], o.refusal.Description, o.stored)
}

func (o *overload) Unwrap() []error { return []error{ErrOverloaded, o.refusal} }

func describeStored(pending []*outgoing) string {
	unstored := 0
	for _, one := range pending {
		if one.seq != 0 {
			continue
		}
		if one.copies > 0 {
			return "an earlier attempt got no answer, and may have been stored"
		}
		unstored++
	}
	if len(pending) == 1 {
		return "the input was not stored"
	}
	return fmt.Sprintf("%d of the %d inputs under way were not stored", unstored, len(pending))
}
