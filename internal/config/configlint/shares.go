package configlint

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot/allot/events"
)

// tolerance is the fraction of a partition by which rounded percentages may be off.
const tolerance = 0.0005

// portion is a queue's guarantee and max as fractions of a partition. known is false if absolute
// amounts are involved, since the fractions then depend on the cluster's size.
type portion struct {
	guarantee, max float64
	known          bool
}

// claims sums the capacities of siblings on one partition.
type claims struct {
	fraction, weight float64
	amounts          events.Resources // nil unless some capacity is given for each resource
}

var (
	oneWeight = &events.Share{All: events.Portion{Basis: events.Weight, Number: events.Whole(1)}}
	nothing   = &events.Share{All: events.Portion{Basis: events.Percent}}
	noMax     = &events.Share{All: events.Portion{Basis: events.Percent, Number: events.Whole(100)}}
)

// shareOn returns a queue's capacity and max on a partition, with their defaults.
func shareOn(q *events.Queue, partition string) events.PartitionShare {
	if partition == events.DefaultPartition {
		return events.PartitionShare{Capacity: cmp.Or(q.Capacity, oneWeight), Max: cmp.Or(q.Max, noMax)}
	}
	given := q.OnPartition[partition]
	return events.PartitionShare{Capacity: cmp.Or(given.Capacity, nothing), Max: cmp.Or(given.Max, noMax)}
}

func (q *queue) sharePath(partition string, keys ...string) []string {
	if partition == events.DefaultPartition {
		return q.path(keys...)
	}
	return append(q.path("on_partition", partition), keys...)
}

func (q *queue) partitions() []string {
	return append([]string{events.DefaultPartition}, slices.Sorted(maps.Keys(q.own.OnPartition))...)
}

func (q *queue) portionOf(partition string) portion {
	if q.parent == nil {
		return portion{1, 1, true}
	}
	if p, has := q.portions[partition]; has {
		return p
	}
	return portion{0, q.parent.portionOf(partition).max, true}
}

func on(partition string) string {
	if partition == events.DefaultPartition {
		return ""
	}
	return " on " + partition
}

func claimsOf(siblings []*queue) map[string]claims {
	all := map[string]claims{}
	for _, q := range siblings {
		for _, partition := range q.partitions() {
			all[partition] = all[partition].plus(shareOn(q.own, partition).Capacity)
		}
	}
	return all
}

func (c claims) plus(capacity *events.Share) claims {
	switch {
	case capacity.Each != nil:
		if c.amounts == nil {
			c.amounts = events.Resources{}
		}
		for resource, amount := range amountsOf(capacity) {
			c.amounts[resource] += amount
		}
	case capacity.All.Basis == events.Percent:
		c.fraction += capacity.All.Number.Float64() / 100
	default:
		c.weight += capacity.All.Number.Float64()
	}
	return c
}

// amountsOf returns the absolute parts of a share.
func amountsOf(share *events.Share) events.Resources {
	amounts := events.Resources{}
	for resource, p := range share.Each {
		if p.Basis == events.Absolute {
			amounts[resource] = p.Number.Quantity(resource)
		}
	}
	return amounts
}

func (l *linter) shares(q *queue, claimed map[string]claims) {
	q.portions = map[string]portion{}
	for _, partition := range q.partitions() {
		share := shareOn(q.own, partition)
		q.portions[partition] = l.fractions(q, partition, share, claimed[partition])
		l.amounts(q, partition, share, claimed[partition])
		if !l.policy.CanRun(q.QueuePolicy, partition) {
			l.warnf(q.sharePath(partition), "%s has a share of %s but no access to it; add it to partitions", q.name, partition)
		}
	}
}

// fractions works out a queue's portion, and checks its percentage or weight.
func (l *linter) fractions(q *queue, partition string, share events.PartitionShare, siblings claims) portion {
	parent, capacity := q.parent.portionOf(partition), share.Capacity.All
	own := portion{max: parent.max, known: parent.known && siblings.amounts == nil}
	if share.Max.Each == nil {
		own.max *= share.Max.All.Number.Float64() / 100
	}
	claim, path := capacity.Number.Float64(), q.sharePath(partition, "capacity")
	switch {
	case share.Capacity.Each != nil || claim == 0:
		return own
	case capacity.Basis == events.Percent:
		own.guarantee = parent.guarantee * claim / 100
	case siblings.fraction >= 1-tolerance:
		l.warnf(path, "%s is guaranteed nothing%s: the percentages of its siblings take everything, and leave none for its weight", q.name, on(partition))
	default:
		own.guarantee = parent.guarantee * (1 - siblings.fraction) * claim / siblings.weight
	}
	if partition != events.DefaultPartition && q.parent.parent != nil && shareOn(q.parent.own, partition).Capacity.IsNothing() {
		l.warnf(path, "%s is guaranteed nothing%s: its parent has no capacity there", q.name, on(partition))
	}
	// Only percentages are checked: a weight has no fixed size, so capping it with a max is reasonable.
	if own.known && capacity.Basis == events.Percent && own.max > 0 && own.guarantee > own.max+tolerance {
		l.warnf(q.sharePath(partition, "max"), "the capacity of %s%s comes to %.4g%% of the partition, and is cut to its max of %.4g%%",
			q.name, on(partition), 100*own.guarantee, 100*own.max)
	}
	own.guarantee = min(own.guarantee, own.max)
	return own
}

// amounts checks a queue's absolute capacity against its max and its parent's capacity.
func (l *linter) amounts(q *queue, partition string, share events.PartitionShare, siblings claims) {
	own, most := amountsOf(share.Capacity), amountsOf(share.Max)
	above := amountsOf(shareOn(q.parent.own, partition).Capacity)
	for _, resource := range own.Names() {
		if limit, given := most[resource]; given && own[resource] > limit {
			l.warnf(q.sharePath(partition, "max"), "the capacity of %s%s, %s %s, is cut to its max of %s",
				q.name, on(partition), own[resource].Text(resource), resource, limit.Text(resource))
		}
		if whole, given := above[resource]; given && siblings.amounts[resource] > whole {
			l.warnf(q.parent.sharePath(partition, "capacity"), "the children of %s claim %s %s%s, and are scaled down to its capacity of %s",
				q.parent.name, siblings.amounts[resource].Text(resource), resource, on(partition), whole.Text(resource))
		}
	}
}
