package client

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/allot/allot/events"
)

// windowRequests is the most requests in a window. At the usual two decisions each, a window's decisions fill one atomic batch.
const windowRequests = 500

// Submit sends a request, and returns as soon as it is placed, vetoed or rejected. Like every method that returns one Answer,
// it also returns a rejection as an error. Concurrent calls are sent together, so that they share the broker's disk syncs.
//
// A dependency that finished over an hour ago is looked up in the history. It is left out if it is met, and otherwise the request is rejected.
func (c *Client) Submit(ctx context.Context, request events.Request) (Answer, error) {
	answers, calls, err := c.prepare(ctx, newDependencies(c.Views, wallClock()), []Submission{{Request: &request}})
	if err == nil && len(calls) > 0 {
		err = c.exchangeGrouped(ctx, calls[0])
	}
	if err != nil {
		return Answer{}, err
	}
	answer := answers[0].afterSearch()
	return answer, answer.Err()
}

// SubmitAll sends requests, pipelined, and yields their answers in the same order. A rejection is reported in its Answer, and
// the sequence continues. An error ends it. Sending runs up to a thousand requests ahead of the loop that reads the answers.
func (c *Client) SubmitAll(ctx context.Context, requests []events.Request) iter.Seq2[Answer, error] {
	submissions := make([]Submission, len(requests))
	for i := range requests {
		submissions[i].Request = &requests[i]
	}
	return c.SubmitFor(ctx, submissions)
}

// Submission is a request and its owner.
type Submission struct {
	// User defaults to the client's name.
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

// submitFor sends each window while it reads the answers to the previous one.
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
	after := newDependencies(c.Views, wallClock())
	next := c.dispatch(ctx, after, submissions)
	defer func() {
		cancel()
		<-next.stored
	}()
	for len(submissions) > 0 {
		w := next
		<-w.stored
		if w.err != nil {
			return w.err
		}
		submissions = submissions[len(w.answers):]
		if len(submissions) > 0 {
			next = c.dispatch(ctx, after, submissions)
		}
		if err := r.collect(ctx, w.calls); err != nil {
			return err
		}
		for _, answer := range w.answers {
			if !yield(answer.afterSearch(), nil) {
				return nil
			}
		}
	}
	return nil
}

// window is a run of submissions that are sent together. Its other fields may be read once stored is closed.
type window struct {
	answers []Answer
	calls   []call
	err     error
	stored  chan struct{}
}

// dispatch starts to send the first window of the submissions.
func (c *Client) dispatch(ctx context.Context, after *dependencies, submissions []Submission) *window {
	w := &window{stored: make(chan struct{})}
	w.answers, w.calls, w.err = c.prepare(ctx, after, submissions[:min(len(submissions), windowRequests)])
	go func() {
		defer close(w.stored)
		if w.err == nil {
			w.err = c.link.deliver(ctx, outgoingOf(w.calls)...)
		}
	}()
	return w
}

// prepare returns an answer for each submission, and a call for each that the client does
// not reject itself. It stops early, with fewer answers, once the calls fill a batch.
func (c *Client) prepare(ctx context.Context, after *dependencies, submissions []Submission) (answers []Answer, calls []call, err error) {
	answers, size := make([]Answer, len(submissions)), 0
	for i, s := range submissions {
		if size+events.MaxConfigBytes > maxBatchBytes {
			return answers[:i], calls, nil
		}
		user, answer := cmp.Or(s.User, c.name), &answers[i]
		if err := checkSender(user); err != nil {
			return nil, nil, err
		}
		answer.Request = events.NewRequestID(user, s.Request.ID)
		var one *outgoing
		request, err := after.settle(ctx, user, s.Request)
		if err == nil {
			one, err = c.encodeInput(Input{Sender: user, Body: request})
		}
		if refusal, ok := errors.AsType[*events.Error](err); ok && refusal.Code != events.CodeUnavailable {
			answer.Rejected = &events.Rejected{User: user, Request: answer.Request, Code: refusal.Code, Message: refusal.Error()}
			continue
		} else if err != nil {
			return nil, nil, err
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

// ownTopic is one pattern that matches request.<user>, veto.<user> and allocation.<user>.*.
func (c *Client) ownTopic() string { return "*." + events.Token(c.name) }
