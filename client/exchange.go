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
	*letter
	answer *Answer
}

func (c call) resent() bool { return c.copies > 1 }

// exchange delivers inputs, and fills in their answers from the decisions on a topic.
//
// It reads those with a query, and has no subscription. A subscription can miss
// a decision, and cannot tell when a step is over, since the one marked last
// may be on another user's subject.
func (c *Client) exchange(ctx context.Context, topic string, calls ...call) error {
	// Asking first also keeps an input out of a log that nobody serves.
	before, err := c.Now(ctx)
	if err != nil {
		return err
	}
	return c.exchangeAfter(ctx, before.N, topic, calls...)
}

// exchangeAfter is given a decision from before any of the inputs was first sent.
func (c *Client) exchangeAfter(ctx context.Context, after uint64, topic string, calls ...call) error {
	if err := c.link.deliver(ctx, lettersOf(calls)...); err != nil {
		return err
	}
	return c.collect(ctx, after, topic, calls)
}

func lettersOf(calls []call) []*letter {
	letters := make([]*letter, len(calls))
	for i := range calls {
		letters[i] = calls[i].letter
	}
	return letters
}

// collect fills in the answers to inputs that are stored.
func (c *Client) collect(ctx context.Context, after uint64, topic string, calls []call) error {
	r := c.newReader(after, topic)
	if len(calls) == 1 && !calls[0].resent() {
		r.q.Cause = calls[0].seq
	}
	return r.collect(ctx, calls)
}

// reader goes through the decisions on a topic once, for one set of calls after another.
type reader struct {
	client *Client
	q      events.DecisionsQuery
	unread []events.Decision
	// seen is the last decision that has been fetched, and whole the last input all of whose decisions have.
	seen, whole uint64
}

func (c *Client) newReader(after uint64, topic string) *reader {
	return &reader{client: c, q: events.DecisionsQuery{After: after, Topic: topic}, seen: after}
}

// collect fills in the answers to inputs that were stored after those of any earlier call.
func (r *reader) collect(ctx context.Context, calls []call) error {
	first := uint64(math.MaxUint64)
	for _, one := range calls {
		first, r.q.Await = min(first, one.seq), max(r.q.Await, one.seq)
	}
	sorter := newSorter(calls)
	for {
		for ; len(r.unread) > 0 && r.unread[0].Cause <= r.q.Await; r.unread = r.unread[1:] {
			sorter.add(r.unread[0])
		}
		if len(r.unread) > 0 || r.whole >= r.q.Await {
			sorter.preferFirstCopies()
			return nil
		}
		if err := r.fetch(ctx, first); errors.Is(err, ErrTrimmed) {
			return fmt.Errorf("the input was stored and decided, but its answer is gone: %w", err)
		} else if err != nil {
			return err
		}
	}
}

// fetch reads a page. The decisions of inputs before first may have been trimmed away.
func (r *reader) fetch(ctx context.Context, first uint64) error {
	page, err := r.client.nextDecisions(ctx, &r.q)
	switch {
	case errors.Is(err, ErrTrimmed) && r.q.After != 0:
		r.q.After = 0 // what is gone may all be of earlier inputs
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

// sorter gives each decision to the call that caused it.
type sorter struct {
	resent  []call
	byCause map[uint64]*Answer
	// firstCopies are the answers to requests that were stored, though their acks were lost.
	firstCopies map[events.RequestID]*Answer
}

func newSorter(calls []call) *sorter {
	s := &sorter{byCause: make(map[uint64]*Answer, len(calls)), firstCopies: map[events.RequestID]*Answer{}}
	for _, c := range calls {
		if s.byCause[c.seq] = c.answer; c.resent() {
			s.resent = append(s.resent, c)
		}
	}
	return s
}

func (s *sorter) add(d events.Decision) {
	if accepted, ok := d.Fact.(*events.Accepted); ok && s.byCause[d.Cause] == nil &&
		slices.ContainsFunc(s.resent, func(c call) bool { return c.submits(accepted.Request) }) {
		first := &Answer{Request: accepted.Request}
		s.byCause[d.Cause], s.firstCopies[accepted.Request] = first, first
	}
	if answer := s.byCause[d.Cause]; answer != nil {
		answer.add(d)
	}
}

func (c call) submits(id events.RequestID) bool {
	return c.kind == events.InputRequest && c.answer.Request == id
}

// preferFirstCopies spares a caller who submitted once from being told of a duplicate.
func (s *sorter) preferFirstCopies() {
	for _, c := range s.resent {
		if first := s.firstCopies[c.answer.Request]; first != nil && c.answer.Duplicate {
			*c.answer = *first
			delete(s.firstCopies, first.Request)
		}
	}
}
