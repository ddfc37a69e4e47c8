package trace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

// HasForeignQueues reports whether a format names the queues or accounts of another scheduler, which a config need not have.
func (f Format) HasForeignQueues() bool { return f == JobTable || f == Sacct }

// WithOwnQueues returns a default config with a leaf for each queue that a table names, and the trace to run under it.
// The config is nil if the table names none.
func (t *Trace) WithOwnQueues() (*Trace, *events.Config) {
	names := map[string]bool{}
	own := t.requeued(func(_, queue string) string {
		leaf := events.Token(strings.TrimPrefix(queue, events.RootQueue+"."))
		if leaf == events.RootQueue {
			leaf = events.DefaultQueue
		}
		names[cmp.Or(leaf, events.DefaultQueue)] = true
		return leaf
	})
	if len(names) == 0 || len(names) == 1 && names[events.DefaultQueue] {
		return own, nil
	}
	config, sorted := &events.Config{}, slices.Sorted(maps.Keys(names))
	for _, name := range sorted {
		config.Queues = append(config.Queues, events.Queue{Name: name})
	}
	if len(names) > 1 {
		own.Notes = Notes{fmt.Sprintf("with no config, the queues %s have equal shares", text.Names(sorted))}
	}
	return own, config
}

// Under returns the trace to run under a config. A job of a table whose queue the config lacks goes where one that
// names none would. If there is no such leaf either, it keeps its queue, and will be rejected. The user is that of jobs that have none.
func (t *Trace) Under(config *events.Config, user string) *Trace {
	policy := state.NewPolicy(config)
	moved, refused := map[string]bool{}, map[string]bool{}
	under := t.requeued(func(sender, queue string) string {
		switch {
		case queue == "" || len(policy.Resolve(queue)) > 0:
		case len(policy.Resolve(policy.QueueFor(cmp.Or(sender, user)))) > 0:
			moved[queue] = true
			return ""
		default:
			refused[queue] = true
		}
		return queue
	})
	note := func(queues map[string]bool, result string) {
		if len(queues) > 0 {
			under.Notes = append(under.Notes, fmt.Sprintf("there is no queue for %s, so those jobs %s", text.Names(slices.Sorted(maps.Keys(queues))), result))
		}
	}
	note(moved, "go by the mappings, or to default")
	note(refused, "are rejected; add the queues, or one named default")
	return under
}

// requeued returns a copy of the trace with no notes, in which a table's requests have the queues that choose returns.
func (t *Trace) requeued(choose func(user, queue string) string) *Trace {
	changed, shared := *t, true
	changed.Notes = nil
	if !t.Format.HasForeignQueues() {
		return &changed
	}
	for i, e := range t.Entries {
		request, ok := e.Body.(*events.Request)
		if !ok {
			continue
		}
		if queue := choose(e.Sender, request.Queue); queue != request.Queue {
			if shared {
				changed.Entries, shared = slices.Clone(t.Entries), false
			}
			moved := *request
			moved.Queue = queue
			changed.Entries[i].Body = &moved
		}
	}
	return &changed
}
