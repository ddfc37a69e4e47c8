package allocator

import (
	"github.com/allot/allot/allocator/fit"
	"github.com/allot/allot/allocator/order"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// placement is a request, and the node that it is about to be granted room on.
type placement struct {
	request state.RequestID
	node    state.NodeID
}

// place grants one allocation at a time, each to the first request in order
// that can be placed, until none can.
func (a *Allocator) place() {
	if !a.unplaced {
		return
	}
	for search := (&placer{Judge: a.judge, a: a}); a.order.Search(search); {
		a.grant(a.yieldToPriority(search.found))
	}
	a.unplaced = false
}

// placer stops a search at the first candidate that can be placed.
type placer struct {
	*fit.Judge
	a     *Allocator
	found placement
}

// Try implements [order.Placer].
func (p *placer) Try(c order.Candidate) order.Step {
	s := p.a.s
	r, partition := s.Request(c.Request), s.Account(c.Account).Partition
	if c.Asleep && !p.wake(c, partition) {
		return order.NextLane
	}
	if limits := p.Limits(r, c.Account); len(limits) > 0 {
		if limits[len(limits)-1].Code == events.LimitStrictOrder {
			return order.NextLeaf
		}
		return order.NextLane
	}
	strict := s.Leaf(r).Policy.Ordering == events.OrderingStrict
	if strict && !p.EverFits(r) {
		return order.NextLane
	}
	probe := p.Probe(r)
	if p.found = (placement{c.Request, probe.Best(partition)}); p.found.node != 0 {
		return order.Stop
	}
	if !strict { // a search leaves a strict leaf early, and so could not wake it
		p.a.order.SetAsleep(c.Lane, true)
	}
	return order.NextLane
}

// wake wakes a candidate if it fits on a node that has gained room.
func (p *placer) wake(c order.Candidate, partition state.PartitionID) bool {
	probe := p.Probe(p.a.s.Request(c.Request))
	for _, id := range p.a.order.Grown() {
		if n := p.a.s.Node(id); n.PartitionID == partition && probe.Fits(n) {
			p.a.order.SetAsleep(c.Lane, false)
			return true
		}
	}
	return false
}

// yieldToPriority keeps a soft wait from inverting priority. If a placement
// would take the last room that a more urgent request of the same app is only
// declining, that request stops waiting and is placed instead.
func (a *Allocator) yieldToPriority(next placement) placement {
	for _, id := range a.order.DecliningAbove(a.s.Request(next.request)) {
		if node := a.lastChance(a.s.Request(id), next); node != 0 {
			return a.yieldToPriority(placement{id, node})
		}
	}
	return next
}

// lastChance returns where urgent could go if it stopped waiting, provided that it could go nowhere after next.
func (a *Allocator) lastChance(urgent *state.Request, next placement) state.NodeID {
	n := a.s.Node(next.node)
	own := a.s.Account(urgent.Account).Partition == n.PartitionID
	// A borrower gives way to the partition's own requests, whatever its priority.
	if !own && (!a.s.Borrowed(urgent, n) || !a.s.Borrowed(a.s.Request(next.request), n)) {
		return 0
	}
	probe := a.judge.Probe(urgent)
	probe.StopWaiting()
	if len(a.judge.Limits(urgent, a.s.FindAccount(a.s.Account(urgent.Account).Queue, n.PartitionID))) > 0 {
		return 0
	}
	node := probe.Best(n.PartitionID)
	if node == 0 {
		return 0
	}
	defer a.s.Suppose(next.request, next.node, a.devicesFor(next))()
	if probe.Placeable() {
		return 0
	}
	return node
}

func (a *Allocator) devicesFor(p placement) []int {
	n := a.s.Node(p.node)
	return n.Devices.Choose(n.GPUs(), a.s.Shape(a.s.Request(p.request).Shape).Ask.At(resource.GPU))
}

func (a *Allocator) grant(p placement) {
	r, n := a.s.Request(p.request), a.s.Node(p.node)
	a.emit(&events.Allocated{
		Grant: a.s.Grant(r, r.Granted, n), GPUs: a.devicesFor(p), Payload: r.Payload, Borrowed: a.s.Borrowed(r, n),
	})
	a.wrapUp(p.request)
}
