package allocator

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Demand groups the waiting requests of the wanted queues and partitions by what they ask for. A group has the
// same key at any moment. It makes one pass over the waiting requests, and explains none.
func (a *Allocator) Demand(wanted func(queue, partition string) bool) map[[sha256.Size]byte]*events.Demand {
	waiting := a.order.ByLane(slices.DeleteFunc(a.order.Leaves(), func(id state.AccountID) bool {
		leaf := a.s.Account(id)
		return !wanted(a.s.Queue(leaf.Queue).Path, a.s.Partition(leaf.Partition).Name)
	}))
	groups := map[[sha256.Size]byte]*events.Demand{}
	for from, to := range runs(waiting, a.accountOf) {
		requests, byShape := waiting[from:to], map[state.ShapeID]*events.Demand{}
		verdicts := a.verdicts(requests)
		for i, helped := range a.moreNodesHelp(requests) {
			r := a.s.Request(requests[i])
			if byShape[r.Shape] == nil {
				key, empty := a.emptyDemand(r)
				groups[key] = cmp.Or(groups[key], empty)
				byShape[r.Shape] = groups[key]
			}
			addDemand(byShape[r.Shape], r, verdicts[i], helped)
		}
	}
	return groups
}

func (a *Allocator) emptyDemand(r *state.Request) ([sha256.Size]byte, *events.Demand) {
	shape := a.s.Shape(r.Shape)
	d := &events.Demand{
		Partition: a.s.PartitionOf(r).Name, Resources: shape.Resources,
		Constraints: state.TidyConstraints(shape.Constraints), Verdicts: map[events.Verdict]int{},
	}
	identity, _ := json.Marshal([]any{d.Partition, d.Resources, d.Constraints}) // these types always encode
	return sha256.Sum256(identity), d
}

func addDemand(d *events.Demand, r *state.Request, verdict events.Verdict, helped bool) {
	if d.Requests == 0 || cmp.Or(cmp.Compare(r.WaitingSince, d.WaitingSince), cmp.Compare(r.ID, d.Oldest)) < 0 {
		d.Oldest, d.WaitingSince = r.ID, r.WaitingSince
	}
	d.Requests++
	d.Pending += r.Pending()
	d.Verdicts[verdict] += r.Pending()
	if helped {
		d.Helped, d.MoreNodesHelp = d.Helped+r.Wanted(), true
	}
	if r.Gang {
		d.LargestGang = max(d.LargestGang, r.GangSize())
	}
}

// moreNodesHelp returns more_nodes_help for each of one account's waiting requests, with no pass over the nodes.
func (a *Allocator) moreNodesHelp(requests []state.RequestID) []bool {
	helped := make([]bool, len(requests))
	for _, account := range a.s.AccountsOf(a.s.Request(requests[0])) {
		for i, id := range requests {
			helped[i] = helped[i] || !a.fit.Cluster.LimitSurvivesMoreNodes(a.s.Request(id), account)
		}
	}
	return helped
}
