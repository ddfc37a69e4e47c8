package projector

import (
	"context"
	"iter"
	"slices"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/topic"
)

func (p *Projector) decisions(ctx context.Context, q *events.DecisionsQuery, asker string) (events.Reply, error) {
	pattern := topic.Parse(q.Topic)
	run, err := p.read(ctx, q, pattern)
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
	reply := &events.DecisionsReply{Moment: run.at, Decisions: page.rows, More: page.more || run.more}
	if reply.More {
		reply.N = page.last
	}
	return reply, nil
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
