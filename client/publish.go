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

// maxInFlight bounds the inputs, of any size, of one call that await their acks. That many
// of the largest size are still only half of what a stream will queue.
const maxInFlight = 256

// Input is a body, and the user or node that sends it.
type Input struct {
	// Sender, left empty, is the client's name.
	Sender string
	Body   events.Body
}

// Publish stores inputs in the log, pipelined, and returns without waiting for
// what is decided. It is the cheap way to speak for many nodes at once. An
// input whose ack is lost is sent again, and so may be stored twice.
func (c *Client) Publish(ctx context.Context, inputs ...Input) error {
	for window := range slices.Chunk(inputs, maxInFlight) {
		letters := make([]*letter, len(window))
		for i, in := range window {
			var err error
			if letters[i], err = c.seal(in); err != nil {
				return err
			}
		}
		if err := c.link.deliver(ctx, letters...); err != nil {
			return err
		}
	}
	return nil
}

// letter is an input on its way to the log.
type letter struct {
	kind events.InputKind
	msg  *nats.Msg
	seq  uint64 // once it is acknowledged
	// copies counts the times that it was sent and not refused. Any of them may have been stored.
	copies int
}

func (c *Client) seal(in Input) (*letter, error) {
	if in.Sender == "" {
		in.Sender = c.name
	}
	if err := checkSender(in.Sender); err != nil {
		return nil, err
	}
	msg := &nats.Msg{Subject: c.link.cluster.InputSubject(in.Body.Kind(), in.Sender), Data: events.Encode(in.Body)}
	// Past the largest limit, a body might not reach the allocator to be rejected there.
	if len(msg.Data) > events.MaxConfigBytes {
		return nil, events.Message{Subject: msg.Subject, Data: msg.Data}.Decode().Body.(*events.Error)
	}
	return &letter{kind: in.Body.Kind(), msg: msg}, nil
}

// deliver sends letters until each is acknowledged.
func (l *link) deliver(ctx context.Context, letters ...*letter) error {
	return l.persist(ctx, func(ctx context.Context) error { return l.send(ctx, letters...) })
}

// send publishes, once and in order, the letters that are not yet acknowledged, and waits for their acks.
func (l *link) send(ctx context.Context, letters ...*letter) error {
	unsent := slices.DeleteFunc(slices.Clone(letters), func(one *letter) bool { return one.seq != 0 })
	subjects := make([]string, len(unsent))
	for i, one := range unsent {
		subjects[i] = one.msg.Subject
	}
	err := l.denials.guard(ctx, subjects, func(ctx context.Context) error { return l.publish(ctx, unsent) })
	return explainOverload(err, letters)
}

// A broker syncs each message to disk on its own, and an atomic batch just once, at a fixed cost of a few messages.
const (
	leastInBatch   = 16
	mostBatchBytes = 4 << 20
)

func (l *link) publish(ctx context.Context, unsent []*letter) error {
	size := 0
	for _, one := range unsent {
		size += len(one.msg.Data)
	}
	if len(unsent) >= leastInBatch && size <= mostBatchBytes {
		// A stream takes only so many batches at once, and stores nothing of one that it refuses.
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

func (l *link) publishBatch(ctx context.Context, unsent []*letter) error {
	messages := make([]*nats.Msg, len(unsent))
	for i, one := range unsent {
		messages[i] = one.msg
		one.copies++
	}
	// The library's wait for the first message's ack would not end with the context.
	ack, err := jetstreamext.PublishMsgBatch(ctx, l.publisher, messages, jetstreamext.BatchFlowControl{AckFirst: false})
	if err != nil {
		return fmt.Errorf("storing inputs: %w", err)
	}
	for i, one := range unsent {
		one.seq = ack.Sequence - uint64(len(unsent)-1-i)
	}
	return nil
}

func (l *link) publishEach(ctx context.Context, unsent []*letter) error {
	acks := make([]jetstream.PubAckFuture, len(unsent))
	for i, one := range unsent {
		var err error
		// The library's own retries would change the order.
		if acks[i], err = l.publisher.PublishMsgAsync(one.msg, jetstream.WithRetryAttempts(0)); err != nil {
			return err
		}
		one.copies++
	}
	// Those behind one that is refused may be stored, and must then not be sent again.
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
