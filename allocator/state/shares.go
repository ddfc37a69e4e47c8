package state

import (
	"cmp"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/events"
)

// Percentages are in millionths of a point.
const (
	allPercent = 100_000_000
	// The percentages of siblings may add up to this much. Only a template's leaves can pass it, and they are then scaled down.
	mostPercent = 100_050_000
)

var (
	oneWeight = &events.Share{All: events.Portion{Basis: events.Weight, Number: events.Whole(1)}}
	noPercent = &events.Share{All: events.Portion{Basis: events.Percent}}
	noMax     = &events.Share{All: events.Portion{Basis: events.Percent, Number: events.Whole(100)}}
)

// Allowance is what a queue is given on one partition.
type Allowance struct {
	Guarantee, Max resource.Vector
	// Ceiling is what Max would be if the cluster were endless.
	Ceiling resource.Vector
}

// shares returns the queue's capacity and max on a partition, as they are configured.
func (q *QueuePolicy) shares(partition string) (capacity, limit *events.Share) {
	if partition == events.DefaultPartition {
		return cmp.Or(q.Capacity, oneWeight), cmp.Or(q.Max, noMax)
	}
	on := q.OnPartition[partition]
	return cmp.Or(on.Capacity, noPercent), cmp.Or(on.Max, noMax)
}

// SetsMax reports whether the queue has a max of its own on a partition.
func (q *QueuePolicy) SetsMax(partition string) bool {
	_, limit := q.shares(partition)
	return limit.Each != nil || limit.All != noMax.All
}

// capacities sums the capacities of siblings, for one resource.
type capacities struct{ absolute, percent, weight int64 }

func (c capacities) plus(name string, portion events.Portion, times int64) capacities {
	add := func(sum, amount int64) int64 {
		return resource.Sum(sum, resource.Ratio{Num: times, Den: 1}.Floor(amount))
	}
	switch portion.Basis {
	case events.Absolute:
		c.absolute = add(c.absolute, int64(portion.Number.Quantity(name)))
	case events.Percent:
		c.percent = add(c.percent, portion.Number.Millionths())
	case events.Weight:
		c.weight = add(c.weight, portion.Number.Millionths())
	}
	return c
}

// take returns one child's part of its parent's guarantee. Absolute amounts come first, percentages
// share what is then left, and weights share the rest.
func (c capacities) take(name string, portion events.Portion, guarantee int64) int64 {
	left := guarantee - min(guarantee, c.absolute)
	whole := int64(allPercent)
	if c.percent > mostPercent {
		whole = c.percent
	}
	switch portion.Basis {
	case events.Absolute:
		return resource.Ratio{Num: guarantee - left, Den: max(c.absolute, 1)}.Floor(int64(portion.Number.Quantity(name)))
	case events.Percent:
		return resource.Ratio{Num: portion.Number.Millionths(), Den: whole}.Floor(left)
	default:
		left -= resource.Ratio{Num: min(c.percent, whole), Den: whole}.Floor(left)
		return resource.Ratio{Num: portion.Number.Millionths(), Den: max(c.weight, 1)}.Floor(left)
	}
}

// split sums the capacities of a queue's configured children on one partition.
type split struct {
	all  capacities            // those that apply to every resource
	each map[string]capacities // those that are given for one resource
}

func splitAmong(children []*QueuePolicy) map[string]*split {
	splits := map[string]*split{}
	claim := func(child *QueuePolicy, partition string) {
		if splits[partition] == nil {
			splits[partition] = &split{each: map[string]capacities{}}
		}
		capacity, _ := child.shares(partition)
		splits[partition].add(capacity)
	}
	for _, child := range children {
		claim(child, events.DefaultPartition)
		for partition := range child.OnPartition {
			claim(child, partition)
		}
	}
	return splits
}

func (s *split) add(capacity *events.Share) {
	if capacity.Each == nil {
		s.all = s.all.plus("", capacity.All, 1)
	}
	for name, portion := range capacity.Each {
		s.each[name] = s.each[name].plus(name, portion, 1)
	}
}

func (s *split) of(name string) capacities {
	if s == nil {
		return capacities{}
	}
	each := s.each[name]
	return capacities{each.absolute, s.all.percent + each.percent, s.all.weight + each.weight}
}

// RootAllowance is root's allowance on a partition with the given total.
func (s *State) RootAllowance(total resource.Vector) Allowance {
	a := Allowance{Guarantee: total, Max: total}
	for slot := range resource.Slot(len(s.Names)) {
		a.Ceiling.Set(slot, resource.Unlimited)
	}
	return a
}

// ChildAllowance works out a queue's allowance from its parent's.
func (s *State) ChildAllowance(q *QueuePolicy, partition string, parent *Allowance) Allowance {
	var a Allowance
	if !s.Policy.CanRun(q, partition) {
		return a
	}
	capacity, limit := q.shares(partition)
	siblings, template, made := q.Parent.splits[partition], noPercent, int64(0)
	if q.Parent.TemplatePolicy != nil {
		template, _ = q.Parent.TemplatePolicy.shares(partition)
		made = int64(s.Queue(s.FindQueue(q.Parent.Path)).TemplateLeaves)
	}
	for i, name := range s.Names {
		slot := resource.Slot(i)
		most := lowered(parent.Max.At(slot), limit, name)
		a.Max.Set(slot, most)
		a.Ceiling.Set(slot, lowered(parent.Ceiling.At(slot), limit, name))
		if most == 0 {
			continue
		}
		if portion, given := capacity.Of(name); given {
			all := siblings.of(name)
			if each, given := template.Of(name); given && made > 0 {
				all = all.plus(name, each, made)
			}
			a.Guarantee.Set(slot, min(most, all.take(name, portion, parent.Guarantee.At(slot))))
		}
	}
	return a
}

// AllowanceIf works out what a queue would be given if the partition had another total.
func (s *State) AllowanceIf(q *QueuePolicy, partition string, total resource.Vector) Allowance {
	if q.Parent == nil {
		return s.RootAllowance(total)
	}
	return s.ChildAllowance(q, partition, new(s.AllowanceIf(q.Parent, partition, total)))
}

// CanRun reports whether a queue's work may run on a partition, by naming it or by borrowing it.
func (p *Policy) CanRun(q *QueuePolicy, partition string) bool {
	return q.HasAccess(partition) || p.IsShared(partition)
}

// Ceiling returns what a queue's max would be in an endless cluster, for any resource, whether or not that has a slot.
func (p *Policy) Ceiling(q *QueuePolicy, partition, name string) int64 {
	return p.MaxAt(q, partition, name, resource.Unlimited)
}

// MaxAt returns what a queue's max of a resource would be if the partition had so much of it.
func (p *Policy) MaxAt(q *QueuePolicy, partition, name string, total int64) int64 {
	switch {
	case q.Parent == nil:
		return total
	case !p.CanRun(q, partition):
		return 0
	}
	_, limit := q.shares(partition)
	return lowered(p.MaxAt(q.Parent, partition, name, total), limit, name)
}

// lowered applies a queue's max to its parent's.
func lowered(parent int64, limit *events.Share, name string) int64 {
	if limit == noMax {
		return parent
	}
	portion, given := limit.Of(name)
	switch {
	case !given:
		return parent
	case portion.Basis == events.Absolute:
		return min(parent, int64(portion.Number.Quantity(name)))
	case parent == resource.Unlimited && portion.Number.Millionths() > 0:
		return parent
	}
	return resource.Ratio{Num: portion.Number.Millionths(), Den: allPercent}.Floor(parent)
}
