package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/index/fit"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// yieldToOwed keeps work from starting only to be preempted. If a placement would take the last room or headroom of a request
// that fits now, and would owe that request the room, that one is placed instead.
func (a *Allocator) yieldToOwed(next placement) placement {
	if !a.s.Policy.Preemption.Enabled {
		return next
	}
	for yielded := []state.RequestID(nil); ; {
		r := a.s.Request(next.request)
		used := a.claimUsedBy(next)
		if a.s.Borrowed(r, a.s.Node(next.nodes[0])) || used != 0 && a.s.Claim(used).Kind == state.Turn || !a.endsUpOver(r, r.Account) {
			return next
		}
		yielded = append(yielded, next.request)
		owed, found := a.firstOwed(next, used, yielded)
		if !found {
			return next
		}
		if used != 0 {
			a.noteYielded(r)
		}
		next = owed
	}
}

// firstOwed returns the first request in order that a placement would owe room. The reservation that it would use up counts for nothing.
func (a *Allocator) firstOwed(next placement, used state.ClaimID, except []state.RequestID) (placement, bool) {
	r, trial, anything := a.s.Request(next.request), a.fit.Trial(), a.s.Names.Least()
	defer trial.Rewind(0)
	g, holder := rules.Guarantees{State: a.s, Change: map[state.AccountID]resource.Vector{}}, rules.Holder{Leaf: r.Account, Ask: &a.s.Shape(r.Shape).Ask}
	for id := r.Account; id != 0; id = a.s.Account(id).Parent {
		g.Change[id] = resource.Vector{}.Plus(holder.Ask, int64(len(next.nodes)))
	}
	mightBeOwed := func(branch state.AccountID) (all, held bool) {
		// A request with a clearing adds nothing, so it may be owed room at the very edge of its guarantee.
		all = g.MightOwe(holder, branch, &anything)
		return all, !all && a.s.Account(branch).HeldCount > 0
	}
	if used != 0 {
		trial.Waive(used)
	}
	for id := range a.order.Rivals(r.Account, mightBeOwed, &a.placer, a.s.Claim(used).Spots) {
		if slices.Contains(except, id) {
			continue
		}
		if nodes := a.placesIfOwed(a.s.Request(id), next); nodes != nil {
			return placement{id, nodes}, true
		}
	}
	return placement{}, false
}

// placesIfOwed returns where a request would go now, provided that it could go nowhere after a placement, which would owe it the room.
func (a *Allocator) placesIfOwed(r *state.Request, next placement) []state.NodeID {
	probe := a.fit.Probe(r)
	if !a.competes(probe, next) || len(a.fit.Limits(r, r.Account)) > 0 {
		return nil
	}
	nodes := probe.Find(nil, a.s.Account(r.Account).Partition)
	if len(nodes) == 0 {
		return nil
	}
	rival, trial := a.s.Request(next.request), a.fit.Trial()
	defer trial.Rewind(0)
	for _, node := range next.nodes {
		trial.Grant(rival, node)
	}
	more := len(nodes)
	if r.IsHeld() {
		more = 0 // its clearing counts as used already
	}
	want := rules.Want{Leaf: r.Account, Amount: resource.Vector{}.Plus(&a.s.Shape(r.Shape).Ask, int64(more)), Lacking: a.lacking(r, nodes)}
	holder := rules.Holder{Leaf: rival.Account, Ask: &a.s.Shape(rival.Shape).Ask}
	if !(rules.Guarantees{State: a.s}).Owes(holder, &want) || a.fit.Probe(r).PlaceableOn(r.Account) {
		return nil
	}
	return nodes
}

// competes reports whether a request fits on any node of a placement, or is under a max together with it.
func (a *Allocator) competes(probe *fit.Probe, next placement) bool {
	for id := probe.Request.Account; a.s.Account(id).Parent != 0; id = a.s.Account(id).Parent {
		limited := func(need state.Need) bool { return a.fit.Cluster.MaxOf(a.s.Account(id), need) != resource.Unlimited }
		if a.s.IsUnder(a.s.Request(next.request).Account, id) && slices.ContainsFunc(probe.Shape.Needs, limited) {
			return true
		}
	}
	return slices.ContainsFunc(next.nodes, func(node state.NodeID) bool { return probe.Fits(a.s.Node(node)) })
}

// lacking returns what a request lacks on some nodes, and under its maxes.
func (a *Allocator) lacking(r *state.Request, nodes []state.NodeID) (lacking resource.Vector) {
	shape := a.s.Shape(r.Shape)
	for _, spot := range fit.SpotsOf(nodes) {
		n := a.s.Node(spot.Node)
		usage := n.Usage
		usage.Place(n, &shape.Ask, spot.Members-1)
		lacking.Add(new(a.s.Missing(shape, n, &usage)), 1)
	}
	for _, limit := range a.fit.Cluster.Maxes(r) {
		lacking.Set(a.s.Names.Slot(limit.Key), 1)
	}
	return lacking
}
