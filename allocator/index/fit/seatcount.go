package fit

import (
	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// About what a seatCount takes for a node, and for a pool or a quota.
const nodeSeatsBytes, poolBytes = 12, 128

// seatCount has the number of a gang's members that each node could take now. With it, a gang that waits needs no trial at every change.
type seatCount struct {
	scan
	pools rules.Pools
	// same bounds the seats that a gang with "same" constraints could use.
	same  sameCount
	nodes flat.Column[state.NodeID, nodeSeats]
	// guesses counts the nodes whose seats may be too high.
	guesses int
}

type nodeSeats struct {
	seats, pool int32
	guess       bool
}

// seatCountKey lets the gangs of all apps that run nothing share a count, since the spread check passes for them all.
// No count runs the same check.
func (p *Probe) seatCountKey(partition state.PartitionID) cacheKey {
	if p.App().Running == 0 {
		return p.scanKey(partition, spreadCheck|sameCheck)
	}
	return p.scanKey(partition, sameCheck)
}

// cachedSeatCount returns the gang's count, brought up to date, or nil if it has no valid one.
func (p *Probe) cachedSeatCount(partition state.PartitionID) *seatCount {
	p.x.refresh()
	c := p.x.scans.seatCounts[p.seatCountKey(partition)]
	// Nodes that keep changing their attributes leave empty pools behind.
	if c == nil || !c.isValid(p) || c.pools.Len() > 2*p.x.s.NodeCount() {
		return nil
	}
	for _, id := range c.changedNodes(&p.x.scans) {
		c.recount(p, partition, id)
	}
	return c
}

// seatCountOn returns the gang's count, and makes one if need be.
func (p *Probe) seatCountOn(partition state.PartitionID) *seatCount {
	if c := p.cachedSeatCount(partition); c != nil {
		return c
	}
	return p.countSeats(partition)
}

func (p *Probe) countSeats(partition state.PartitionID) *seatCount {
	m, before := &p.x.scans, p.x.s.Effort
	c := &seatCount{scan: p.x.newScan(), pools: rules.Pools{Requirements: p.Shape.Requirements}}
	p.eachWithRoom(partition, func(id state.NodeID) bool {
		c.recount(p, partition, id)
		return true
	})
	c.metClaim = c.metClaim || p.metClaim
	c.effort = max(cheapSearch, updateEffort/state.CheckEffort*(p.x.s.Effort-before))
	m.reserveBytes(nodeSeatsBytes*p.x.s.NodeCount() + poolBytes*(c.pools.Size()+len(c.same.seats)))
	put(&m.seatCounts, p.seatCountKey(partition), c)
	return c
}

// recount counts one node's seats again. The pools stand in for the spread check, and seatsBesideClaims for the reserved check.
func (c *seatCount) recount(p *Probe, partition state.PartitionID, id state.NodeID) {
	entry, n := c.nodes.At(id), p.x.s.Node(id)
	c.add(entry, -1)
	*entry = nodeSeats{}
	c.same.remove(id)
	if *p.x.nodes.filed.At(id) != partition || !p.Passes(^(spreadCheck|sameCheck|reservedCheck), n) {
		return
	}
	seats := min(p.x.s.Seats(p.Shape, n, &n.Usage), p.LeftOnHost(n))
	if seats > 0 && len(n.Claims) > 0 {
		seats, entry.guess = p.seatsBesideClaims(n, seats)
		c.metClaim = true
	}
	if seats > 0 {
		entry.seats, entry.pool = int32(seats), c.pools.Of(n)
		c.same.add(p.Shape.Same, n, seats)
		c.add(entry, +1)
	}
}

func (c *seatCount) add(entry *nodeSeats, times int) {
	if entry.seats > 0 {
		c.pools.Add(entry.pool, times*int(entry.seats))
		if entry.guess {
			c.guesses += times
		}
	}
}

// members returns an upper bound on the members that a trial would seat, and whether it would seat exactly that many.
func (c *seatCount) members(p *Probe) (most int, exact bool) {
	most, exact = c.pools.Most(&p.Probe)
	most = min(most, c.same.most(p.x.s, len(p.Shape.Same)))
	exact = exact && c.guesses == 0 && p.Checks&otherUsageChecks == 0
	return min(most, p.Request.GangSize()), most == 0 || exact
}

func (c *seatCount) mightSeatAll(p *Probe) bool {
	most, _ := c.members(p)
	return most == p.Request.GangSize()
}
