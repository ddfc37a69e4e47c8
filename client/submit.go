package client

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/allot/allot/events"
)

// Submit sends a request, and returns as soon as it is placed, vetoed or
// rejected. Like every call that returns one Answer, it reports a rejection as
// its error too.
func (c *Client) Submit(ctx context.Context, request events.Request) (Answer, error) {
	var only Answer
	for answer, err := range c.SubmitAll(ctx, []events.Request{request}) {
		if err != nil {
			return Answer{}, err
		}
		only = answer
	}
	return only, only.Err()
}

// SubmitAll sends requests, pipelined, and yields their answers in the same
// order. A rejection is in its Answer, and does not stop the rest; an error
// does. Requests are sent a few hundred ahead of the loop that takes the answers.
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
		for window := range slices.Chunk(submissions, maxInFlight) {
			answers, err := c.submit(ctx, window)
			if err != nil {
				yield(Answer{}, err)
				return
			}
			for _, answer := range answers {
				if !yield(answer, nil) {
					return
				}
			}
		}
	}
}

func (c *Client) submit(ctx context.Context, submissions []Submission) ([]Answer, error) {
	answers := make([]Answer, len(submissions))
	var calls []call
	// This one pattern takes in request.<user>, veto.<user> and allocation.<user>.*.
	topic := "*." + events.Token(c.name)
	for i, s := range submissions {
		user, answer := cmp.Or(s.User, c.name), &answers[i]
		if err := checkSender(user); err != nil {
			return nil, err
		}
		if user != c.name {
			topic = ""
		}
		answer.Request = events.NewRequestID(user, s.Request.ID)
		one, err := c.seal(Input{Sender: user, Body: s.Request})
		if refusal, ok := errors.AsType[*events.Error](err); ok {
			answer.Rejected = &events.Rejected{User: user, Request: answer.Request, Code: refusal.Code, Message: refusal.Error()}
			continue
		}
		calls = append(calls, call{one, answer})
	}
	return answers, c.exchange(ctx, topic, calls...)
}

// Update changes the count or the priority of a request.
func (c *Client) Update(ctx context.Context, update events.Update) (Answer, error) {
	return c.step(ctx, &update, update.Request)
}

// Release hands an allocation back. It is not replaced.
func (c *Client) Release(ctx context.Context, allocation events.AllocationID) (Answer, error) {
	request, _ := allocation.Split()
	return c.step(ctx, &events.Release{Allocation: allocation}, request)
}

// Cancel drops what waits of a request, and releases what runs.
func (c *Client) Cancel(ctx context.Context, request events.RequestID) (Answer, error) {
	return c.step(ctx, &events.Cancel{Request: request}, request)
}

// SetMaintenance puts a node in a mode of maintenance, or takes it out with [events.ModeNone].
func (c *Client) SetMaintenance(ctx context.Context, node string, mode events.Mode) (Answer, error) {
	return c.step(ctx, &events.Maintenance{Node: node, Mode: mode}, "")
}

// Configure replaces the cluster's whole configuration.
func (c *Client) Configure(ctx context.Context, config *events.Config) (Answer, error) {
	return c.step(ctx, cmp.Or(config, &events.Config{}), "")
}

// step sends one input, and returns its whole step, on whatever topics that was published.
func (c *Client) step(ctx context.Context, body events.Body, about events.RequestID) (Answer, error) {
	one, err := c.seal(Input{Body: body})
	if err != nil {
		return Answer{}, err
	}
	answer := Answer{Request: about}
	if err := c.exchange(ctx, "", call{one, &answer}); err != nil {
		return Answer{}, err
	}
	return answer, answer.Err()
}
