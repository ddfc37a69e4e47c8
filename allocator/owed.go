package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/index/fit"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// yieldToOwed keeps work from starting only to be preempted. If a placement would take room from a request that it would then owe
// that room, and which can start now, that one is placed instead.
func (a *Allocator) yieldToOwed(next placement) placement {
	for yielded := []state.RequestID(nil); a.startsUnprotected(next); {
		yielded = append(yielded, next.request)
		owed, found := a.firstOwed(next, yielded)
		if !found {
			owed, found = a.firstPassingRival(next, yielded)
		}
		if !found {
			break
		}
		a.noteYielded(a.s.Request(next.request))
		next = owed
	}
	return next
}

// debtor is a placement's work, as it would count against its guarantees.
type debtor struct {
	rules.Guarantees
	holder rules.Holder
}

func (a *Allocator) debtorOf(next placement) debtor {
	r := a.s.Request(next.request)
	d := debtor{rules.Guarantees{State: a.s, Change: map[state.AccountID]resource.Vector{}}, rules.Holder{Leaf: r.Account, Ask: &a.s.Shape(r.Shape).Ask}}
	for id := r.Account; id != 0; id = a.s.Account(id).Parent {
		d.Change[id] = resource.Vector{}.Plus(d.holder.Ask, int64(len(next.nodes)))
	}
	return d
}

// mightOweIn is an [order.Wanted]. A request with a clearing adds nothing, so it may be owed room at the very edge of its guarantee.
func (d debtor) mightOweIn(branch state.AccountID) (all, held bool) {
	all = d.MightOwe(d.holder, branch, new(d.Names.Least()))
	return all, !all && d.Account(branch).HeldCount > 0
}

// firstOwed returns the first request in order whose last room or headroom a placement would take, and owe it.
func (a *Allocator) firstOwed(next placement, except []state.RequestID) (placement, bool) {
	for id := range a.order.Rivals(a.s.Request(next.request).Account, a.debtorOf(next).mightOweIn, a.fit) {
		if slices.Contains(except, id) {
			continue
		}
		if nodes := a.placesIfOwed(a.s.Request(id), next); nodes != nil {
			return placement{request: id, nodes: nodes}, true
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
	return a.sharesMax(probe.Request, next) || slices.ContainsFunc(next.nodes, func(node state.NodeID) bool { return probe.Fits(a.s.Node(node)) })
}

func (a *Allocator) sharesMax(r *state.Request, next placement) bool {
	for id := r.Account; a.s.Account(id).Parent != 0; id = a.s.Account(id).Parent {
		limited := func(need state.Need) bool { return a.fit.Cluster.MaxOf(a.s.Account(id), need) != resource.Unlimited }
		if a.s.IsUnder(a.s.Request(next.request).Account, id) && slices.ContainsFunc(a.s.Shape(r.Shape).Needs, limited) {
			return true
		}
	}
	return false
}

// lacking returns what a request lacks on some nodes, and under its maxes.
func (a *Allocator) lacking(r *state.Request, nodes []state.NodeID) (lacking resource.Vector) {
	shape := a.s.Shape(r.Shape)
	for _, spot := range fit.SpotsOf(nodes) {
		n := a.s.Node(spot.Node)
		lacking.Add(new(a.s.MissingFor(shape, n, n.Usage, spot.Members)), 1)
	}
	for _, limit := range a.fit.Cluster.Maxes(r) {
		lacking.Set(a.s.Names.Slot(limit.Key), 1)
	}
	return lacking
}
