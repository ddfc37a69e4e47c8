package fit

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/claims"
	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

const (
	// scansBeforeIndexing is how many passes over the nodes for one shape cost about as much as indexing them.
	scansBeforeIndexing = 2
	// openingBytes is about what one node takes in an openingIndex.
	openingBytes = 120
)

// opening is when a node should first have room for one allocation, however briefly.
type opening struct {
	at   events.Time
	node *state.Node
}

func (o *opening) compare(other *opening) int {
	if o.at != other.at {
		return cmp.Compare(o.at, other.at)
	}
	return rules.BreakTie(o.node, other.node)
}

func (w *placeSearch) openingOn(n *state.Node, cutoff events.Time) opening {
	return opening{w.x.Claims.Soonest(claims.Need{Shape: w.Shape, Members: 1, Run: 1}, n, n.Claims, cutoff), n}
}

// firstOpenings returns the first few openings, in order, among the nodes that are open to the request.
func (w *placeSearch) firstOpenings() (first []opening) {
	x := w.x
	x.refresh()
	key := closedKey{w.cacheKey(w.partition, ^rules.RoomChecks, 0), x.s.Account(w.leaf).Serial, w.borrows()}
	if x.closed[key] {
		return nil
	}
	if index := w.index(); index != nil {
		first = index.first(w)
	} else {
		first = w.scanOpenings()
	}
	if len(first) == 0 && w.Checks&usageChecks == 0 && len(x.closed) < 2*x.s.WaitingRequests() {
		put(&x.closed, key, true)
	}
	return first
}

// closedKey names a kind of request to which no node is open. That lasts until a node is described, or a claim ends.
type closedKey struct {
	cacheKey
	leaf    uint64
	borrows bool
}

// index returns the index for the request's shape, brought up to date, or nil if a pass over the nodes is cheaper.
func (w *placeSearch) index() *openingIndex {
	m, key := &w.x.scans, w.cacheKey(w.partition, rules.EligibilityChecks, 0)
	index := m.openings[key]
	if index == nil {
		m.reserveBytes(0)
		index = &openingIndex{}
		put(&m.openings, key, index)
	}
	index.uses++
	if index.uses <= scansBeforeIndexing || w.x.isPlain() {
		index.at = m.end()
		return nil
	}
	index.catchUp(w)
	w.indexed = index
	return index
}

func (w *placeSearch) scanOpenings() (first []opening) {
	cutoff := state.Never
	for _, n := range w.x.liveByName() {
		if !w.isOpen(n) {
			continue
		}
		if o := w.openingOn(n, cutoff); o.at <= cutoff && o.at < state.Never {
			at, _ := slices.BinarySearchFunc(first, o, func(a, b opening) int { return a.compare(&b) })
			first = slices.Insert(first, at, o)
		}
		if len(first) >= mostCompared {
			first, cutoff = first[:mostCompared], first[mostCompared-1].at
			if first[mostCompared-1].node.GPUs() == 0 {
				cutoff-- // no later node can win a tie with it
			}
		}
	}
	return first
}

// openingIndex has the nodes that one shape could use, by their openings. Time alone can only put an opening off,
// so an entry may be too early, never too late, and is checked when it is reached.
type openingIndex struct {
	scan
	uses   int
	built  bool
	nodes  flat.Forest[state.NodeID, openingKey, struct{}]
	root   state.NodeID
	listed flat.Column[state.NodeID, bool]
	// rightUntil has when each entry must be checked again.
	rightUntil flat.Column[state.NodeID, events.Time]

	// byFit has the same nodes, the nearest fit first.
	byFit   flat.Forest[state.NodeID, fitKey, struct{}]
	fitRoot state.NodeID
}

// openingKey has a time of 0 for now.
type openingKey struct {
	at  events.Time
	tie rules.TieKey
}

func (k *openingKey) compare(other *openingKey) int {
	if k.at != other.at {
		return cmp.Compare(k.at, other.at)
	}
	return k.tie.Compare(other.tie)
}

func (o *openingIndex) keyOf(w *placeSearch, n *state.Node) openingKey {
	_, *o.rightUntil.At(n.ID) = w.x.s.NextEnding(n)
	if at := w.openingOn(n, state.Never).at; at > w.x.s.Now {
		return openingKey{at, rules.TieKeyOf(n)}
	}
	return openingKey{0, rules.TieKeyOf(n)}
}

func (o *openingIndex) catchUp(w *placeSearch) {
	changed := o.changedNodes(&w.x.scans)
	if !o.built {
		w.x.scans.bytes += openingBytes * w.x.s.NodeCount()
		o.built, o.nodes, changed = true, flat.NewPlainForest[state.NodeID]((*openingKey).compare), slices.Collect(w.x.s.LiveNodes())
		o.byFit = flat.NewPlainForest[state.NodeID]((*fitKey).compare)
	}
	// All are removed first, since a name may have passed from one handle to another.
	for _, id := range changed {
		if listed := o.listed.At(id); *listed {
			o.nodes.Remove(&o.root, id)
			o.byFit.Remove(&o.fitRoot, id)
			*listed = false
		}
	}
	for _, id := range changed {
		if n := w.x.s.Node(id); *w.x.nodes.filed.At(id) == w.partition && !*o.listed.At(id) && w.FitsIfEmpty(n) {
			o.nodes.Insert(&o.root, id, o.keyOf(w, n), struct{}{})
			o.byFit.Insert(&o.fitRoot, id, w.fitOf(n), struct{}{})
			*o.listed.At(id) = true
		}
	}
	for id := o.nodes.Seek(o.root, &openingKey{at: 1}); id != 0 && o.nodes.Key(id).at <= w.x.s.Now; id = o.nodes.Seek(o.root, &openingKey{at: 1}) {
		o.nodes.Move(&o.root, id, o.keyOf(w, w.x.s.Node(id)), struct{}{})
	}
}

func (o *openingIndex) first(w *placeSearch) []opening {
	first := make([]opening, 0, mostCompared)
	for id := o.nodes.First(o.root, nil); id != 0 && o.nodes.Key(id).at < state.Never && len(first) < mostCompared; {
		n, listed, checked := w.x.s.Node(id), *o.nodes.Key(id), o.rightUntil.At(id)
		w.x.s.Effort++
		if w.isOpen(n) {
			if *checked <= w.x.s.Now {
				o.nodes.Move(&o.root, id, o.keyOf(w, n), struct{}{})
				id = o.nodes.Seek(o.root, &listed)
				continue
			}
			first = append(first, opening{max(listed.at, w.x.s.Now), n})
		}
		id = o.nodes.Next(id, nil)
	}
	return first
}
