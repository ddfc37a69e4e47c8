package projector

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/ledger"
	"github.com/allot/allot/projector/topic"
)

func (p *Projector) decisions(ctx context.Context, q *events.DecisionsQuery, asker string) (events.Reply, error) {
	pattern := topic.Parse(q.Topic)
	run, trimmed, err := p.readKept(ctx, *q, pattern)
	if err != nil {
		return nil, err
	}
	wanted := func(yield func(uint64, events.Decision) bool) {
		for d := range run.decisions {
			if q.Cause != 0 && d.Cause > q.Cause {
				run.more = false
				return
			}
			if !yield(d.N, shownTo(asker, d)) {
				return
			}
		}
	}
	page := scan(wanted, q.Limit, func(d *events.Decision) bool {
		return (q.Cause == 0 || d.Cause == q.Cause) && d.Fact != nil && pattern.Covers(d.Fact.Topic())
	})
	page.trim()
	reply := &events.DecisionsReply{Moment: run.at, Decisions: page.rows, More: page.more || run.more, Trimmed: trimmed}
	if reply.More {
		reply.N = page.last
	}
	return reply, nil
}

// TrimmedError is a [Log]'s answer when some of the decisions that it was asked for are gone.
type TrimmedError struct {
	// Opening is the moment through which the log is trimmed.
	Opening events.Moment
}

func (e *TrimmedError) Error() string {
	return fmt.Sprintf("the log is trimmed through decision %d", e.Opening.N)
}

// readKept reads from the opening of a trimmed log if the query allows that. It returns the opening if the asker needs to know.
func (p *Projector) readKept(ctx context.Context, q events.DecisionsQuery, pattern topic.Pattern) (r run, trimmed *events.Moment, err error) {
	asked, opening := q.After, p.openingFor(&q)
	for {
		switch {
		case q.After >= opening.N:
		case q.Cause > opening.Seq: // none of its decisions are gone
			q.After = opening.N
		case q.Cause != 0:
			return r, nil, ledger.NotKept(opening, "the decisions of input %d are no longer kept", q.Cause)
		case asked != 0:
			return r, nil, ledger.NotKept(opening, "after: the decisions that follow %d are no longer kept", asked)
		default:
			q.After, trimmed = opening.N, new(opening)
		}
		r, err = p.read(ctx, &q, pattern)
		gone, isTrimmed := errors.AsType[*TrimmedError](err)
		if !isTrimmed || gone.Opening.N <= q.After {
			return r, trimmed, err
		}
		opening = gone.Opening
	}
}

// openingFor returns how much of the log is known to be gone. Memory may hold
// more than the log, and that is used for those who wait for an answer or follow
// a topic: they can be seconds behind with nothing to tell them so.
func (p *Projector) openingFor(q *events.DecisionsQuery) events.Moment {
	if p.ledger == nil || q.Await != 0 || q.Topic != "" {
		return events.Moment{}
	}
	return p.ledger.Opening()
}

// run is decisions in order. Unless there are more, it reaches up to the moment.
type run struct {
	decisions iter.Seq[events.Decision]
	more      bool
	at        events.Moment
}

// read returns the decisions that follow a query's After, from memory if they are there.
func (p *Projector) read(ctx context.Context, q *events.DecisionsQuery, pattern topic.Pattern) (run, error) {
	p.mu.Lock()
	at, position := p.moment(), p.at
	entries, held := []entry(nil), true
	if q.After < at.N {
		entries, held = p.recent.after(q.After)
	}
	p.mu.Unlock()

	if held {
		return run{at: at, decisions: func(yield func(events.Decision) bool) {
			for i := 0; i < len(entries) && yield(entries[i].Decision); i++ {
			}
		}}, nil
	}
	if p.log == nil {
		return run{}, refuse(events.CodeUnsupported, "past decisions are stored only by a server")
	}
	stored, more, err := p.log.Page(ctx, position, q.After, pattern.Filter(), rowLimit(q.Limit))
	return run{slices.Values(stored), more, at}, err
}

// After returns the next few decisions after n, from memory if they are there.
func (p *Projector) After(ctx context.Context, n uint64) (decisions []events.Decision, err error) {
	run, err := p.read(ctx, &events.DecisionsQuery{After: n}, nil)
	if err != nil {
		return nil, err
	}
	for d := range run.decisions {
		if decisions = append(decisions, d); len(decisions) == events.MaxPageRows {
			break
		}
	}
	return decisions, nil
}
