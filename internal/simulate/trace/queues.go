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

// Unconfigured returns the trace and the config for a run that was given none. The config has a leaf for each queue that a
// table names, and is nil if it names none.
func (t *Trace) Unconfigured() (*Trace, *events.Config) {
	names := map[string]bool{}
	own := t.requeued(func(_, queue string) string {
		leaf := events.Token(strings.TrimPrefix(queue, events.RootQueue+"."))
		if leaf == events.RootQueue {
			leaf = events.DefaultQueue
		}
		names[cmp.Or(leaf, events.DefaultQueue)] = true
		return leaf
	})
	own.openPartitions()
	if len(names) == 0 || len(names) == 1 && names[events.DefaultQueue] {
		return own, nil
	}
	config, sorted := &events.Config{}, slices.Sorted(maps.Keys(names))
	for _, name := range sorted {
		config.Queues = append(config.Queues, events.Queue{Name: name})
	}
	if len(names) > 1 {
		own.Notes = append(own.Notes, fmt.Sprintf("with no config, the queues %s have equal shares", text.Names(sorted)))
	}
	return own, config
}

// openPartitions puts a table's nodes in the default partition if every job is for that one and it has none, since then nothing could run.
func (t *Trace) openPartitions() {
	inUse := func(e Entry) bool {
		node, isNode := e.Body.(*events.Heartbeat)
		request, isRequest := e.Body.(*events.Request)
		return isNode && node.Partition == "" || isRequest && request.Partition != ""
	}
	if t.Format.HasNodes() || slices.ContainsFunc(t.Entries, inUse) {
		return
	}
	t.Entries = slices.Clone(t.Entries)
	for i, e := range t.Entries {
		if node, ok := e.Body.(*events.Heartbeat); ok {
			t.Entries[i].Body = &events.Heartbeat{Resources: node.Resources, Attributes: node.Attributes}
		}
	}
	t.Notes = append(t.Notes, "with no config, and no node in the default partition, any job may run on any node")
}

// Under returns the trace to run under a config. A job of a table whose queue the config lacks goes where one that
// names none would. If there is no such leaf either, it keeps its queue, and will be rejected. The user is that of jobs that have none.
func (t *Trace) Under(config *events.Config, user string) *Trace {
	policy := state.NewPolicy(config)
	moved, refused := map[string]bool{}, map[string]bool{}
	under := t.requeued(func(sender, queue string) string {
		switch {
		case queue == "" || len(policy.Resolve(queue)) > 0:
		case len(policy.Resolve(strings.ToLower(queue))) > 0:
			return strings.ToLower(queue)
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
