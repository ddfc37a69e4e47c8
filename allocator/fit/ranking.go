package fit

import (
	"cmp"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/order"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

const (
	// cheapSearch is the effort up to which a search is simply repeated.
	cheapSearch = 32 * state.CheckEffort
	// rankedBytes is about what one node takes in a ranking.
	rankedBytes = 104
)

// ranking has every node that a request fits on, the best first, and perhaps some that it no longer does.
// It is built only once searches for the request have cost as much as building it will.
type ranking struct {
	pass
	// refunds are the app's. One more may lift a limit on nodes that have not changed.
	refunds int32
	spent   int64
	built   bool

	nodes  flat.Forest[state.NodeID, merit, struct{}]
	root   state.NodeID
	listed flat.Column[state.NodeID, bool]
}

// merit orders the nodes that fit: by preference, and then by the placement.
type merit struct {
	reach order.Reach
	cost  cost
	rank  nodeRank
}

func (m *merit) compare(other *merit) int {
	if m.reach != other.reach {
		return cmp.Compare(m.reach, other.reach)
	}
	if order := m.cost.compare(other.cost); order != 0 {
		return order
	}
	return m.rank.compare(&other.rank)
}

// meritOf takes a node's reach as given.
func (p *Probe) meritOf(id state.NodeID, reach order.Reach) merit {
	m := merit{reach: reach, rank: *p.j.nodes.trees.Key(id)}
	if p.j.s.Policy.Placement == events.PlacementDefrag {
		g := p.j.groups()
		m.cost, m.rank.inUse = g.cost(g.of(id), p.shape), resource.Zero
	}
	return m
}

// best returns the node of a partition that the request would be placed on, or 0.
func (p *Probe) best(partition state.PartitionID) state.NodeID {
	p.j.refresh()
	r := p.rankingOn(partition)
	if r != nil && r.built {
		return r.first(p, partition)
	}
	before := p.j.s.Effort
	best := p.search(partition)
	if effort := p.j.s.Effort - before; effort > cheapSearch {
		p.spend(partition, r, effort)
	}
	return best
}

// rankingOn returns the request's ranking, built or not, if it has one that still holds.
func (p *Probe) rankingOn(partition state.PartitionID) *ranking {
	m := &p.j.memory
	if len(m.rankings) == 0 {
		return nil
	}
	r := m.rankings[p.questionOn(partition)]
	if r == nil {
		return nil
	}
	if refunds := p.farRefunds(); r.refunds != refunds || !r.holds(p) {
		*r = ranking{pass: p.j.newPass(), refunds: refunds}
	} else if !r.built {
		r.at = m.end()
	}
	return r
}

// farRefunds returns the app's refunds, if one may lift a limit on another node than its own. Otherwise it returns 0.
func (p *Probe) farRefunds() int32 {
	if !p.shape.SpreadsWidely {
		return 0
	}
	return p.j.s.App(p.request.App).Refunds
}

// spend counts a costly search towards a ranking, which may be nil.
func (p *Probe) spend(partition state.PartitionID, r *ranking, effort int64) {
	m, nodes := &p.j.memory, p.j.s.NodeCount()
	if r == nil {
		m.makeRoom(0)
		if m.rankings == nil {
			m.rankings = map[question]*ranking{}
		}
		r = &ranking{pass: p.j.newPass(), refunds: p.farRefunds()}
		m.rankings[p.questionOn(partition)] = r
	}
	// One search alone is no sign that more will follow.
	repeated := r.spent > 0
	r.effort, r.spent = effort, r.spent+effort
	if repeated && r.spent > updateEffort*int64(nodes) {
		m.makeRoom(rankedBytes * nodes)
		r.built, r.nodes = true, flat.NewForest[state.NodeID]((*merit).compare, func(_, _ *struct{}) {})
		p.eachWithRoom(partition, func(id state.NodeID) bool {
			r.enter(p, id)
			return true
		})
	}
}

func (r *ranking) first(p *Probe, partition state.PartitionID) state.NodeID {
	// All are taken out first, since a name may have passed from one handle to another.
	news := r.news(&p.j.memory)
	for _, id := range news {
		r.remove(id)
	}
	for _, id := range news {
		if *p.j.nodes.filed.At(id) == partition && !*r.listed.At(id) {
			r.enter(p, id)
		}
	}
	id := r.nodes.First(r.root, nil)
	for ; id != 0 && !r.admits(p, id); id = r.nodes.First(r.root, nil) {
		r.remove(id)
	}
	p.metReservation = p.metReservation || len(r.stances) > 0
	return id
}

func (r *ranking) admits(p *Probe, id state.NodeID) bool {
	n := p.j.s.Node(id)
	f := p.check(n)
	if !f.none() && f.noneBut(1<<reserved) {
		r.restOn(p, n.Holder)
	}
	return f.none()
}

func (r *ranking) enter(p *Probe, id state.NodeID) {
	if r.admits(p, id) {
		r.nodes.Insert(&r.root, id, p.meritOf(id, p.reachOf(p.j.s.Node(id))), struct{}{})
		*r.listed.At(id) = true
	}
}

func (r *ranking) remove(id state.NodeID) {
	if listed := r.listed.At(id); *listed {
		r.nodes.Remove(&r.root, id)
		*listed = false
	}
}
