package fit

import (
	"slices"

	"github.com/allot/allot/allocator/invariants"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// mostDownNamed is how many of the nodes that are down an explanation names.
const mostDownNamed = 8

// Awaited is the nodes that are down, and that a request would fit with.
type Awaited struct {
	// Latest has the first few, the latest to go down first. It must not be changed.
	Latest []events.DownNode
	Count  int
}

// Awaited sums up [Index.AwaitedNodes].
func (x *Index) Awaited(r *state.Request) Awaited {
	if x.s.DownCount() == 0 {
		return Awaited{}
	}
	key := x.probeAnywhere(r).cacheKey(0, rules.EligibilityChecks, rules.ReadsLeaf|rules.ReadsGangSize)
	found, known := x.awaited[key]
	if !known {
		nodes := x.AwaitedNodes(r)
		found.Count = len(nodes)
		for _, down := range nodes[:min(len(nodes), mostDownNamed)] {
			found.Latest = append(found.Latest, events.DownNode{Node: down.AsUp.Node, Since: down.Since, Stopped: down.Withdrawn != nil})
		}
		store(x, &x.awaited, key, found)
	}
	if invariants.Enabled {
		verify(x, "the nodes that are down", found, func(x *Index) Awaited { return x.Awaited(r) })
	}
	return found
}

// AwaitedNodes returns the nodes that are down and that a request which never fits would fit with, the latest to go down
// first. It returns none if the request would not fit even if they all came back.
func (x *Index) AwaitedNodes(r *state.Request) []*state.DownNode {
	p := x.probeAnywhere(r)
	for _, account := range x.s.AccountsOf(r) {
		if nodes := p.awaitedOn(account); len(nodes) > 0 {
			return nodes
		}
	}
	return nil
}

// awaitedOn takes the nodes that could hold the request, if those that are up cannot. If a max would
// still be too low, it adds the nodes that would raise it.
func (p *Probe) awaitedOn(account state.AccountID) []*state.DownNode {
	partition := p.x.s.Account(account).Partition
	var all, capable []*state.DownNode
	for down := range p.x.s.DownNodes() {
		if down.AsUp.Partition == p.x.s.Partition(partition).Name {
			all = append(all, down)
		}
	}
	lacksSeats := !p.hasSeatsIfEmpty(partition)
	isCapable := func(down *state.DownNode) bool { return lacksSeats && p.SeatsIfBack(down) > 0 }
	for _, down := range all {
		if isCapable(down) {
			capable = append(capable, down)
		}
	}
	if lacksSeats && !p.hasSeatsIfBack(partition, capable) {
		return nil
	}
	over := p.Cluster.OverMaxIfBack(p.Request, account, capable)
	if len(over) == 0 {
		return capable
	}
	useful := slices.DeleteFunc(all, func(down *state.DownNode) bool {
		return !isCapable(down) && !slices.ContainsFunc(over, func(name string) bool { return down.AsUp.Resources[name] > 0 })
	})
	if len(p.Cluster.OverMaxIfBack(p.Request, account, useful)) > 0 {
		return nil
	}
	return useful
}

// hasSeatsIfBack is like hasSeatsIfEmpty, with some capable nodes back.
func (p *Probe) hasSeatsIfBack(partition state.PartitionID, back []*state.DownNode) bool {
	if len(back) == 0 || p.Request.GangSize() == 1 {
		return len(back) > 0
	}
	var offers []rules.Offer
	for _, n := range p.x.liveByName() {
		offers = append(offers, rules.Offer{Node: n, Seats: p.seatsIfEmptyOn(n, partition)})
	}
	for _, down := range back {
		offers = append(offers, rules.Offer{Node: down.AsUp, Seats: p.SeatsIfBack(down)})
	}
	_, result := p.IfEmpty().Seat(offers)
	return result != rules.Impossible
}
