// Package watch follows a cluster's decisions, and keeps those about a user, a
// queue, a node or a verdict.
package watch

import (
	"slices"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/topic"
)

// Filter keeps the decisions that match all its fields. An empty field matches everything.
type Filter struct {
	Topic, User, Node string
	// Queue is a full path, and includes its descendants.
	Queue   string
	Verdict events.Verdict
}

// passes checks every field except Topic and Queue.
func (f Filter) passes(s topic.Names) bool {
	return (f.User == "" || f.User == s.Request.User() || f.User == s.Sender) &&
		(f.Node == "" || slices.Contains(s.Nodes, f.Node)) &&
		(f.Verdict == "" || f.Verdict == s.Verdict)
}

// members tracks the live requests in a queue and its descendants. Most decisions name only their request, whose queue never changes.
type members struct {
	queue    string
	requests map[events.RequestID]bool
}

// observe takes the next decision, and reports whether it is about a member.
func (m members) observe(fact events.Fact) bool {
	id := topic.NamesOf(fact).Request
	if accepted, ok := fact.(*events.Accepted); ok {
		m.place(id, accepted.Queue)
	}
	member := m.requests[id]
	if fact.Kind() == events.KindFinished {
		delete(m.requests, id)
	}
	return member
}

func (m members) place(id events.RequestID, queue string) {
	delete(m.requests, id)
	if queue == m.queue || strings.HasPrefix(queue, m.queue+".") {
		m.requests[id] = true
	}
}
