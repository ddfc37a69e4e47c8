package fit

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// survey is the result of running every check on every node.
type survey struct {
	probe    Probe
	walk     walk
	eligible int
	counts   [checks][]tally // by key
	// willing has the partitions with a node that only soft waits keep the request from.
	willing []state.PartitionID
	nearest distance
	leftOut []*state.Node
}

type tally struct{ nodes, only, eligible int }

func (t *tally) add(more tally) {
	t.nodes, t.only, t.eligible = t.nodes+more.nodes, t.only+more.only, t.eligible+more.eligible
}

// distance is how far a node is from taking a request.
type distance struct {
	node     *state.Node
	failures failures
	// obstacles has a bit for each, the worst highest: not eligible, too small, in maintenance, crowded.
	obstacles uint64
	shortfall int64
}

// survey reuses the last one of the nodes that nobody has reserved, since the requests
// of a job mostly differ in nothing that those are checked for.
func (j *Judge) survey(r *state.Request) *survey {
	p := j.Probe(r)
	if last := j.surveyed; last == nil || last.walk != p.walkOn(0) {
		j.surveyed = surveyOf(p, j.liveByName(), false)
	}
	if len(j.surveyed.leftOut) == 0 {
		return j.surveyed
	}
	v := surveyOf(p, j.surveyed.leftOut, true)
	v.merge(j.surveyed)
	return v
}

// surveyOf checks some nodes, which are in order of name.
func surveyOf(p Probe, nodes []*state.Node, reservedToo bool) *survey {
	v := &survey{probe: p, walk: p.walkOn(0)}
	keys := max(1, len(v.probe.shape.Rules), len(v.probe.shape.Needs))
	tallies := make([]tally, int(checks)*keys)
	for c := range v.counts {
		v.counts[c] = tallies[c*keys:][:keys]
	}
	// Neighbours mostly fail alike, and so are counted in runs.
	var run failures
	length := 0
	for _, n := range nodes {
		if n.Holder != 0 && !reservedToo {
			v.leftOut = append(v.leftOut, n)
			continue
		}
		f := v.probe.check(n)
		if f != run {
			v.count(run, length)
			run, length = f, 0
		}
		length++
		v.measure(n, f)
		if f.onlySoft() && !slices.Contains(v.willing, n.PartitionID) {
			v.willing = append(v.willing, n.PartitionID)
		}
	}
	v.count(run, length)
	return v
}

// merge takes in a survey of other nodes.
func (v *survey) merge(other *survey) {
	v.eligible, v.willing = v.eligible+other.eligible, append(v.willing, other.willing...)
	for c := range checks {
		for key, t := range other.counts[c] {
			v.counts[c][key].add(t)
		}
	}
	ours, theirs := &v.nearest, &other.nearest
	if theirs.node != nil && cmp.Or(cmp.Compare(theirs.obstacles, ours.obstacles), cmp.Compare(theirs.shortfall, ours.shortfall),
		cmp.Compare(theirs.node.Node, ours.node.Node)) < 0 {
		*ours = *theirs
	}
}

func (j *Judge) liveByName() []*state.Node {
	if len(j.byName) == 0 {
		for id := range j.s.NodesFrom("") {
			if n := j.s.Node(id); n.Live {
				j.byName = append(j.byName, n)
			}
		}
	}
	return j.byName
}

// all yields each check that failed, with the index of its key.
func (f failures) all() iter.Seq2[check, int] {
	return func(yield func(check, int) bool) {
		for c := range checks {
			for keys := f.keys(c); keys != 0; keys &= keys - 1 {
				if !yield(c, bits.TrailingZeros64(keys)) {
					return
				}
			}
		}
	}
}

// count enters some nodes that fail alike.
func (v *survey) count(f failures, nodes int) {
	only, eligible := nodes*int(bit(f.count() == 1)), nodes*int(bit(f.eligible()))
	v.eligible += eligible
	for c, key := range f.all() {
		v.counts[c][key].add(tally{nodes, only, eligible})
	}
}

// measure keeps the node if it is the nearest so far. Nodes come by name, so the first wins a tie.
func (v *survey) measure(n *state.Node, f failures) {
	best := &v.nearest
	if best.node != nil && best.obstacles == 0 && !v.lacksLess(n) {
		return // which spares most nodes the rest
	}
	tooSmall := f.insufficient != 0 && v.probe.lacking(&n.RoomIfEmpty) != 0
	obstacles := bit(!f.eligible())<<3 | bit(tooSmall)<<2 | f.keys(maintenance)<<1 | bit(f.spread != 0)
	if best.node != nil && obstacles > best.obstacles {
		return
	}
	if shortfall := v.probe.shortfall(n, 1); best.node == nil || obstacles < best.obstacles || shortfall < best.shortfall {
		*best = distance{n, f, obstacles, shortfall}
	}
}

// lacksLess reports whether a node has more than the nearest of anything that the nearest lacks.
func (v *survey) lacksLess(n *state.Node) bool {
	for needs := v.nearest.failures.insufficient; needs != 0; needs &= needs - 1 {
		if slot := v.probe.shape.Needs[bits.TrailingZeros64(needs)].Slot; n.Room.At(slot) > v.nearest.node.Room.At(slot) {
			return true
		}
	}
	return false
}

// shortfall sums, in fixed point, what a node lacks of each need of so many allocations, over that need.
func (p *Probe) shortfall(n *state.Node, members int) (sum int64) {
	for i := range p.shape.Needs {
		wanted := p.shape.Needs[i].Amount * int64(members)
		if lacking := wanted - n.Room.At(p.shape.Needs[i].Slot); lacking > 0 {
			sum += resource.Ratio{Num: lacking, Den: wanted}.Floor(1 << 56)
		}
	}
	return sum
}

func (v *survey) key(c check, index int) string {
	switch c {
	case constraint, spread:
		return v.probe.shape.Rules[index].Attribute
	case insufficient:
		return v.probe.shape.Needs[index].Name
	default:
		return ""
	}
}

func (v *survey) findings() *events.Findings {
	found := &events.Findings{
		Nodes: v.probe.j.s.NodeCount(), Eligible: v.eligible, Nearest: v.nearestNode(),
		Reasons: []events.ReasonCount{}, Limits: []events.Limit{},
	}
	for c := range checks {
		for index, t := range v.counts[c] {
			if t.nodes > 0 {
				found.Reasons = append(found.Reasons, events.ReasonCount{
					Code: checkCodes[c], Key: v.key(c, index), Nodes: t.nodes, Only: t.only, Eligible: t.eligible,
				})
			}
		}
	}
	slices.SortStableFunc(found.Reasons, func(a, b events.ReasonCount) int { return cmp.Compare(b.Nodes, a.Nodes) })
	return found
}

func (v *survey) nearestNode() *events.Nearest {
	n := v.nearest.node
	if n == nil {
		return nil
	}
	nearest := &events.Nearest{Node: n.Node, Reasons: []events.Reason{}}
	for c, index := range v.nearest.failures.all() {
		reason := events.Reason{Code: checkCodes[c], Key: v.key(c, index)}
		if c == insufficient {
			need := v.probe.shape.Needs[index]
			reason.Need, reason.Have = new(number(need.Name, need.Amount)), new(number(need.Name, n.Room.At(need.Slot)))
			if total := n.RoomIfEmpty.At(need.Slot); total < need.Amount {
				reason.Total = new(number(need.Name, total))
			}
		}
		nearest.Reasons = append(nearest.Reasons, reason)
	}
	return nearest
}
