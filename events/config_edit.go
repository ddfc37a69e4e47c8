package events

import (
	"slices"
	"strings"
)

// WithQueue returns a config in which edit has been called on a copy of one
// queue, given by its full path. For a leaf that a template makes, that is the
// template. The result shares all else with c, so edit must replace the queue's
// maps and lists, not change them. If there is no such queue, it returns c and false.
func (c *Config) WithQueue(path string, edit func(*Queue)) (*Config, bool) {
	root, edited := Queue{Queues: c.Queues}, *c
	names := strings.Split(path, ".")
	if names[0] != RootQueue || len(names) == 1 || !root.editUnder(names[1:], edit) {
		return c, false
	}
	edited.Queues = root.Queues
	return &edited, true
}

func (q *Queue) editUnder(names []string, edit func(*Queue)) bool {
	if len(names) == 0 {
		edit(q)
		return true
	}
	if i := slices.IndexFunc(q.Queues, func(child Queue) bool { return child.Name == names[0] }); i >= 0 {
		q.Queues = slices.Clone(q.Queues)
		return q.Queues[i].editUnder(names[1:], edit)
	}
	if q.Template == nil {
		return false
	}
	q.Template = new(*q.Template)
	return q.Template.editUnder(names[1:], edit)
}
