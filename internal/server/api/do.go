package api

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/events"
)

// doPool bounds the inputs that wait for their answers. They take no turns, since they hardly compute.
const doPool = events.QueryName("do")

// messageTooLarge is JetStream's refusal of a message that is over the stream's limit.
const messageTooLarge jetstream.ErrorCode = 10054

// receiveInput stores an input from "<cluster>.do.<input>.<user>", and replies with the decisions about it. It is called
// for one message at a time, so inputs are stored in the order that they came.
func (r *responder) receiveInput(ctx context.Context, msg *nats.Msg) {
	// A sender who cannot hear the reply will see an error, and must not find that the input took effect.
	if msg.Reply != "" && (!isInbox(msg.Reply) || !r.options.Listening(msg.Reply)) {
		return
	}
	r.handle(ctx, msg, r.acceptInput, func(err error) response { return r.noAnswer(0, notStored(err)) })
}

func (r *responder) acceptInput(ctx context.Context, msg *nats.Msg) (answer func() response, err error) {
	m, err := events.DecodeDo(msg.Subject, msg.Data)
	if err != nil {
		return nil, err
	}
	t, err := r.pool(doPool).admit(ctx, m.Header().Sender, len(m.Data))
	if err != nil {
		return nil, err
	}
	before := r.options.Projector.Moment()
	stored, err := r.options.Forward(m)
	if err != nil {
		t.leave()
		return nil, err
	}
	return func() response {
		defer t.leave()
		return r.answerInput(t.ctx, m, stored, before.N)
	}, nil
}

func (s *Service) answerInput(ctx context.Context, m events.Message, stored func(context.Context) (uint64, error), after uint64) response {
	defer s.options.Metrics.timeQuery(doPool, time.Now())
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var err error
	if m.Seq, err = stored(ctx); err != nil {
		return s.noAnswer(0, explainStoring(err))
	}
	reply, err := s.options.Projector.DecisionsAbout(ctx, m.Decode(), after)
	if err != nil {
		return s.noAnswer(m.Seq, unavailable("the input is stored, but its decisions are not known yet; ask the query decisions with cause and await set to %d", m.Seq))
	}
	return response{body: encode(reply)}
}

func explainStoring(err error) *events.Error {
	switch refusal, refused := errors.AsType[*jetstream.APIError](err); {
	case refused && refusal.ErrorCode == messageTooLarge:
		return notStored(&events.Error{Code: events.CodeTooLarge, Message: refusal.Description})
	case refused:
		return notStored(errors.New(refusal.Description))
	}
	return unavailable("the broker has not said whether it stored the input (%v); it is safe to send it again", err)
}

func notStored(cause error) *events.Error {
	code := events.CodeUnavailable
	if refused, typed := errors.AsType[*events.Error](cause); typed {
		code = refused.Code
	}
	return &events.Error{Code: code, Message: fmt.Sprint("the input was not stored: ", cause)}
}

// noAnswer is the refusal of an input. Unlike that of a query, its seq is the input's.
func (s *Service) noAnswer(seq uint64, cause *events.Error) response {
	s.options.Metrics.refusals.WithLabelValues(string(cause.Code)).Inc()
	return response{code: cause.Code, body: encode(events.DoReply{Seq: seq, Error: &events.Refusal{Code: cause.Code, Message: cause.Message}})}
}
