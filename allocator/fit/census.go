package fit

import (
	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// What a census takes for a node, and for a pool or a quota.
const countedBytes, poolBytes = 12, 128

// census counts the members of a gang that each node could take now. It spares a gang that waits a trial at every change.
type census struct {
	pass
	pools
	nodes flat.Column[state.NodeID, counted]
	// guesses counts the nodes that might take fewer than they are down for.
	guesses int
}

type counted struct {
	seats, pool int32
	guess       bool
}

// censusQuestion lets the gangs of all apps that run nothing share a census.
func (p *Probe) censusQuestion(partition state.PartitionID) question {
	q := p.questionOn(partition)
	if p.j.s.App(p.request.App).Running == 0 {
		q.app = 0
	}
	return q
}

// knownCensus returns the gang's census if it has one that holds, brought up to date, or nil.
func (p *Probe) knownCensus(partition state.PartitionID) *census {
	p.j.refresh()
	c := p.j.memory.censuses[p.censusQuestion(partition)]
	// Nodes that keep changing their attributes leave empty pools behind.
	if c == nil || !c.holds(p) || len(c.pools.pools) > 2*p.j.s.NodeCount() {
		return nil
	}
	for _, id := range c.news(&p.j.memory) {
		c.count(p, partition, id)
	}
	return c
}

func (p *Probe) takeCensus(partition state.PartitionID) *census {
	m, before := &p.j.memory, p.j.s.Effort
	c := &census{pass: p.j.newPass(), pools: pools{rules: p.shape.Rules}}
	p.eachWithRoom(partition, func(id state.NodeID) bool {
		c.count(p, partition, id)
		return true
	})
	c.effort = max(cheapSearch, updateEffort/state.CheckEffort*(p.j.s.Effort-before))
	m.makeRoom(countedBytes*p.j.s.NodeCount() + poolBytes*(len(c.pools.pools)+len(c.quotas)))
	if m.censuses == nil {
		m.censuses = map[question]*census{}
	}
	m.censuses[p.censusQuestion(partition)] = c
	return c
}

func (p *Probe) census(partition state.PartitionID) *census {
	if c := p.knownCensus(partition); c != nil {
		return c
	}
	return p.takeCensus(partition)
}

// count enters a node afresh.
func (c *census) count(p *Probe, partition state.PartitionID, id state.NodeID) {
	entry, n := c.nodes.At(id), p.j.s.Node(id)
	c.enter(entry, -1)
	*entry = counted{}
	if *p.j.nodes.filed.At(id) != partition || !p.checkAllButSpreadAndRoom(n).none() || !p.HasRoom(n) {
		return
	}
	seats := min(p.j.seats(p.shape, n, new(sketchOf(n))), p.leftOnHost(n))
	if seats > 0 && n.Holder != 0 {
		seats, entry.guess = p.seatsBesideHolder(n, seats, c.restOn(p, n.Holder))
	}
	if seats > 0 {
		entry.seats, entry.pool = int32(seats), c.of(n)
		c.enter(entry, +1)
	}
}

func (c *census) enter(entry *counted, times int) {
	if entry.seats > 0 {
		c.pools.pools[entry.pool].seats += times * int(entry.seats)
		c.guesses += times * int(bit(entry.guess))
	}
}

// members bounds how many members a trial would seat, and says whether it would seat just so many.
func (c *census) members(p *Probe) (most int, exact bool) {
	most, exact = c.most(p.j.s, p.j.s.App(p.request.App))
	return min(most, p.request.Unit()), most == 0 || exact && c.guesses == 0
}

// leftOnHost returns how many more of the app's allocations a limit on host allows on a node, or NoLimit.
func (p *Probe) leftOnHost(n *state.Node) int {
	if p.shape.HostLimit == 0 {
		return state.NoLimit
	}
	if app := p.j.s.App(p.request.App); app.Running > 0 {
		return max(0, p.shape.HostLimit-p.j.s.Spread(app, events.HostAttribute, n.Node))
	}
	return p.shape.HostLimit
}
