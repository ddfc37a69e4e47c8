package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// yieldToPriority keeps a soft wait from inverting priority within an app. If a placement would take the last room that a
// higher-priority request could use, and that request is only waiting for a better node, it is placed instead.
func (a *Allocator) yieldToPriority(next placement) placement {
	var unharmed state.RequestID
	for _, id := range a.order.SoftWaitingAbove(a.s.Request(next.request)) {
		if unharmed != 0 && a.differOnlyInPreference(id, unharmed) {
			continue
		}
		if nodes := a.lastChance(a.s.Request(id), next); len(nodes) > 0 {
			return a.yieldToPriority(placement{request: id, nodes: nodes})
		}
		unharmed = id
	}
	return next
}

// differOnlyInPreference reports whether two requests fit in the same places once their soft waits are over, as the
// tasks of a job do that each prefer to be near their own data. It may miss such a pair, which only costs time.
func (a *Allocator) differOnlyInPreference(x, y state.RequestID) bool {
	rx, ry, key := a.s.Request(x), a.s.Request(y), *a.order.KeyOf(x)
	sx, sy := a.s.Shape(rx.Shape), a.s.Shape(ry.Shape)
	key.Spec = sy.Spec
	return key == *a.order.KeyOf(y) && slices.Equal(sx.Needs, sy.Needs) && len(sx.Requirements)+len(sy.Requirements) == 0 &&
		key.GangSize == 1 && a.s.ClaimCount() == 0 && !rules.InStrictLeaf(a.s, rx)
}

// lastChance returns where urgent could go if it stopped waiting, provided that it could go nowhere once next is granted.
func (a *Allocator) lastChance(urgent *state.Request, next placement) []state.NodeID {
	n, lesser := a.s.Node(next.nodes[0]), a.s.Request(next.request)
	own := a.s.Account(urgent.Account).Partition == n.PartitionID
	// A borrower gives way to the partition's own requests, whatever its priority.
	if !own && (!a.s.Borrowed(urgent, n) || !a.s.Borrowed(lesser, n)) {
		return nil
	}
	if len(a.fit.Limits(urgent, a.s.FindAccount(a.s.Account(urgent.Account).Queue, n.PartitionID))) > 0 {
		return nil
	}
	probe := a.fit.Probe(urgent)
	probe.StopWaiting()
	nodes := probe.Find(nil, n.PartitionID)
	if len(nodes) == 0 {
		return nil
	}
	trial := a.fit.Trial()
	defer trial.Rewind(0)
	for _, node := range next.nodes {
		trial.Grant(lesser, node)
	}
	if slices.ContainsFunc(a.s.AccountsOf(urgent), probe.PlaceableOn) {
		return nil
	}
	return nodes
}
