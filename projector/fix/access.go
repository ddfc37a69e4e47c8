package fix

import (
	"fmt"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// restoredAccess adds the request's partition to those that its leaf has or inherits. No other leaf gains access, unless they share a template.
func restoredAccess(cluster *allocator.Allocator, why *events.Why) knob {
	if !slices.ContainsFunc(why.Limits, func(l events.Limit) bool { return l.Code == events.LimitNoAccess }) {
		return knob{}
	}
	leaf := state.NewPolicy(cluster.Config()).Lookup(why.Queue)
	partitions := append(slices.Clone(*leaf.Partitions), why.Partition)
	text := fmt.Sprintf("give %s access to the partition %s", why.Queue, why.Partition)
	if leaf.IsTemplate {
		text = fmt.Sprintf("give the template of %s access to the partition %s", leaf.Path, why.Partition)
	}
	return knob{name: "access", severity: raiseLimit, levels: 1, set: func(d *draft, _ int) string {
		d.settings = append(d.settings, setting{why.Queue, "partitions", func(q *events.Queue) any { q.Partitions = &partitions; return partitions }, text, nil})
		return text
	}}
}
