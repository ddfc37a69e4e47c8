package fit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// SmallerAsks returns up to most asks that have less of something and fit now on
// some node and under every max, those that give up the least first.
func (j *Judge) SmallerAsks(r *state.Request, most int) []events.Resources {
	type option struct {
		ask  resource.Vector
		loss int64
		node string
	}
	p, limit := j.Probe(r), j.largestUnderMaxes(r)
	var options []option
	for id := range j.s.LiveNodes() {
		n := j.s.Node(id)
		if !p.checkAllButRoom(n).none() || n.PartitionID != p.home || n.Holder != 0 && j.s.Request(n.Holder) != r {
			continue
		}
		if ask, loss := p.cutTo(&n.Room, &limit); loss > 0 {
			options = append(options, option{ask, loss, n.Node})
		}
	}
	slices.SortFunc(options, func(a, b option) int { return cmp.Or(cmp.Compare(a.loss, b.loss), strings.Compare(a.node, b.node)) })
	options = slices.CompactFunc(options, func(a, b option) bool { return a.loss == b.loss && a.ask.Bound() == b.ask.Bound() })
	var asks []events.Resources
	for _, o := range options[:min(len(options), most)] {
		ask := j.s.Names.Resources(&o.ask, &resource.Vector{})
		if !slices.ContainsFunc(asks, func(earlier events.Resources) bool { return maps.Equal(earlier, ask) }) {
			asks = append(asks, ask)
		}
	}
	return asks
}

// largestUnderMaxes returns the most of each need that the maxes leave for each allocation that starts at once.
func (j *Judge) largestUnderMaxes(r *state.Request) resource.Vector {
	largest := j.s.Shape(r.Shape).Ask
	for _, limit := range j.appendMaxes(nil, r, r.Account, r.Unit()) {
		if slot := j.s.Names.Slot(limit.Key); slot != resource.NoSlot {
			left := max(0, int64(limit.Limit.Quantity(limit.Key)-limit.Used.Quantity(limit.Key))) / int64(r.Unit())
			largest.Set(slot, min(left, largest.At(slot)))
		}
	}
	return largest
}

// cutTo cuts the ask down to two bounds, in amounts that a request may have. The loss sums, in fixed
// point, the part of each need that is given up. It is 0 if nothing is, or if all of some need would be.
func (p *Probe) cutTo(room, limit *resource.Vector) (ask resource.Vector, loss int64) {
	for _, need := range p.shape.Needs {
		amount := min(need.Amount, room.At(need.Slot), limit.At(need.Slot))
		if amount < need.Amount {
			amount = resource.RoundDown(amount, int64(p.j.s.Policy.MinAllocation[need.Name]))
			if events.CountsBytes(need.Name) {
				amount = resource.RoundDown(amount, int64(events.MiB))
			} else if need.Slot == resource.GPU && amount > resource.WholeDevice {
				amount = resource.RoundDown(amount, resource.WholeDevice)
			}
		}
		if amount == 0 {
			return resource.Vector{}, 0
		}
		ask, loss = ask.With(need.Slot, amount), loss+resource.Ratio{Num: need.Amount - amount, Den: need.Amount}.Ceil(1<<56)
	}
	return ask, loss
}

// InMaintenance returns the nodes in maintenance that could hold a request, those that lack the least first.
func (j *Judge) InMaintenance(r *state.Request) []string {
	p := j.Probe(r)
	var nodes []*state.Node
	for id := range j.s.LiveNodes() {
		if n := j.s.Node(id); n.Maintenance != events.ModeNone && p.couldHold(n) && p.crowded(n) == 0 {
			nodes = append(nodes, n)
		}
	}
	slices.SortFunc(nodes, func(a, b *state.Node) int {
		return cmp.Or(cmp.Compare(p.shortfall(a, 1), p.shortfall(b, 1)), strings.Compare(a.Node, b.Node))
	})
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.Node
	}
	return names
}

// Specimen returns the smallest node of a request's own partition that could hold it if empty, or nil.
func (j *Judge) Specimen(r *state.Request) (smallest *events.NodeDescription) {
	p, least := j.bareProbe(r), resource.Zero
	for id := range j.s.NodesFrom("") {
		if n := j.s.Node(id); n.PartitionID == p.home && p.couldHold(n) {
			if size := resource.Largest(&n.Capacity, &j.s.Total); smallest == nil || size.Compare(least) < 0 {
				smallest, least = n.NodeDescription, size
			}
		}
	}
	return smallest
}
