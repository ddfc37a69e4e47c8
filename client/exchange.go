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
	letters := make([]*letter, len(calls))
	for i := range calls {
		letters[i] = calls[i].letter
	}
	if err := c.link.deliver(ctx, letters...); err != nil {
		return err
	}
	q := events.DecisionsQuery{After: before.N, Topic: topic}
	first := uint64(math.MaxUint64)
	for _, one := range letters {
		first, q.Await = min(first, one.seq), max(q.Await, one.seq)
	}
	if len(calls) == 1 && !calls[0].resent() {
		q.Cause = q.Await
	}
	sorter := newSorter(calls)
	if err := c.readThrough(ctx, q, first, sorter.add); errors.Is(err, ErrTrimmed) {
		return fmt.Errorf("the input was stored and decided, but its answer is gone: %w", err)
	} else if err != nil {
		return err
	}
	sorter.preferFirstCopies()
	return nil
}

// readThrough visits decisions until it has seen all those of the inputs from first to the one that the query awaits.
func (c *Client) readThrough(ctx context.Context, q events.DecisionsQuery, first uint64, visit func(events.Decision)) error {
	for seen := q.After; ; seen = max(seen, q.After) {
		page, err := c.nextDecisions(ctx, &q)
		switch {
		case errors.Is(err, ErrTrimmed) && q.After != 0:
			q.After = 0 // what is gone may all be of earlier inputs
			continue
		case err != nil:
			return err
		case page.Trimmed != nil && page.Trimmed.Seq >= first:
			return trimmedThrough(page.Trimmed)
		}
		for _, d := range page.Decisions {
			if d.Cause > q.Await {
				return nil
			}
			if d.N > seen {
				visit(d)
			}
		}
		if page.Seq >= q.Await && !page.More {
			return nil
		}
	}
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
