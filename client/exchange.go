package client

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/allot/allot/events"
)

// call is an input, and the answer to be filled in for it.
type call struct {
	*outgoing
	answer *Answer
}

func (c call) resent() bool { return c.copies > 1 }

// exchange delivers inputs, and fills in their answers from the decisions on a topic.
//
// It reads the decisions with a query, not a subscription. A subscription can miss a decision. It also
// cannot tell when a step is over, since the decision marked last may be on another user's subject.
func (c *Client) exchange(ctx context.Context, topic string, calls ...call) error {
	// Querying first also avoids storing an input when no server is running.
	before, err := c.Now(ctx)
	if err != nil {
		return err
	}
	return c.exchangeAfter(ctx, before.N, topic, calls...)
}

// exchangeAfter is exchange, given the N of a decision made before any of the inputs was first sent.
func (c *Client) exchangeAfter(ctx context.Context, after uint64, topic string, calls ...call) error {
	if err := c.link.deliver(ctx, outgoingOf(calls)...); err != nil {
		return err
	}
	return c.collect(ctx, after, topic, calls)
}

func outgoingOf(calls []call) []*outgoing {
	pending := make([]*outgoing, len(calls))
	for i := range calls {
		pending[i] = calls[i].outgoing
	}
	return pending
}

// collect fills in the answers to inputs that are stored.
func (c *Client) collect(ctx context.Context, after uint64, topic string, calls []call) error {
	r := c.newReader(after, topic)
	if len(calls) == 1 && !calls[0].resent() {
		r.q.Cause = calls[0].seq
	}
	return r.collect(ctx, calls)
}

// reader makes one pass over the decisions on a topic, and fills in the answers of successive sets of calls.
type reader struct {
	client *Client
	q      events.DecisionsQuery
	unread []events.Decision
	// seen is the last decision fetched. whole is the last input whose decisions have all been fetched.
	seen, whole uint64
}

func (c *Client) newReader(after uint64, topic string) *reader {
	return &reader{client: c, q: events.DecisionsQuery{After: after, Topic: topic}, seen: after}
}

// collect fills in the answers of calls. Their inputs must have been stored after the inputs of any earlier collect.
func (r *reader) collect(ctx context.Context, calls []call) error {
	first := uint64(math.MaxUint64)
	for _, one := range calls {
		first, r.q.Await = min(first, one.seq), max(r.q.Await, one.seq)
	}
	routes := newRouter(calls)
	for {
		for ; len(r.unread) > 0 && r.unread[0].Cause <= r.q.Await; r.unread = r.unread[1:] {
			routes.add(r.unread[0])
		}
		if len(r.unread) > 0 || r.whole >= r.q.Await {
			routes.preferFirstCopies()
			return nil
		}
		if err := r.fetch(ctx, first); errors.Is(err, ErrTrimmed) {
			return fmt.Errorf("the input was stored and decided, but its answer is gone: %w", err)
		} else if err != nil {
			return err
		}
	}
}

// fetch reads the next page. A trim is an error only if it removed decisions of the input first, or of a later one.
func (r *reader) fetch(ctx context.Context, first uint64) error {
	page, err := r.client.nextDecisions(ctx, &r.q)
	switch {
	case errors.Is(err, ErrTrimmed) && r.q.After != 0:
		r.q.After = 0 // the trimmed decisions may all belong to earlier inputs
		return nil
	case err != nil:
		return err
	case page.Trimmed != nil && page.Trimmed.Seq >= first:
		return trimmedThrough(page.Trimmed)
	case !page.More:
		r.whole = page.Seq
	}
	r.unread = slices.DeleteFunc(page.Decisions, func(d events.Decision) bool { return d.N <= r.seen })
	r.seen = max(r.seen, r.q.After)
	return nil
}

// router adds each decision to the answer of the call that caused it.
type router struct {
	resent  []call
	byCause map[uint64]*Answer
	// firstCopies are the answers to earlier copies of resent requests, which were stored although their acks were lost.
	firstCopies map[events.RequestID]*Answer
}

func newRouter(calls []call) *router {
	r := &router{byCause: make(map[uint64]*Answer, len(calls)), firstCopies: map[events.RequestID]*Answer{}}
	for _, c := range calls {
		r.byCause[c.seq] = c.answer
		if c.resent() {
			r.resent = append(r.resent, c)
		}
	}
	return r
}

func (r *router) add(d events.Decision) {
	if accepted, ok := d.Fact.(*events.Accepted); ok && r.byCause[d.Cause] == nil &&
		slices.ContainsFunc(r.resent, func(c call) bool { return c.submits(accepted.Request) }) {
		first := &Answer{Request: accepted.Request}
		r.byCause[d.Cause], r.firstCopies[accepted.Request] = first, first
	}
	if answer := r.byCause[d.Cause]; answer != nil {
		answer.add(d)
	}
}

func (c call) submits(id events.RequestID) bool {
	return c.kind == events.InputRequest && c.answer.Request == id
}

// preferFirstCopies replaces a "duplicate" answer that the client's own resend caused with the answer to the first copy.
func (r *router) preferFirstCopies() {
	for _, c := range r.resent {
		if first := r.firstCopies[c.answer.Request]; first != nil && c.answer.Duplicate {
			*c.answer = *first
			delete(r.firstCopies, first.Request)
		}
	}
}
