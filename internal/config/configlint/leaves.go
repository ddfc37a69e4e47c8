package configlint

import (
	"maps"
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// essentials are the resources that nearly all work asks for. A max of 0 on any other, such as gpu, is probably deliberate.
var essentials = []string{events.CPU, events.Memory}

// leaf checks a leaf that takes requests.
func (l *linter) leaf(q *queue) {
	l.zeroMaxes(q)
	l.sizes(q)
	if at := q.setter(func(c *events.Queue) bool { return isZero(c.MaxRunningApps) }); at != nil {
		l.warnf(at.path("max_running_apps"), "%s can never run anything: its max_running_apps is 0", at.name)
	}
	if at := q.setter(func(c *events.Queue) bool { return isZero(c.MaxPending) }); at != nil {
		l.warnf(at.path("max_pending"), "%s can never run anything: its max_pending of 0 rejects every request", at.name)
	}
	if at := q.setter(func(c *events.Queue) bool { return c.Allow != nil }); at != nil && !slices.ContainsFunc(*q.Allow, l.isSomeone) {
		l.warnf(at.path("allow"), "%s can never run anything: nobody is allowed to submit to it", q.name)
	}
	if at := q.setter(func(c *events.Queue) bool { return c.UserLimitFactor != nil }); at != nil && *q.UserLimitFactor == (events.Number{}) {
		l.warnf(at.path("user_limit_factor"), "the user_limit_factor of %s is 0, so each user gets one allocation; leave it out for no cap", at.name)
	}
	if at := q.setter(func(c *events.Queue) bool { return len(c.UserWeights) > 0 }); at != nil && !q.LimitsUsers() && !q.ordersUsersByPast() {
		l.warnf(at.path("user_weights"), "user_weights do nothing in %s, which has no min_user_percent or user_limit_factor, and is not fair under a half_life", q.name)
	}
	if q.own == q.parent.own.Template && isZero(q.parent.own.MaxLeaves) {
		l.warnf(q.parent.path("max_leaves"), "%s can never run anything: the max_leaves is 0", q.name)
	}
	l.longGrace(q)
}

func (l *linter) longGrace(q *queue) {
	grace := q.setter(func(c *events.Queue) bool { return c.MaxGrace != nil })
	run := q.setter(func(c *events.Queue) bool { return c.MaxRun != nil })
	if grace != nil && run != nil && *run.own.MaxRun > 0 && *grace.own.MaxGrace > *run.own.MaxRun {
		l.warnf(grace.path("max_grace"), "the max_grace of %s, %v, is longer than the max_run of %s, %v, so work can run for more than twice its limit",
			grace.name, *grace.own.MaxGrace, run.name, *run.own.MaxRun)
	}
}

func isZero(n *int) bool { return n != nil && *n == 0 }

// isSomeone reports whether a user or @group matches at least one user.
func (l *linter) isSomeone(entry string) bool {
	group, isGroup := strings.CutPrefix(entry, "@")
	return !isGroup || len(l.policy.Groups[group]) > 0
}

// zeroMaxes warns about a max of 0 on a partition that the leaf is clearly meant to use.
func (l *linter) zeroMaxes(q *queue) {
	meant := slices.Concat(*q.Partitions, slices.Sorted(maps.Keys(q.OnPartition)), l.policy.Shared)
	meant = slices.DeleteFunc(meant, func(partition string) bool {
		return partition == "*" || partition == q.DefaultPartition || !l.policy.CanRun(q.QueuePolicy, partition)
	})
	at := zeroMax(q, q.DefaultPartition)
	switch {
	case at == nil:
	case !slices.ContainsFunc(meant, func(partition string) bool { return zeroMax(q, partition) == nil }):
		l.warnf(at.sharePath(q.DefaultPartition, "max"), "%s can never run anything%s: the max of %s is 0", q.name, on(q.DefaultPartition), at.name)
	case q.DefaultPartition != events.DefaultPartition:
		l.warnf(at.sharePath(q.DefaultPartition, "max"), "%s can never run anything on its default_partition, %s: the max of %s is 0 there",
			q.name, q.DefaultPartition, at.name)
	}
}

// zeroMax returns the nearest queue whose max on the partition is 0, searching from q upwards, or nil.
func zeroMax(q *queue, partition string) *queue {
	return q.setter(func(c *events.Queue) bool {
		limit := shareOn(c, partition).Max
		return limit != nil && slices.ContainsFunc(essentials, func(resource string) bool {
			most, given := limit.Of(resource)
			return given && most.Number == events.Number{}
		})
	})
}

func (l *linter) sizes(q *queue) {
	for _, resource := range q.MaxAllocation.Names() {
		most, least := q.MaxAllocation[resource], l.policy.MinAllocation[resource]
		at := q.setter(func(c *events.Queue) bool { _, set := c.MaxAllocation[resource]; return set })
		switch path := at.path("max_allocation", resource); {
		case most == 0 && slices.Contains(essentials, resource):
			l.warnf(path, "%s rejects every request for %s: its max_allocation is 0", at.name, resource)
		case most > 0 && most < least:
			l.warnf(path, "the max_allocation of %s, %s %s, is below the min_allocation of %s", at.name, most.Text(resource), resource, least.Text(resource))
		}
	}
}
