package naive

import (
	"cmp"
	"slices"

	"github.com/allot/allot/events"
)

var (
	oneWeight  = &events.Share{All: events.Portion{Basis: events.Weight, Number: events.Whole(1)}}
	nothing    = &events.Share{All: events.Portion{Basis: events.Percent}}
	everything = &events.Share{All: events.Portion{Basis: events.Percent, Number: events.Whole(100)}}
)

func (q *queue) capacityOn(partition string) *events.Share {
	if partition == events.DefaultPartition {
		return cmp.Or(q.Capacity, oneWeight)
	}
	return cmp.Or(q.OnPartition[partition].Capacity, nothing)
}

func (q *queue) maxOn(partition string) *events.Share {
	if partition == events.DefaultPartition {
		return cmp.Or(q.Max, everything)
	}
	return cmp.Or(q.OnPartition[partition].Max, everything)
}

func (a *Allocator) isShared(partition string) bool {
	return slices.Contains(a.config.SharedPartitions, partition)
}

// charged returns what runs on a partition, in or under a queue.
func (a *Allocator) charged(q *queue, partition string) []*allocation {
	return filter(a.allocations(q.holds), func(x *allocation) bool { return x.node.Partition == partition })
}

// maxOf returns a queue's max of a resource, on a partition that has so much of it.
func (a *Allocator) maxOf(q *queue, partition, name string, total amount) amount {
	if q.parent == nil {
		return total
	}
	above := a.maxOf(q.parent, partition, name, total)
	switch portion, given := q.maxOn(partition).Of(name); {
	case !q.hasAccess(partition) && !a.isShared(partition):
		return 0
	case !given:
		return above
	case portion.Basis == events.Absolute:
		return min(above, portion.Number.Quantity(name))
	case above == endless && millionths(portion.Number) > 0:
		return endless
	default:
		return floor(above, millionths(portion.Number), hundredPercent)
	}
}

// guaranteeOf is like maxOf, for the guarantee.
func (a *Allocator) guaranteeOf(q *queue, partition, name string, total amount) amount {
	if q.parent == nil {
		return total
	}
	claim := func(q *queue) (events.Basis, amount) {
		portion, _ := q.capacityOn(partition).Of(name)
		if portion.Basis == events.Absolute {
			return portion.Basis, portion.Number.Quantity(name)
		}
		return portion.Basis, millionths(portion.Number)
	}
	claims := map[events.Basis]amount{}
	for _, sibling := range a.children(q.parent) {
		basis, size := claim(sibling)
		claims[basis] += size
	}
	// Leaves from a template may claim more than 100% between them, and are then scaled down.
	whole := hundredPercent
	if claims[events.Percent] > hundredPercent+million/20 {
		whole = claims[events.Percent]
	}
	all := a.guaranteeOf(q.parent, partition, name, total)
	forAbsolutes := min(all, claims[events.Absolute])
	forPercents := all - forAbsolutes
	forWeights := forPercents - floor(forPercents, min(claims[events.Percent], whole), whole)

	basis, size := claim(q)
	part := map[events.Basis]ratio{
		events.Absolute: {forAbsolutes, claims[events.Absolute]},
		events.Percent:  {forPercents, whole},
		events.Weight:   {forWeights, claims[events.Weight]},
	}[basis]
	return min(floor(size, part.num, part.den), a.maxOf(q, partition, name, total))
}

// allowance applies maxOf or guaranteeOf to every resource of a partition.
func allowance(of func(*queue, string, string, amount) amount, q *queue, partition string, total events.Resources) events.Resources {
	all := events.Resources{}
	for name, has := range total {
		all[name] = of(q, partition, name, has)
	}
	return all
}

func (a *Allocator) guarantee(q *queue, partition string) events.Resources {
	return allowance(a.guaranteeOf, q, partition, a.total(partition))
}

// total is what a partition shares out: the nodes in service, and what is in use on the others.
func (a *Allocator) total(partition string) events.Resources {
	total := events.Resources{}
	for _, n := range a.nodesOf(partition) {
		has := n.Resources
		if n.isOutOfService() {
			has = used(n.running)
		}
		for name, each := range has {
			total[name] += each
		}
	}
	return total
}

// limitOf returns what no grant may take a queue past.
func (a *Allocator) limitOf(q *queue, partition, name string) amount {
	return a.limitAt(q, partition, name, a.total(partition)[name])
}

// limitAt is limitOf for a partition that has so much of a resource. A max of all that leaves the limit to the nodes.
func (a *Allocator) limitAt(q *queue, partition, name string, total amount) amount {
	if !a.blocks(name) && a.maxOf(q, partition, events.Memory, endless) > 0 {
		return endless
	}
	if most := a.maxOf(q, partition, name, total); most < total {
		return most
	}
	return a.maxOf(q, partition, name, endless)
}
