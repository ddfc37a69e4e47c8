package fit

import (
	"iter"
	"slices"

	"github.com/allot/allot/allocator/invariants"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// neverFitsCache has the answers to rules/never_fits.go. Each is brought up to date from the nodes that were described since.
type neverFitsCache struct {
	capable map[cacheKey]capableNode
	gangs   map[cacheKey]gangSeats

	// The last answer of EverFits, since the requests of a leaf mostly come in runs that ask the same.
	lastVersion uint64
	lastKey     rules.Key
	lastFits    bool
}

// capableNode is a node that a request would fit on if it were empty, or 0 if there was none at a count of descriptions.
type capableNode struct {
	node state.NodeID
	asOf int
}

// gangSeats is how many of a gang's members an empty partition could take, at a count of descriptions.
type gangSeats struct {
	seats, asOf int
	// most is an upper bound on seats, which is cheaper to keep up to date.
	most, mostAsOf int
}

// EverFits reports whether a request would fit in an empty cluster, on any partition that it can use.
func (x *Index) EverFits(r *state.Request) bool {
	c := &x.neverFits
	key := rules.KeyOf(x.s, r, rules.EligibilityChecks.ThatApply(x.s, r), 0, rules.ReadsLeaf|rules.ReadsGangSize)
	if c.lastVersion != x.s.Version || c.lastKey != key {
		c.lastVersion, c.lastKey, c.lastFits = x.s.Version, key, slices.ContainsFunc(x.s.AccountsOf(r), x.probeAnywhere(r).EverFitsOn)
	}
	return c.lastFits
}

// EverFitsOn reports whether a request would fit if an account's partition were empty.
func (x *Index) EverFitsOn(r *state.Request, account state.AccountID) bool {
	return x.probeAnywhere(r).EverFitsOn(account)
}

// EverFitsOn is [Index.EverFitsOn] for the probe's request.
func (p *Probe) EverFitsOn(account state.AccountID) bool {
	p.x.s.Effort++
	fits := p.Cluster.WithinMaxes(p.Request, account) && p.hasSeatsIfEmpty(p.x.s.Account(account).Partition)
	if invariants.Enabled {
		verifyProbe(p, "whether it ever fits", fits, func(p *Probe) bool { return p.EverFitsOn(account) })
	}
	return fits
}

// hasSeatsIfEmpty reports whether an empty partition could take the request's next allocation, or its whole gang.
func (p *Probe) hasSeatsIfEmpty(partition state.PartitionID) bool {
	size := p.Request.GangSize()
	return p.HasCapableNode(partition) && (size == 1 || !p.stillTooFewSeats(partition) && p.SeatsIfEmpty(partition) >= size)
}

// HasCapableNode reports whether one allocation would fit on some node of a partition, if that were empty.
func (p *Probe) HasCapableNode(partition state.PartitionID) bool {
	x, key := p.x, p.cacheKey(partition, rules.EligibilityChecks, 0)
	capable := func(id state.NodeID) bool {
		return x.s.Node(id).PartitionID == partition && p.FitsIfEmpty(x.s.Node(id))
	}
	was, asked := x.neverFits.capable[key]
	if was.node != 0 && capable(was.node) {
		return true
	}
	candidates := x.candidates(p.Shape.Hosts)
	if asked && was.node == 0 && x.descriptions.reachBackTo(was.asOf) {
		candidates = x.descriptions.since(was.asOf)
	}
	found := capableNode{asOf: x.descriptions.count}
	for id := range candidates {
		if capable(id) {
			found.node = id
			break
		}
	}
	store(x, &x.neverFits.capable, key, found)
	return found.node != 0
}

// SeatsIfEmpty counts the members of a gang that an empty partition could take. That is all of them, unless it is proved not to be.
func (p *Probe) SeatsIfEmpty(partition state.PartitionID) int {
	x, key, size := p.x, p.cacheKey(partition, rules.EligibilityChecks, rules.ReadsGangSize), p.Request.GangSize()
	if was, asked := x.neverFits.gangs[key]; asked && was.asOf == x.descriptions.count {
		return was.seats
	}
	found := gangSeats{asOf: x.descriptions.count, mostAsOf: x.descriptions.count}
	empty := p.IfEmpty()
	greedy := empty.Tally()
	var offers []rules.Offer
	for id := range x.s.NodesFrom("") {
		n := x.s.Node(id)
		seats := p.seatsIfEmptyOn(n, partition)
		found.most += seats
		if seats > 0 && p.Shape.NeedsArranging() {
			offers = append(offers, rules.Offer{Node: n, Seats: seats})
			seats = greedy.Admit(n, seats)
		}
		found.seats = min(found.seats+seats, size)
		if found.seats == size {
			break
		}
	}
	if found.seats < size && len(offers) > 0 {
		found.seats = size
		if _, result := empty.Seat(offers); result == rules.Impossible || found.most < size {
			found.seats = empty.MostSeated(offers)
		}
	}
	store(x, &x.neverFits.gangs, key, found)
	return found.seats
}

func (p *Probe) seatsIfEmptyOn(n *state.Node, partition state.PartitionID) int {
	if n.PartitionID != partition || !p.FitsIfEmpty(n) {
		return 0
	}
	return p.SeatsOnEmptyNode(n)
}

// stillTooFewSeats reports whether a gang had too few seats, and the nodes that were described since cannot have made up for that.
func (p *Probe) stillTooFewSeats(partition state.PartitionID) bool {
	x, key := p.x, p.cacheKey(partition, rules.EligibilityChecks, rules.ReadsGangSize)
	was, asked := x.neverFits.gangs[key]
	if !asked || was.most >= p.Request.GangSize() || !x.descriptions.reachBackTo(was.mostAsOf) {
		return false
	}
	for id := range x.descriptions.since(was.mostAsOf) {
		was.most += p.seatsIfEmptyOn(x.s.Node(id), partition)
	}
	was.mostAsOf = x.descriptions.count
	x.neverFits.gangs[key] = was
	return was.most < p.Request.GangSize()
}

// candidates yields the nodes with the given names or, if hosts is nil, every live node.
func (x *Index) candidates(hosts events.Values) iter.Seq[state.NodeID] {
	if hosts == nil {
		return x.s.LiveNodes()
	}
	return x.named(hosts)
}

// named yields the nodes with the given names, and 0 for a name that no node has.
func (x *Index) named(hosts events.Values) iter.Seq[state.NodeID] {
	return func(yield func(state.NodeID) bool) {
		for _, host := range hosts {
			if !yield(x.s.FindNode(host)) {
				return
			}
		}
	}
}
