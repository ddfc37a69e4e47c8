package fit

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"

	"github.com/allot/allot/allocator/invariants"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Survey runs every check on every node.
func (p *Probe) Survey() *events.Findings {
	x := p.x
	// Requests of one job mostly differ only in how reservations treat them, so the survey of the other nodes is reused.
	if key := p.cacheKey(0, ^reservedCheck, 0); x.surveyed == nil || x.surveyed.key != key {
		x.surveyed = p.survey(x.liveByName(), false)
		x.surveyed.key = key
	}
	v := x.surveyed
	if len(v.skipped) > 0 {
		v = p.survey(v.skipped, true)
		v.merge(x.surveyed)
	}
	findings := v.findings(p)
	if invariants.Enabled {
		verifyProbe(p, "the survey", findings, func(p *Probe) *events.Findings { return p.survey(p.x.liveByName(), true).findings(p) })
	}
	return findings
}

func (x *Index) liveByName() []*state.Node {
	if len(x.byName) == 0 {
		for id := range x.s.NodesFrom("") {
			if n := x.s.Node(id); n.Live {
				x.byName = append(x.byName, n)
			}
		}
	}
	return x.byName
}

// survey sums up the checks on some nodes.
type survey struct {
	key      cacheKey
	eligible int
	counts   [rules.CheckCount][]tally // by check, and then by failure
	// skipped has the reserved nodes, if they were left out.
	skipped []*state.Node

	nearest  *state.Node
	distance rules.Distance
	// nearestFails is what the nearest node fails, and nearestLacks the needs that it has too little free of.
	nearestFails result
	nearestLacks rules.Failures
}

// result is what one node fails.
type result struct {
	checks rules.CheckSet
	of     [rules.CheckCount]rules.Failures
}

// all yields the index of each check that failed, with each of its failures.
func (r *result) all() iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for i := range r.checks.All() {
			for left := uint64(r.of[i]); left != 0; left &= left - 1 {
				if !yield(i, bits.TrailingZeros64(left)) {
					return
				}
			}
		}
	}
}

// tally counts the nodes with one failure: all of them, those that have no other, and those that are eligible.
type tally struct{ nodes, only, eligible int }

// survey checks some nodes, which must be in order of name.
func (p *Probe) survey(nodes []*state.Node, reservedToo bool) *survey {
	var tests [rules.CheckCount]test
	for i, c := range p.Checks.All() {
		tests[i] = p.testFor(i, c)
	}
	// Neighbours mostly fail alike, so they are counted in runs.
	v, run, length := &survey{}, result{}, 0
	for _, n := range nodes {
		if len(n.Claims) > 0 && !reservedToo {
			v.skipped = append(v.skipped, n)
			continue
		}
		// A check that the last node failed must be run, to see whether the run ends.
		for i := range (p.Checks&^p.sureToPass(n) | run.checks).All() {
			if failures := tests[i](&p.Probe, n); failures != run.of[i] {
				v.count(&run, length)
				run.set(i, failures)
				length = 0
			}
		}
		length++
		if v.nearest == nil || v.distance.Obstacles != 0 || v.hasMoreThanNearest(p, n) {
			v.keepIfNearest(p, n, &run)
		}
	}
	v.count(&run, length)
	p.x.s.Effort += int64(len(nodes)-len(v.skipped)) * state.CheckEffort
	return v
}

func (r *result) set(check int, failures rules.Failures) {
	r.of[check] = failures
	r.checks &^= 1 << check
	if failures != 0 {
		r.checks |= 1 << check
	}
}

// count counts some nodes that fail alike.
func (v *survey) count(r *result, nodes int) {
	if nodes == 0 {
		return
	}
	t := tally{nodes: nodes}
	if r.checks&rules.EligibilityChecks == 0 {
		t.eligible = nodes
		v.eligible += nodes
	}
	for check, failure := range r.all() {
		if r.checks == 1<<check && r.of[check] == 1<<failure {
			t.only = nodes
		}
		v.add(check, failure, t)
	}
}

func (v *survey) add(check, failure int, more tally) {
	for len(v.counts[check]) <= failure {
		v.counts[check] = append(v.counts[check], tally{})
	}
	t := &v.counts[check][failure]
	t.nodes, t.only, t.eligible = t.nodes+more.nodes, t.only+more.only, t.eligible+more.eligible
}

// keepIfNearest keeps a node that is nearer than any before it. Nodes come in order of name, so the first wins a tie.
func (v *survey) keepIfNearest(p *Probe, n *state.Node, r *result) {
	obstacles := p.Obstacles(n, r.checks)
	if v.nearest != nil && obstacles > v.distance.Obstacles {
		return
	}
	if d := (rules.Distance{Obstacles: obstacles, Shortfall: p.Shortfall(n, 1)}); v.nearest == nil || d.Compare(v.distance) < 0 {
		v.nearest, v.distance, v.nearestFails, v.nearestLacks = n, d, *r, p.Lacking(&n.Room)
	}
}

// hasMoreThanNearest reports whether a node has more free of any resource that the nearest lacks.
func (v *survey) hasMoreThanNearest(p *Probe, n *state.Node) bool {
	for needs := uint64(v.nearestLacks); needs != 0; needs &= needs - 1 {
		if slot := p.Shape.Needs[bits.TrailingZeros64(needs)].Slot; n.Room.At(slot) > v.nearest.Room.At(slot) {
			return true
		}
	}
	return false
}

// merge adds a survey of other nodes.
func (v *survey) merge(other *survey) {
	v.eligible += other.eligible
	for check, tallies := range other.counts {
		for failure, t := range tallies {
			v.add(check, failure, t)
		}
	}
	if other.nearest != nil && cmp.Or(other.distance.Compare(v.distance), cmp.Compare(other.nearest.Node, v.nearest.Node)) < 0 {
		v.nearest, v.nearestFails = other.nearest, other.nearestFails
	}
}

func (v *survey) findings(p *Probe) *events.Findings {
	found := &events.Findings{Nodes: p.x.s.NodeCount(), Eligible: v.eligible, Reasons: []events.ReasonCount{}, Limits: []events.Limit{}}
	for check, tallies := range v.counts {
		for failure, t := range tallies {
			if t.nodes > 0 {
				reason := p.Reason(check, nil, failure)
				found.Reasons = append(found.Reasons, events.ReasonCount{
					Code: reason.Code, Key: reason.Key, Nodes: t.nodes, Only: t.only, Eligible: t.eligible,
				})
			}
		}
	}
	slices.SortStableFunc(found.Reasons, func(a, b events.ReasonCount) int { return cmp.Compare(b.Nodes, a.Nodes) })
	if v.nearest != nil {
		found.Nearest = &events.Nearest{Node: v.nearest.Node, Reasons: []events.Reason{}}
		for check, failure := range v.nearestFails.all() {
			found.Nearest.Reasons = append(found.Nearest.Reasons, p.Reason(check, v.nearest, failure))
		}
	}
	return found
}
