package configlint

import (
	"slices"
	"strings"
	"time"

	"github.com/allot/allot/events"
)

// halfLifeSetter returns the queue whose half_life applies under q, or nil if past use does not count there.
func (q *queue) halfLifeSetter() *queue {
	if at := q.setter(func(c *events.Queue) bool { return c.HalfLife != nil }); at != nil && *at.own.HalfLife > 0 {
		return at
	}
	return nil
}

func (q *queue) ordersUsersByPast() bool {
	return q.IsLeaf() && q.Ordering == events.OrderingFair && q.halfLifeSetter() != nil
}

// halfLife checks a queue once all those under it have been checked.
func (l *linter) halfLife(q *queue) {
	at := q.halfLifeSetter()
	if at == nil {
		return
	}
	if len(q.own.Queues) > 1 || q.own.Template != nil || q.ordersUsersByPast() {
		at.halfLifeOrders = true
	}
	if at == q && !q.halfLifeOrders {
		l.warnf(q.path("half_life"), "the half_life of %s orders nothing: it needs two or more queues under it, or a leaf with ordering: fair", q.name)
	}
	if at == q && *q.own.HalfLife < events.Duration(time.Minute) {
		l.warnf(q.path("half_life"), "the half_life of %s is only %v, so past use is forgotten almost at once; a bare number is seconds, and a week is 7d", q.name, *q.own.HalfLife)
	}
	if q.TemplatePolicy != nil && l.namesLeavesForUsers(q) && !slices.Contains(*q.TemplatePolicy.Allow, events.LeafUser) {
		l.warnf(q.path("template", "allow"), `users can escape their past use by naming a new leaf under %s; give its template allow: ["%s"]`, q.name, events.LeafUser)
	}
}

// namesLeavesForUsers reports whether a mapping gives users leaves of their own from a queue's template.
func (l *linter) namesLeavesForUsers(q *queue) bool {
	return slices.ContainsFunc(l.policy.Mappings, func(m events.Mapping) bool {
		paths := l.policy.Resolve(m.Queue)
		return strings.Contains(m.Queue, events.LeafUser) && len(paths) == 1 && l.policy.Lookup(paths[0]) == q.TemplatePolicy
	})
}
