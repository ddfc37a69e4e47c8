package fit

import (
	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

const (
	// cheapSearch is the effort up to which a search is simply repeated.
	cheapSearch = 32 * state.CheckEffort
	// rankedBytes is about what one node takes in a ranking.
	rankedBytes = 104
)

// ranking has every node that a request fits on, the best first. It may also have some that the request no longer fits on.
// It is built only when searches for the request have already cost as much as building it will.
type ranking struct {
	scan
	// releases is what farReleases returned when the ranking was begun.
	releases int32
	spent    int64
	built    bool

	nodes  flat.Forest[state.NodeID, rules.NodeScore, struct{}]
	root   state.NodeID
	listed flat.Column[state.NodeID, bool]
}

// scoreOf returns the score of a node that is within a reach.
func (p *Probe) scoreOf(id state.NodeID, reach rules.Reach) rules.NodeScore {
	if rules.Defrags(p.x.s, p.Shape) {
		g := p.x.groups()
		return rules.DefragScore(reach, g.cost(g.of(id), p.Shape), p.x.nodes.trees.Key(id))
	}
	return rules.NodeScore{Reach: reach, Rank: *p.x.nodes.trees.Key(id)}
}

// best returns the node of a partition that the request would be placed on, or 0.
func (p *Probe) best(partition state.PartitionID) state.NodeID {
	if p.x.isPlain() {
		return p.bestOfAll(partition)
	}
	p.x.refresh()
	r := p.rankingOn(partition)
	if r != nil && r.built {
		return p.orCleared(partition, r.first(p, partition))
	}
	before := p.x.s.Effort
	best := p.search(partition)
	if effort := p.x.s.Effort - before; effort > cheapSearch {
		p.spend(partition, r, effort)
	}
	return p.orCleared(partition, best)
}

// rankingOn returns the request's ranking, built or not, or nil. It begins one that is no longer valid again.
func (p *Probe) rankingOn(partition state.PartitionID) *ranking {
	m := &p.x.scans
	if len(m.rankings) == 0 {
		return nil
	}
	r := m.rankings[p.scanKey(partition, 0)]
	if r == nil {
		return nil
	}
	if releases := p.farReleases(); r.releases != releases || !r.isValid(p) {
		*r = ranking{scan: p.x.newScan(), releases: releases}
	} else if !r.built {
		r.at = m.end()
	}
	return r
}

// farReleases is like releases, but is 0 if a release can lift a limit constraint only on its own node.
func (p *Probe) farReleases() int32 {
	if !p.Shape.NeedsArranging() {
		return 0
	}
	return p.releases()
}

// spend counts a costly search towards building a ranking. The ranking is nil for the first such search.
func (p *Probe) spend(partition state.PartitionID, r *ranking, effort int64) {
	m, nodes := &p.x.scans, p.x.s.NodeCount()
	if r == nil {
		m.reserveBytes(0)
		r = &ranking{scan: p.x.newScan(), releases: p.farReleases()}
		put(&m.rankings, p.scanKey(partition, 0), r)
	}
	repeated := r.spent > 0 // one search alone is no sign that more will follow
	r.effort, r.spent = effort, r.spent+effort
	if repeated && r.spent > updateEffort*int64(nodes) {
		m.reserveBytes(rankedBytes * nodes)
		r.built, r.nodes = true, flat.NewPlainForest[state.NodeID]((*rules.NodeScore).Compare)
		p.eachWithRoom(partition, func(id state.NodeID) bool {
			r.insertIfFits(p, id)
			return true
		})
		r.metClaim = r.metClaim || p.metClaim
	}
}

// first catches up on the nodes that have changed, and returns the best that fits, or 0.
func (r *ranking) first(p *Probe, partition state.PartitionID) state.NodeID {
	// All are removed first, since a name may have passed from one handle to another.
	changed := r.changedNodes(&p.x.scans)
	for _, id := range changed {
		r.remove(id)
	}
	for _, id := range changed {
		if *p.x.nodes.filed.At(id) == partition && !*r.listed.At(id) {
			r.insertIfFits(p, id)
		}
	}
	id := r.nodes.First(r.root, nil)
	for ; id != 0 && !r.fits(p, id); id = r.nodes.First(r.root, nil) {
		r.remove(id)
	}
	p.metClaim = p.metClaim || r.metClaim
	return id
}

func (r *ranking) fits(p *Probe, id state.NodeID) bool {
	n := p.x.s.Node(id)
	fits, reserved := p.fitsUnlessReserved(n)
	r.metClaim = r.metClaim || reserved
	return fits
}

func (r *ranking) insertIfFits(p *Probe, id state.NodeID) {
	if r.fits(p, id) {
		r.nodes.Insert(&r.root, id, p.scoreOf(id, p.ReachOf(p.x.s.Node(id))), struct{}{})
		*r.listed.At(id) = true
	}
}

func (r *ranking) remove(id state.NodeID) {
	if listed := r.listed.At(id); *listed {
		r.nodes.Remove(&r.root, id)
		*listed = false
	}
}
