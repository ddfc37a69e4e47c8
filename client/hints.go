package client

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// patternsOf returns the NATS patterns for a topic and those under it. It
// gives none that cannot match, since permissions might deny it.
func patternsOf(topic string) []string {
	root, rest, _ := strings.Cut(topic, ".")
	switch {
	case topic == "":
		return []string{">"}
	case strings.HasSuffix(topic, ">") || strings.Contains(rest, ".") || root == "cluster":
		return []string{topic}
	case root == "*":
		return []string{topic, topic + ".>"}
	case rest == "" || root == "allocation":
		return []string{topic + ".>"}
	}
	return []string{topic}
}

// hints says when it is worth asking the server again. What the messages hold
// is never read, so one that is foreign or missed does no harm.
type hints struct {
	link          *link
	session       context.Context
	arrived       chan struct{}
	subscriptions []*nats.Subscription
}

func (l *link) listen(patterns ...string) (*hints, error) {
	h := &hints{link: l, session: l.session(), arrived: make(chan struct{}, 1)}
	for _, pattern := range patterns {
		sub, err := l.conn.Subscribe(l.cluster.DecisionSubject(pattern), func(*nats.Msg) { signal(h.arrived) })
		if err != nil {
			h.close()
			return nil, fmt.Errorf("subscribing to %s: %w", pattern, err)
		}
		h.subscriptions = append(h.subscriptions, sub)
	}
	return h, nil
}

// wait returns after a message or a reconnection since it last returned, or else at the timeout.
func (h *hints) wait(ctx context.Context, timeout time.Duration) {
	select {
	case <-h.arrived:
	case <-h.session.Done():
		h.session = h.link.session()
	case <-time.After(timeout):
	case <-ctx.Done():
	}
}

func (h *hints) close() {
	for _, sub := range h.subscriptions {
		_ = sub.Unsubscribe() // fails only if the connection is closed, which ends it too
	}
}

// signal wakes whoever waits on a channel with room for one, and never blocks.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
