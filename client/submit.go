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
	return func(yield func(Answer, error) bool) {
		for window := range slices.Chunk(requests, maxInFlight) {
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

func (c *Client) submit(ctx context.Context, requests []events.Request) ([]Answer, error) {
	if err := checkSender(c.name); err != nil {
		return nil, err
	}
	answers := make([]Answer, len(requests))
	var letters []*letter
	var awaiting []*Answer
	for i := range requests {
		answer := &answers[i]
		answer.Request = events.NewRequestID(c.name, requests[i].ID)
		one, err := c.seal(Input{Body: &requests[i]})
		if refusal, ok := errors.AsType[*events.Error](err); ok {
			answer.Rejected = &events.Rejected{User: c.name, Request: answer.Request, Code: refusal.Code, Message: refusal.Error()}
			continue
		}
		letters, awaiting = append(letters, one), append(awaiting, answer)
	}
	// This one pattern takes in request.<user>, veto.<user> and allocation.<user>.*.
	return answers, c.exchange(ctx, "*."+events.Token(c.name), letters, awaiting)
}

// Update changes the count or the priority of a request.
func (c *Client) Update(ctx context.Context, update events.Update) (Answer, error) {
	return c.call(ctx, &update, update.Request)
}

// Release hands an allocation back. It is not replaced.
func (c *Client) Release(ctx context.Context, allocation events.AllocationID) (Answer, error) {
	request, _ := allocation.Split()
	return c.call(ctx, &events.Release{Allocation: allocation}, request)
}

// Cancel drops what waits of a request, and releases what runs.
func (c *Client) Cancel(ctx context.Context, request events.RequestID) (Answer, error) {
	return c.call(ctx, &events.Cancel{Request: request}, request)
}

// SetMaintenance puts a node in a mode of maintenance, or takes it out with [events.ModeNone].
func (c *Client) SetMaintenance(ctx context.Context, node string, mode events.Mode) (Answer, error) {
	return c.call(ctx, &events.Maintenance{Node: node, Mode: mode}, "")
}

// Configure replaces the cluster's whole configuration.
func (c *Client) Configure(ctx context.Context, config *events.Config) (Answer, error) {
	return c.call(ctx, cmp.Or(config, &events.Config{}), "")
}

// call sends one input, and returns its whole step, on whatever topics that was published.
func (c *Client) call(ctx context.Context, body events.Body, about events.RequestID) (Answer, error) {
	one, err := c.seal(Input{Body: body})
	if err != nil {
		return Answer{}, err
	}
	answer := Answer{Request: about}
	if err := c.exchange(ctx, "", []*letter{one}, []*Answer{&answer}); err != nil {
		return Answer{}, err
	}
	return answer, answer.Err()
}

// exchange delivers letters, and fills in the answer to each.
//
// It reads the decisions with a query, and has no subscription. A subscription
// can miss a decision, and cannot tell when a step is over, since the one marked
// last may be on another user's subject.
func (c *Client) exchange(ctx context.Context, topic string, letters []*letter, answers []*Answer) error {
	// Asking first also keeps an input out of a log that nobody serves.
	before, err := c.Now(ctx)
	if err != nil {
		return err
	}
	if err := c.link.deliver(ctx, letters...); err != nil {
		return err
	}
	q := events.DecisionsQuery{After: before.N, Topic: topic}
	byCause := make(map[uint64]*Answer, len(letters))
	for i, one := range letters {
		byCause[one.seq], q.Await = answers[i], max(q.Await, one.seq)
	}
	if len(letters) == 1 {
		q.Cause = q.Await
	}
	for {
		page, err := c.nextDecisions(ctx, &q)
		if err != nil {
			return err
		}
		for _, d := range page.Decisions {
			if answer := byCause[d.Cause]; answer != nil {
				answer.add(d)
			}
		}
		// A busy log always has more, but a later input's decision shows that ours are all in.
		overtaken := len(page.Decisions) > 0 && page.Decisions[len(page.Decisions)-1].Cause > q.Await
		if overtaken || page.Seq >= q.Await && !page.More {
			return nil
		}
	}
}
