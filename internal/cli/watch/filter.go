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

// observe takes the next decision, and reports whether it is about a member.
func (w *Watch) observe(fact events.Fact) bool {
	id := topic.NamesOf(fact).Request
	if accepted, ok := fact.(*events.Accepted); ok {
		w.place(id, accepted.Queue)
	}
	member := w.members[id]
	if fact.Kind() == events.KindFinished {
		delete(w.members, id)
	}
	return member
}

func (w *Watch) place(id events.RequestID, queue string) {
	delete(w.members, id)
	if strings.HasPrefix(queue+".", w.Queue+".") {
		w.members[id] = true
	}
}
