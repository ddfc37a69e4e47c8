package checker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// hundredPercent is in millionths.
const hundredPercent = 100_000_000

// checkOwes fails unless every queue from a victim's branch down to its leaf is over its guarantee, in something that the victim holds.
func (c *Checker) checkOwes(victim, r *request) error {
	leaf, partition := victim.Queue, r.Partition
	if !c.hasAccess(leaf, partition) {
		return nil // it has no guarantee there
	}
	for _, path := range lineage(leaf) {
		in := account{path, partition}
		isOver := func(name string) bool {
			guarantee, _ := c.allowance(path, partition, name)
			return c.used[in][name]-c.stopping[in][name]+c.cleared[in][name] > guarantee
		}
		if !strings.HasPrefix(r.Queue+".", path+".") && !slices.ContainsFunc(victim.Resources.Names(), isOver) {
			return fmt.Errorf("%s is within its guarantee, and owes %s nothing", path, r.Request)
		}
	}
	return nil
}

// hasAccess reports whether a leaf may use a partition. A new config can take that access away from a live request.
func (c *Checker) hasAccess(leaf, partition string) bool {
	named := cmp.Or(inherited(c, leaf, func(q *events.Queue) *[]string { return q.Partitions }), &[]string{"*"})
	return slices.Contains(*named, "*") ||
		slices.Contains(slices.Concat(*named, c.config.SharedPartitions, []string{events.DefaultPartition}), partition)
}

// allowance returns a queue's guarantee and max of a resource. Absolute capacities are met first, then percentages, and weights share the rest.
func (c *Checker) allowance(path, partition, name string) (guarantee, most events.Quantity) {
	if path == events.RootQueue {
		return c.total(partition, name), c.total(partition, name)
	}
	left, most := c.allowance(parentOf(path), partition, name)
	most = maxUnder(most, c.queue(path), partition, name)
	asked := c.askedUnder(parentOf(path), partition, name)
	basis, size := capacityOf(c.queue(path), partition, name)
	absolutes := min(left, asked[events.Absolute])
	if basis == events.Absolute {
		return min(most, scale(size, absolutes, asked[basis])), most
	}
	left -= absolutes
	// Leaves from a template may ask for more than everything between them. Rounded percentages may be a little over.
	whole := events.Quantity(hundredPercent)
	if asked[events.Percent] > hundredPercent+50_000 {
		whole = asked[events.Percent]
	}
	if basis == events.Percent {
		return min(most, scale(size, left, whole)), most
	}
	left -= scale(left, min(whole, asked[events.Percent]), whole)
	return min(most, scale(size, left, asked[basis])), most
}

// askedUnder sums the capacities of a queue's children, by basis.
func (c *Checker) askedUnder(parent, partition, name string) map[events.Basis]events.Quantity {
	asked, q := map[events.Basis]events.Quantity{}, cmp.Or(c.queues[parent], &events.Queue{Queues: c.config.Queues})
	for i := range q.Queues {
		basis, size := capacityOf(&q.Queues[i], partition, name)
		asked[basis] += size
	}
	if q.Template != nil {
		basis, size := capacityOf(q.Template, partition, name)
		asked[basis] += size * events.Quantity(c.madeLeaves[parent])
	}
	return asked
}

// capacityOf returns an amount of the resource, or else millionths of a percent or a weight.
func capacityOf(q *events.Queue, partition, name string) (events.Basis, events.Quantity) {
	share := q.OnPartition[partition].Capacity
	if partition == events.DefaultPartition {
		share = cmp.Or(q.Capacity, &events.Share{All: events.Portion{Basis: events.Weight, Number: events.Whole(1)}})
	}
	if share == nil {
		return events.Percent, 0
	}
	portion, _ := share.Of(name)
	if portion.Basis == events.Absolute {
		return portion.Basis, portion.Number.Quantity(name)
	}
	return portion.Basis, events.Quantity(portion.Number.Millionths())
}

// countRequestIn follows a request that is accepted or finishes. A template's leaf lasts as long as it has any.
func (c *Checker) countRequestIn(leaf string, change int) {
	wasBusy := c.busyLeaves[leaf] > 0
	count(c.busyLeaves, leaf, change)
	if c.queues[leaf] == nil && wasBusy != (c.busyLeaves[leaf] > 0) {
		count(c.madeLeaves, parentOf(leaf), change)
	}
}
