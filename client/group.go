package client

import (
	"context"
	"sync"
	"time"
)

const (
	// groupSlots is how many submissions, or groups of them, may be in progress before later ones wait to form a group.
	groupSlots = 2
	// maxSlotWait bounds that wait, in case the submissions in progress are slow.
	maxSlotWait = 100 * time.Millisecond
	// groupPatience is the timeout of each of a group's queries. After it, every member continues alone.
	groupPatience = 2 * time.Second
)

// grouper groups concurrent submissions, so that they share one disk sync on the broker and one pair of queries.
//
// A group sends its inputs only once. After any failure, each caller continues alone from
// where the group stopped, so that retries and errors follow the caller's own context.
type grouper struct {
	slots chan struct{}

	mu      sync.Mutex
	forming *group
}

type group struct {
	members []*member
	done    chan struct{}

	// after is the N of a decision made before the group sent anything. It is nil if the group sent nothing.
	after    *uint64
	answered bool
}

type member struct {
	call
	ctx context.Context // the caller's
}

// exchangeGrouped is exchange for one of the client's own requests. After an error the
// caller must not read the call, since its group may still be writing to it.
func (c *Client) exchangeGrouped(ctx context.Context, one call) error {
	// An input too large for the broker would stop its group midway, and the inputs before it would be sent twice.
	if int64(len(one.msg.Data)) > c.link.conn.MaxPayload() {
		return c.exchange(ctx, c.ownTopic(), one)
	}
	select {
	case c.grouper.slots <- struct{}{}:
		defer func() { <-c.grouper.slots }()
		return c.exchange(ctx, c.ownTopic(), one)
	default:
	}
	g := c.join(&member{one, ctx})
	select {
	case <-g.done:
	case <-ctx.Done():
		return ctx.Err()
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case g.answered:
		return nil
	case g.after == nil:
		return c.exchange(ctx, c.ownTopic(), one)
	}
	*one.answer = Answer{Request: one.answer.Request}
	return c.exchangeAfter(ctx, *g.after, c.ownTopic(), one)
}

func (c *Client) join(m *member) *group {
	p := c.grouper
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.forming == nil || len(p.forming.members) == maxInFlight {
		p.forming = &group{done: make(chan struct{})}
		go c.runGroup(p.forming)
	}
	p.forming.members = append(p.forming.members, m)
	return p.forming
}

func (c *Client) runGroup(g *group) {
	defer close(g.done)
	select {
	case c.grouper.slots <- struct{}{}:
		defer func() { <-c.grouper.slots }()
	case <-time.After(maxSlotWait):
	}
	ctx, cancel := context.WithTimeout(context.Background(), groupPatience)
	defer cancel()
	before, err := c.Now(ctx)
	if calls := c.grouper.close(g); err == nil && len(calls) > 0 {
		g.after = &before.N
		g.answered = c.exchangeOnce(before.N, calls) == nil
	}
}

// close stops further calls from joining a group, and returns the calls whose callers still wait.
func (p *grouper) close(g *group) (calls []call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.forming == g {
		p.forming = nil
	}
	for _, m := range g.members {
		if m.ctx.Err() == nil {
			calls = append(calls, m.call)
		}
	}
	return calls
}

func (c *Client) exchangeOnce(after uint64, calls []call) error {
	send := func(ctx context.Context) error { return c.link.send(ctx, outgoingOf(calls)...) }
	if err := c.link.attempt(context.Background(), send); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), groupPatience)
	defer cancel()
	return c.collect(ctx, after, c.ownTopic(), calls)
}
