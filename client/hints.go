package client

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// patternsOf returns the NATS patterns for a topic and the topics under it. It leaves out
// patterns that no subject can match, since permissions might deny them.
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

// hints subscribes to decisions, only to learn when to query the server again. It never
// reads the messages, so a forged or missed message does no harm.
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

// wait blocks until the timeout, or until a message or a reconnection has come since the previous wait.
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

// signal sends on a channel with a buffer of one, and never blocks.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
