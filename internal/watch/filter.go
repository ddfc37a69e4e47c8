// Package watch follows a cluster's decisions, and keeps those about a user, a
// queue, a node or a verdict. It is no promise to other programs.
package watch

import (
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// Filter keeps the decisions that pass all its parts. A part that is empty passes everything.
type Filter struct {
	Topic, User, Node string
	// Queue is a full path, and takes in the queues under it.
	Queue   string
	Verdict events.Verdict
}

// subject is whom and what a decision names.
type subject struct {
	request events.RequestID
	// sender is the user whose input it answers, where it says so.
	sender  string
	nodes   []string
	verdict events.Verdict
}

func subjectOf(fact events.Fact) subject {
	switch f := fact.(type) {
	case *events.Accepted:
		return subject{request: f.Request}
	case *events.Updated:
		return subject{request: f.Request}
	case *events.Dropped:
		return subject{request: f.Request}
	case *events.Finished:
		return subject{request: f.Request}
	case *events.Stalled:
		return subject{request: f.Request}
	case *events.VetoCleared:
		return subject{request: f.Request}
	case *events.Vetoed:
		return subject{request: f.Request, verdict: f.Verdict}
	case *events.Duplicate:
		return subject{request: f.Request, sender: f.User}
	case *events.Rejected:
		return subject{request: f.Request, sender: f.User, nodes: []string{f.Node}}
	case *events.Allocated:
		return subject{request: f.Request, nodes: []string{f.Node}}
	case *events.Preempting:
		return subject{request: f.Request, nodes: []string{f.Node}}
	case *events.Released:
		return subject{request: f.Request, nodes: []string{f.Node}}
	case *events.Reserved:
		return subject{request: f.Request, nodes: f.Nodes}
	case *events.Unreserved:
		return subject{request: f.Request, nodes: f.Nodes}
	case *events.NodeJoined:
		return subject{nodes: []string{f.Node}}
	case *events.NodeChanged:
		return subject{sender: f.By, nodes: []string{f.Node}}
	case *events.NodeLost:
		return subject{sender: f.By, nodes: []string{f.Node}}
	case *events.Configured:
		return subject{sender: f.By}
	}
	return subject{}
}

// passes leaves the topic and the queue aside.
func (f Filter) passes(s subject) bool {
	return (f.User == "" || f.User == s.request.User() || f.User == s.sender) &&
		(f.Node == "" || slices.Contains(s.nodes, f.Node)) &&
		(f.Verdict == "" || f.Verdict == s.verdict)
}

// members are the live requests in and under a queue. Most decisions name only
// their request, which keeps its queue from its acceptance to its end.
type members struct {
	queue    string
	requests map[events.RequestID]bool
}

// observe takes the next decision, and reports whether it is about a member.
func (m members) observe(fact events.Fact) bool {
	id := subjectOf(fact).request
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
	if delete(m.requests, id); queue == m.queue || strings.HasPrefix(queue, m.queue+".") {
		m.requests[id] = true
	}
}
