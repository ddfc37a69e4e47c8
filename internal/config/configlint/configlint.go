// Package configlint warns about things in a config that are legal but almost certainly mistakes.
package configlint

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Warning is one thing that is unlikely to do what its author wants.
type Warning struct {
	// Path locates the value in the config, as in [events.Error].
	Path    []string
	Message string
}

// Check returns the warnings on a valid config.
func Check(config *events.Config) []Warning {
	l := linter{policy: state.NewPolicy(config), warned: map[string]bool{}}
	l.groups(nil, "admins", config.Admins)
	l.mappings()
	l.children(&queue{QueuePolicy: l.policy.Root, own: &events.Queue{Queues: l.policy.Queues, HalfLife: config.HalfLife}, name: events.RootQueue})
	return l.warnings
}

type linter struct {
	policy   *state.Policy
	warnings []Warning
	warned   map[string]bool
}

// queue is a queue or a template. own is what the config says, and QueuePolicy adds what the queue inherits.
type queue struct {
	*state.QueuePolicy
	own    *events.Queue
	parent *queue
	name   string
	at     []string
	// portions has the queue's part of the default partition, and of each partition under its on_partition.
	portions map[string]portion
	// halfLifeOrders is true once some queues or users are found that the queue's own half_life orders.
	halfLifeOrders bool
}

func (q *queue) path(keys ...string) []string { return slices.Concat(q.at, keys) }

// setter returns the nearest queue for which sets is true, searching from q upwards, or nil.
func (q *queue) setter(sets func(*events.Queue) bool) *queue {
	for q != nil && !sets(q.own) {
		q = q.parent
	}
	return q
}

func index(i int) string { return "[" + strconv.Itoa(i) + "]" }

// warnf adds a warning only once, since every leaf under a queue may find the same problem.
func (l *linter) warnf(path []string, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if !l.warned[message] {
		l.warned[message], l.warnings = true, append(l.warnings, Warning{path, message})
	}
}

func (l *linter) children(parent *queue) {
	var children []*queue
	for i, policy := range parent.Children {
		children = append(children, &queue{
			QueuePolicy: policy, own: &parent.own.Queues[i], parent: parent, name: policy.Path, at: parent.path("queues", index(i)),
		})
	}
	if parent.TemplatePolicy != nil {
		children = append(children, &queue{
			QueuePolicy: parent.TemplatePolicy, own: parent.own.Template, parent: parent, name: "the template of " + parent.Path, at: parent.path("template"),
		})
	}
	claimed := claimsOf(children)
	for _, q := range children {
		l.shares(q, claimed)
		l.groups(q.at, "admins", q.own.Admins)
		if q.own.Allow != nil {
			l.groups(q.at, "allow", *q.own.Allow)
		}
		if q.own.State == events.QueueRunning && q.State == events.QueueStopped {
			l.warnf(q.path("state"), "%s is stopped all the same, because a queue above it is", q.name)
		}
		if q.IsLeaf() && q.State != events.QueueStopped {
			l.leaf(q)
		}
		l.children(q)
	}
	l.halfLife(parent)
}
