package fit

import (
	"slices"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

const (
	// shortList is the length up to which it is quicker to go through a list than to do anything cleverer.
	shortList = 16
	// fewRules is the same for the attributes that a request constrains.
	fewRules   = 4
	matchBytes = 16
)

// match is how a node's description meets a shape's constraints.
type match struct {
	// broken has a bit for each rule that the node fails.
	broken uint64
	// othersOnly is true if the node is dedicated, and the shape does not ask for that.
	othersOnly bool
	// asOf is 1 more than the count of descriptions at the node's last.
	asOf uint32
}

// matches remembers the matches of a shape that has many constraints, or long ones.
type matches struct {
	terms  *state.Terms
	byNode flat.Column[state.NodeID, match]
}

// matchesOf returns nil for a shape whose matches are quicker to work out again.
func (j *Judge) matchesOf(id state.ShapeID) *matches {
	terms := j.s.Shape(id).Terms
	if len(terms.Rules) <= fewRules && terms.Listed <= shortList {
		return nil
	}
	known := *j.memory.matches.At(id)
	if known == nil || known.terms != terms {
		j.memory.makeRoom(matchBytes * j.s.NodeCount())
		known = &matches{terms: terms}
		*j.memory.matches.At(id) = known
	}
	return known
}

func (p *Probe) match(n *state.Node) match {
	if p.matches == nil {
		return p.matchAfresh(n)
	}
	known := p.matches.byNode.At(n.ID)
	if asOf := *p.j.describedAt.At(n.ID) + 1; known.asOf != asOf {
		*known = p.matchAfresh(n)
		known.asOf = asOf
	}
	return *known
}

func (p *Probe) matchAfresh(n *state.Node) match {
	m := match{othersOnly: n.Dedicated}
	p.j.s.Effort += int64(len(p.shape.Constraints))
	for i := range p.shape.Rules {
		rule := &p.shape.Rules[i]
		m.broken |= bit(!passes(n, rule)) << i
		if n.Dedicated && rule.Attribute == events.DedicatedAttribute {
			values := n.Values(rule.Attribute)
			m.othersOnly = !slices.ContainsFunc(rule.In, func(wanted events.Values) bool { return overlaps(values, wanted) })
		}
	}
	return m
}

func passes(n *state.Node, rule *state.Rule) bool {
	if !n.Tags.Meet(rule.Tags) {
		return false
	}
	values := n.Values(rule.Attribute)
	for _, wanted := range rule.In {
		if !overlaps(values, wanted) {
			return false
		}
	}
	return !overlaps(values, rule.NotIn) && (rule.Limit == 0 || len(values) > 0)
}

// overlaps reports whether two sorted lists have a value in common.
func overlaps(a, b events.Values) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	for _, value := range a {
		if _, found := slices.BinarySearch(b, value); found {
			return true
		}
	}
	return false
}
