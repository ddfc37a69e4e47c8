package fit

import (
	"cmp"
	"slices"
	"sort"

	"github.com/allot/allot/allocator/claims"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// Among many nodes, the earliest expected start is mostly luck unless it rests on estimates. A reservation that chased it would
// give up each node before that had drained. So all the nodes that are not stuck count as equally soon, and the nearest fit is taken.

const (
	// luckFactor is how much later than the last of the first openings a node may be expected, and not be stuck.
	luckFactor = 4
	// mostHandedTo is how many of a leaf's newest reservations may be handed a node.
	mostHandedTo = 32
)

// fitKey orders nodes by how near they are to fitting, with those that have GPUs last. Room beside another claim is mostly spoken for.
type fitKey struct {
	claims    int
	shortfall int64
	tie       rules.TieKey
}

func (k *fitKey) compare(other *fitKey) int {
	if k.tie.HasGPUs == other.tie.HasGPUs && (k.claims != other.claims || k.shortfall != other.shortfall) {
		return cmp.Or(cmp.Compare(k.claims, other.claims), cmp.Compare(k.shortfall, other.shortfall))
	}
	return k.tie.Compare(other.tie)
}

func (w *placeSearch) fitOf(n *state.Node) fitKey {
	return fitKey{len(n.Claims), w.Shortfall(n, 1), rules.TieKeyOf(n)}
}

// restsOnEstimates reports whether all of a node's work has an estimate.
func (x *Index) restsOnEstimates(n *state.Node) bool {
	for id := range x.s.OnNode(n) {
		if x.s.Request(x.s.Allocation(id).Request).Estimate == 0 {
			return false
		}
	}
	return true
}

// nearestFit chooses a node by fit, if the first openings are a matter of luck. A reservation moves only if its own node is stuck.
func (w *placeSearch) nearestFit(first []opening) (places Places, byLuck bool) {
	if len(first) < mostCompared || w.x.restsOnEstimates(first[0].node) {
		return Places{}, false
	}
	now := w.x.s.Now
	stuckAfter := now + luckFactor*min(first[mostCompared-1].at-now, state.Never/8)
	if w.moving != 0 && w.x.Claims.Begin(w.moving) <= stuckAfter {
		return Places{}, true
	}
	for _, n := range w.nearestNodes() {
		if at := w.x.Claims.Soonest(w.need, n, n.Claims, min(stuckAfter, w.cutoff)); at < state.Never {
			return Places{Spots: []state.Spot{{Node: n.ID, Members: 1}}, Start: at}, true
		}
	}
	return Places{}, false
}

// nearestNodes returns the first few open nodes by fit.
func (w *placeSearch) nearestNodes() []*state.Node {
	nodes := make([]*state.Node, 0, mostCompared+1)
	if o := w.indexed; o != nil {
		for id := o.byFit.First(o.fitRoot, nil); id != 0 && len(nodes) < mostCompared; id = o.byFit.Next(id, nil) {
			if n := w.x.s.Node(id); w.isOpen(n) {
				nodes = append(nodes, n)
			}
		}
		return nodes
	}
	var keys []fitKey
	for _, n := range w.x.liveByName() {
		key := w.fitOf(n)
		if at := sort.Search(len(keys), func(i int) bool { return key.compare(&keys[i]) < 0 }); at < mostCompared && w.isOpen(n) {
			keys, nodes = slices.Insert(keys, at, key), slices.Insert(nodes, at, n)
			keys, nodes = keys[:min(len(keys), mostCompared)], nodes[:min(len(nodes), mostCompared)]
		}
	}
	return nodes
}

// HeirTo returns the reservation of a leaf that should move to a node which the leaf has just given up, and its places there.
// That is the one that gains most in fit, among the leaf's newest. It returns 0 unless nodes are chosen by fit.
func (x *Index) HeirTo(n *state.Node, leaf state.AccountID) (heir state.ClaimID, places Places) {
	s, spot := x.s, state.Spot{Node: n.ID, Members: 1}
	if s.Partition(n.PartitionID).Nodes <= mostCompared || len(n.Claims) > 0 || x.restsOnEstimates(n) {
		return 0, Places{}
	}
	most := int64(0)
	for _, id := range s.NewestClaims(s.Account(leaf), mostHandedTo) {
		c := s.Claim(id)
		if c.Kind != state.Reservation || c.Members != 1 || len(c.Spots) == 0 {
			continue
		}
		p := x.Probe(s.Request(c.Owner))
		if gain := p.Shortfall(s.Node(c.Spots[0].Node), 1) - p.Shortfall(n, 1); gain > most && p.CouldTake(spot, leaf) {
			heir, most = id, gain
		}
	}
	if heir == 0 {
		return 0, Places{}
	}
	need := claims.Need{Shape: s.Shape(s.Request(s.Claim(heir).Owner).Shape), Members: 1, Run: 1}
	return heir, Places{Spots: []state.Spot{spot}, Start: x.Claims.Soonest(need, n, nil, state.Never)}
}
