package rules

import (
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// constraint applies a request's "in", "not_in" and "exists" constraints. A node must also have the attribute of a "limit" or a "same".
//
// A request that it has stopped is woken when a node joins or changes its attributes.
var constraint = Check{
	Code:    events.CheckConstraint,
	Kind:    Eligibility,
	Applies: func(s *state.State, r *state.Request) bool { return len(s.Shape(r.Shape).Requirements) > 0 },
	Wakes:   NodeDescribed,
	Fails: func(p *Probe, n *state.Node) (failures Failures) {
		p.Cluster.Effort += int64(len(p.Shape.Constraints))
		for i := range p.Shape.Requirements {
			failures |= FailsIf(!meets(n, &p.Shape.Requirements[i])) << i
		}
		return failures
	},
	Explain: explainAttribute,
}

func explainAttribute(p *Probe, _ *state.Node, requirement int) events.Reason {
	return events.Reason{Key: p.Shape.Requirements[requirement].Attribute}
}

func meets(n *state.Node, q *state.Requirement) bool {
	if !n.Tags.Meet(q.Tags) {
		return false
	}
	values := n.Values(q.Attribute)
	for _, wanted := range q.In {
		if !Overlap(values, wanted) {
			return false
		}
	}
	if len(values) == 0 {
		return !q.Present
	}
	return !q.Absent && !Overlap(values, q.NotIn)
}

// Overlap reports whether two sorted lists have a value in common.
func Overlap(a, b events.Values) bool {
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
