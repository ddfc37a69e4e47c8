package projector

import (
	"context"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/ledger"
)

// Chronicle is the story of a request at one moment, whose decisions can be read from any position.
type Chronicle struct {
	events.Story
	at      events.Moment
	ledger  *ledger.Ledger
	numbers []uint64
}

// Chronicle returns the story of the latest request with an id. It has no payloads.
func (p *Projector) Chronicle(ctx context.Context, id events.RequestID) (*Chronicle, error) {
	reply, err := p.As("").Ask(ctx, &events.HistoryQuery{Request: id, Limit: 1})
	if err != nil {
		return nil, err
	}
	history := reply.(*events.HistoryReply)
	c := &Chronicle{Story: history.Story, at: history.Moment, ledger: p.ledger}
	c.numbers, err = p.ledger.StoryNumbers(ctx, c.at, &c.Story)
	return c, err
}

// WaitUntil counts the current wait up to a time. It would otherwise end at the last input.
func (c *Chronicle) WaitUntil(now events.Time) {
	for i, wait := range c.Waits {
		if wait.Verdict == c.Verdict {
			c.Waits[i].Millis += int64(max(0, now-c.at.Time))
		}
	}
}

// Len counts the decisions.
func (c *Chronicle) Len() int { return len(c.numbers) }

// Decisions returns those from one position up to, but not including, another.
func (c *Chronicle) Decisions(ctx context.Context, from, to int) ([]events.Decision, error) {
	if from >= to {
		return nil, nil
	}
	return c.after(ctx, c.numbers[from]-1, to-from)
}

// Terms returns the decision that accepted the request, or nil if there was none or it has been trimmed.
func (c *Chronicle) Terms(ctx context.Context) (*events.Accepted, error) {
	if c.Accepted == 0 {
		return nil, nil
	}
	first, err := c.after(ctx, c.Accepted-1, 1)
	if len(first) == 0 {
		return nil, err
	}
	terms, _ := first[0].Fact.(*events.Accepted)
	return terms, err
}

func (c *Chronicle) after(ctx context.Context, n uint64, count int) (decisions []events.Decision, err error) {
	_, err = c.ledger.Story(ctx, c.at, ledger.StoryPart{Request: c.Request, After: n}, func(d events.Decision) bool {
		decisions = append(decisions, d)
		return len(decisions) < count
	})
	return decisions, err
}

// Dependents returns the requests that a live request blocks, directly or through others, the oldest first.
func (p *Projector) Dependents(id events.RequestID) []events.RequestID {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state.Dependents(id)
}
