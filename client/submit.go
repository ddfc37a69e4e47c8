package client

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/allot/allot/events"
)

// A window has at most so many requests, whose usual two decisions each then make one atomic batch.
const windowRequests = 500

// Submit sends a request, and returns as soon as it is placed, vetoed or
// rejected. Like every call that returns one Answer, it reports a rejection as
// its error too. Concurrent calls are sent together, so that they share the broker's syncs.
func (c *Client) Submit(ctx context.Context, request events.Request) (Answer, error) {
	answers, calls, err := c.prepare([]Submission{{Request: &request}})
	if err == nil && len(calls) > 0 {
		err = c.exchangePooled(ctx, calls[0])
	}
	if err != nil {
		return Answer{}, err
	}
	return answers[0], answers[0].Err()
}

// SubmitAll sends requests, pipelined, and yields their answers in the same
// order. A rejection is in its Answer, and does not stop the rest; an error
// does. Requests are sent up to a thousand ahead of the loop that takes the answers.
func (c *Client) SubmitAll(ctx context.Context, requests []events.Request) iter.Seq2[Answer, error] {
	submissions := make([]Submission, len(requests))
	for i := range requests {
		submissions[i].Request = &requests[i]
	}
	return c.SubmitFor(ctx, submissions)
}

// Submission is a request, and the user whose it is.
type Submission struct {
	// User, left empty, is the client's name.
	User    string
	Request *events.Request
}

// SubmitFor is [Client.SubmitAll] for the requests of many users. The connection's permissions must allow that.
func (c *Client) SubmitFor(ctx context.Context, submissions []Submission) iter.Seq2[Answer, error] {
	return func(yield func(Answer, error) bool) {
		if err := c.submitFor(ctx, submissions, yield); err != nil {
			yield(Answer{}, err)
		}
	}
}

// submitFor has each window stored while the one before it is decided and read.
func (c *Client) submitFor(ctx context.Context, submissions []Submission, yield func(Answer, error) bool) error {
	if len(submissions) == 0 {
		return nil
	}
	before, err := c.Now(ctx)
	if err != nil {
		return err
	}
	r := c.newReader(before.N, c.topicOf(submissions))
	ctx, cancel := context.WithCancel(ctx)
	next := c.dispatch(ctx, submissions)
	defer func() {
		cancel()
		<-next.stored
	}()
	for len(submissions) > 0 {
		w := next
		if <-w.stored; w.err != nil {
			return w.err
		}
		if submissions = submissions[len(w.answers):]; len(submissions) > 0 {
			next = c.dispatch(ctx, submissions)
		}
		if err := r.collect(ctx, w.calls); err != nil {
			return err
		}
		for _, answer := range w.answers {
			if !yield(answer, nil) {
				return nil
			}
		}
	}
	return nil
}

// window is some submissions on their way to the log. It may be read once stored is closed.
type window struct {
	answers []Answer
	calls   []call
	err     error
	stored  chan struct{}
}

// dispatch starts to send the first few submissions.
func (c *Client) dispatch(ctx context.Context, submissions []Submission) *window {
	w := &window{stored: make(chan struct{})}
	w.answers, w.calls, w.err = c.prepare(submissions[:min(len(submissions), windowRequests)])
	go func() {
		defer close(w.stored)
		if w.err == nil {
			w.err = c.link.deliver(ctx, lettersOf(w.calls)...)
		}
	}()
	return w
}

// prepare returns an answer for each submission, and the calls for those that are not rejected out of hand.
// It stops early once they fill a batch.
func (c *Client) prepare(submissions []Submission) (answers []Answer, calls []call, err error) {
	answers, size := make([]Answer, len(submissions)), 0
	for i, s := range submissions {
		if size+events.MaxConfigBytes > mostBatchBytes {
			return answers[:i], calls, nil
		}
		user, answer := cmp.Or(s.User, c.name), &answers[i]
		if err := checkSender(user); err != nil {
			return nil, nil, err
		}
		answer.Request = events.NewRequestID(user, s.Request.ID)
		one, err := c.seal(Input{Sender: user, Body: s.Request})
		if refusal, ok := errors.AsType[*events.Error](err); ok {
			answer.Rejected = &events.Rejected{User: user, Request: answer.Request, Code: refusal.Code, Message: refusal.Error()}
			continue
		}
		calls, size = append(calls, call{one, answer}), size+len(one.msg.Data)
	}
	return answers, calls, nil
}

// topicOf returns a topic that has the answers to the submissions.
func (c *Client) topicOf(submissions []Submission) string {
	if slices.ContainsFunc(submissions, func(s Submission) bool { return cmp.Or(s.User, c.name) != c.name }) {
		return ""
	}
	return c.ownTopic()
}

// ownTopic is one pattern that takes in request.<user>, veto.<user> and allocation.<user>.*.
func (c *Client) ownTopic() string { return "*." + events.Token(c.name) }
