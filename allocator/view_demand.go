package allocator

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strings"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Demand groups what waits in the queues and partitions that pass a test. A
// group's key is the same at any moment. It takes one pass over the requests, and none over the nodes.
func (a *Allocator) Demand(wanted func(queue, partition string) bool) map[[sha256.Size]byte]*events.Demand {
	waiting := map[state.AccountID][]*state.Request{}
	for id := range a.s.Requests() {
		if r := a.s.Request(id); r.Pending() > 0 && wanted(a.s.Leaf(r).Path, a.s.PartitionOf(r).Name) {
			waiting[r.Account] = append(waiting[r.Account], r)
		}
	}
	groups := map[[sha256.Size]byte]*events.Demand{}
	for _, requests := range waiting {
		byShape := map[state.ShapeID]*events.Demand{}
		for i, helped := range a.judge.MoreNodesHelp(requests) {
			r := requests[i]
			if byShape[r.Shape] == nil {
				key, empty := a.emptyDemand(r)
				groups[key] = cmp.Or(groups[key], empty)
				byShape[r.Shape] = groups[key]
			}
			addDemand(byShape[r.Shape], r, helped)
		}
	}
	return groups
}

func (a *Allocator) emptyDemand(r *state.Request) ([sha256.Size]byte, *events.Demand) {
	shape := a.s.Shape(r.Shape)
	d := &events.Demand{
		Partition: a.s.PartitionOf(r).Name, Resources: shape.Resources,
		Constraints: sortedConstraints(shape.Constraints), Verdicts: map[events.Verdict]int{},
	}
	identity, _ := json.Marshal([]any{d.Partition, d.Resources, d.Constraints}) // these types always encode
	return sha256.Sum256(identity), d
}

// sortedConstraints gives one form to lists that differ only in order or in what they repeat.
func sortedConstraints(constraints []events.Constraint) []events.Constraint {
	set := func(values events.Values) events.Values { return slices.Compact(slices.Sorted(slices.Values(values))) }
	compare := func(x, y events.Constraint) int {
		return cmp.Or(strings.Compare(x.Attribute, y.Attribute), cmp.Compare(x.Limit, y.Limit),
			slices.Compare(x.NotIn, y.NotIn), slices.Compare(x.In, y.In))
	}
	sorted := make([]events.Constraint, len(constraints))
	for i, c := range constraints {
		c.In, c.NotIn = set(c.In), set(c.NotIn)
		sorted[i] = c
	}
	slices.SortFunc(sorted, compare)
	return slices.CompactFunc(sorted, func(x, y events.Constraint) bool { return compare(x, y) == 0 })
}

func addDemand(d *events.Demand, r *state.Request, helped bool) {
	if d.Requests == 0 || cmp.Or(cmp.Compare(r.WaitingSince, d.WaitingSince), cmp.Compare(r.ID, d.Oldest)) < 0 {
		d.Oldest, d.WaitingSince = r.ID, r.WaitingSince
	}
	d.Requests++
	d.Pending += r.Pending()
	d.Verdicts[r.Veto.Verdict] += r.Pending()
	if helped {
		d.Helped, d.MoreNodesHelp = d.Helped+r.Pending(), true
	}
	if r.Gang {
		d.LargestGang = max(d.LargestGang, r.Unit())
	}
}
