package projector

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

func (p *Projector) decisions(ctx context.Context, q *events.DecisionsQuery, asker string) (events.Reply, error) {
	topic := parseTopic(q.Topic)
	run, err := p.read(ctx, q, topic)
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
		return (q.Cause == 0 || d.Cause == q.Cause) && d.Fact != nil && topic.covers(d.Fact.Topic())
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
func (p *Projector) read(ctx context.Context, q *events.DecisionsQuery, topic topic) (run, error) {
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
	stored, more, err := p.log.Page(ctx, position, q.After, topic.filter(), rowLimit(q.Limit))
	return run{slices.Values(stored), more, at}, err
}

// topic is the leading tokens of the topics that a query asks for. Any may be "*".
type topic []string

func parseTopic(text string) topic {
	if text == "" {
		return nil
	}
	// Whatever lies under a topic is taken in anyway, so a final > need only match one token.
	return strings.Split(strings.ReplaceAll(text, ">", "*"), ".")
}

func (t topic) covers(name string) bool {
	for _, want := range t {
		token, rest, _ := strings.Cut(name, ".")
		if token == "" || want != "*" && want != token {
			return false
		}
		name = rest
	}
	return true
}

// filter returns one NATS filter that passes all that the topic covers, and as little else as one can.
func (t topic) filter() string {
	if len(t) == 0 || t[0] == "*" {
		return ">"
	}
	whole := 2
	switch t[0] {
	case "cluster":
		whole = 1
	case "allocation":
		whole = 3
	}
	if len(t) < whole {
		return strings.Join(t, ".") + ".>"
	}
	return strings.Join(t, ".")
}
