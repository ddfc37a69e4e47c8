package projector

import (
	"context"
	"errors"
	"fmt"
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
		for _, d := range run.decisions {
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
	page.cutToSize()
	reply := &events.DecisionsReply{Moment: run.at, Decisions: page.rows, More: page.more || run.more, Trimmed: trimmed}
	if reply.More {
		reply.N = page.last
	}
	return reply, nil
}

// TrimmedError is returned by a [Log] when some of the requested decisions have been trimmed.
type TrimmedError struct {
	// Opening is the moment through which the log is trimmed.
	Opening events.Moment
}

func (e *TrimmedError) Error() string {
	return fmt.Sprintf("the log is trimmed through decision %d", e.Opening.N)
}

// readKept reads the decisions that a query asks for. If some are trimmed, a query for a specific place is
// refused. A query for the whole log starts at the log's opening instead, which is then returned as trimmed.
func (p *Projector) readKept(ctx context.Context, q events.DecisionsQuery, pattern topic.Pattern) (r decisionRange, trimmed *events.Moment, err error) {
	asked, opening := q.After, p.openingFor(&q)
	for {
		switch {
		case q.After >= opening.N:
		case q.Cause > opening.Seq: // all decisions of that input are still kept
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

// openingFor returns the moment through which the log is known to be trimmed. For a client that awaits an answer or follows a topic
// it returns zero, so that memory can serve decisions that the log has lost: such a client may be seconds behind without knowing it.
func (p *Projector) openingFor(q *events.DecisionsQuery) events.Moment {
	if p.ledger == nil || q.Await != 0 || q.Topic != "" {
		return events.Moment{}
	}
	return p.ledger.Opening()
}

// decisionRange is a series of decisions, in order. If more is false, it is complete up to the moment at.
type decisionRange struct {
	decisions []events.Decision // may be shared, so it must not be changed
	more      bool
	at        events.Moment
}

// read returns the decisions after q.After, from memory if possible and otherwise from the log.
func (p *Projector) read(ctx context.Context, q *events.DecisionsQuery, pattern topic.Pattern) (decisionRange, error) {
	p.mu.Lock()
	at, position := p.moment(), p.at
	decisions, inMemory := []events.Decision(nil), true
	if q.After < at.N {
		decisions, inMemory = p.recent.after(q.After)
	}
	p.mu.Unlock()

	if inMemory {
		return decisionRange{decisions: decisions, at: at}, nil
	}
	if p.log == nil {
		return decisionRange{}, refuse(events.CodeUnsupported, "past decisions are stored only by a server")
	}
	stored, more, err := p.log.Page(ctx, position, q.After, pattern.Filter(), rowLimit(q.Limit))
	return decisionRange{stored, more, at}, err
}

// After returns the next few decisions after n, from memory if they are there.
func (p *Projector) After(ctx context.Context, n uint64) ([]events.Decision, error) {
	run, err := p.read(ctx, &events.DecisionsQuery{After: n}, nil)
	if err != nil {
		return nil, err
	}
	return slices.Clone(run.decisions[:min(len(run.decisions), events.MaxPageRows)]), nil
}
