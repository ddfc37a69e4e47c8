package client

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// So many submissions, or groups of them, are under way before others wait to form a group.
	places = 2
	// longestGathering bounds that wait, for when those ahead are held up.
	longestGathering = 100 * time.Millisecond
	// groupPatience bounds each of a group's queries. Past it, every member goes on by itself.
	groupPatience = 2 * time.Second
)

// pool lets concurrent submissions share one sync of the broker's, and one pair of queries.
//
// A group sends its inputs only once. After any trouble each caller goes on alone from
// where the group stopped, so that retries and errors follow the caller's own context.
type pool struct {
	places chan struct{}

	mu        sync.Mutex
	gathering *group
}

type group struct {
	members []*member
	done    chan struct{}

	// after is a decision from before anything was sent. It is nil if nothing was.
	after    *uint64
	answered bool
}

type member struct {
	call
	gone <-chan struct{}
}

func (m *member) hasGone() bool {
	select {
	case <-m.gone:
		return true
	default:
		return false
	}
}

// exchangePooled is exchange for one of the client's own requests. Unless it returns nil, the call must not be read again.
func (c *Client) exchangePooled(ctx context.Context, one call) error {
	// One that the broker cannot take would stop its group midway, and those ahead of it would be sent twice.
	if int64(len(one.msg.Data)) > c.link.conn.MaxPayload() {
		return c.exchange(ctx, c.ownTopic(), one)
	}
	select {
	case c.pool.places <- struct{}{}:
		defer func() { <-c.pool.places }()
		return c.exchange(ctx, c.ownTopic(), one)
	default:
	}
	g := c.join(&member{one, ctx.Done()})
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
	p := c.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.gathering == nil || len(p.gathering.members) == maxInFlight {
		p.gathering = &group{done: make(chan struct{})}
		go c.lead(p.gathering)
	}
	p.gathering.members = append(p.gathering.members, m)
	return p.gathering
}

func (c *Client) lead(g *group) {
	defer close(g.done)
	select {
	case c.pool.places <- struct{}{}:
		defer func() { <-c.pool.places }()
	case <-time.After(longestGathering):
	}
	ctx, cancel := context.WithTimeout(context.Background(), groupPatience)
	defer cancel()
	before, err := c.Now(ctx)
	if calls := c.pool.close(g); err == nil && len(calls) > 0 {
		g.after = &before.N
		g.answered = c.exchangeOnce(before.N, calls) == nil
	}
}

// close lets no more join a group, and returns the calls of those who still wait.
func (p *pool) close(g *group) (calls []call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.gathering == g {
		p.gathering = nil
	}
	for _, m := range slices.DeleteFunc(g.members, (*member).hasGone) {
		calls = append(calls, m.call)
	}
	return calls
}

func (c *Client) exchangeOnce(after uint64, calls []call) error {
	send := func(ctx context.Context) error { return c.link.send(ctx, lettersOf(calls)...) }
	if err := c.link.attempt(context.Background(), send); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), groupPatience)
	defer cancel()
	return c.collect(ctx, after, c.ownTopic(), calls)
}
