package allocator

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Demand groups the waiting requests of the wanted queues and partitions by their leaf and by what they ask for.
// A group has the same key at any moment. It makes a few passes over the waiting requests, and explains none.
func (a *Allocator) Demand(wanted func(queue, partition string) bool) map[[sha256.Size]byte]*events.Demand {
	waiting := a.order.ByLane(a.order.Leaves())
	growth := a.grow(waiting) // of all leaves, since one that is not wanted may use up a max that they share
	groups := map[[sha256.Size]byte]*events.Demand{}
	for from, to := range runs(waiting, a.accountOf) {
		requests, byShape := waiting[from:to], map[state.ShapeID]*events.Demand{}
		if first := a.s.Request(requests[0]); !wanted(a.s.Leaf(first).Path, a.s.PartitionOf(first).Name) {
			continue
		}
		for i, verdict := range a.verdicts(requests) {
			r := a.s.Request(requests[i])
			if byShape[r.Shape] == nil {
				key, empty := a.emptyDemand(r)
				groups[key] = cmp.Or(groups[key], empty)
				byShape[r.Shape] = groups[key]
			}
			d := byShape[r.Shape]
			addDemand(d, r, verdict, growth.Started(r))
			if verdict != events.VerdictNoRoom {
				addLimits(d, a.fit.Limits(r, r.Account))
			}
			if growth.Started(r) < r.Pending() {
				_, stops := growth.Headroom(r, r.Account)
				addLimits(d, stops)
			}
		}
	}
	return groups
}

func (a *Allocator) emptyDemand(r *state.Request) ([sha256.Size]byte, *events.Demand) {
	shape := a.s.Shape(r.Shape)
	d := &events.Demand{
		Queue: a.s.Leaf(r).Path, Partition: a.s.PartitionOf(r).Name, Resources: shape.Resources,
		Constraints: state.TidyConstraints(shape.Constraints), Limits: []events.Limit{}, Verdicts: map[events.Verdict]int{},
	}
	identity, _ := json.Marshal([]any{d.Queue, d.Partition, d.Resources, d.Constraints}) // these types always encode
	return sha256.Sum256(identity), d
}

func addDemand(d *events.Demand, r *state.Request, verdict events.Verdict, helped int) {
	if d.Requests == 0 || cmp.Or(cmp.Compare(r.WaitingSince, d.WaitingSince), cmp.Compare(r.ID, d.Oldest)) < 0 {
		d.Oldest, d.WaitingSince = r.ID, r.WaitingSince
	}
	d.Requests++
	d.Pending += r.Pending()
	d.Verdicts[verdict] += r.Pending()
	d.Helped += helped
	d.MoreNodesHelp = d.Helped > 0
	if r.Gang {
		d.LargestGang = max(d.LargestGang, r.GangSize())
	}
}

// addLimits names each limit once, with the figures of the first request that it stops.
func addLimits(d *events.Demand, limits []events.Limit) {
	for _, l := range limits {
		isSame := func(other events.Limit) bool {
			return other.Code == l.Code && other.Queue == l.Queue && other.Key == l.Key
		}
		if len(d.Limits) < mostLimits && !slices.ContainsFunc(d.Limits, isSame) {
			d.Limits = append(d.Limits, l)
		}
	}
}
