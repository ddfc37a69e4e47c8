package fit

import (
	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

const (
	// shortList is the length up to which a list is quicker to go through than to cache or index.
	shortList = 16
	// fewAttributes is the same for the attributes that a request constrains.
	fewAttributes = 4
	matchBytes    = 16
)

// matches caches the constraint check for a shape that has many constraints, or long ones.
type matches struct {
	spec  *state.Spec
	fails test
}

type match struct {
	failures rules.Failures
	// described is 1 more than the count at the node's last description, so that a zero match is never valid.
	described uint32
}

// cachedConstraints returns a caching version of the constraint check, or nil if the shape is quick to check.
func (x *Index) cachedConstraints(id state.ShapeID) test {
	spec := x.s.Shape(id).Spec
	if len(spec.Requirements) <= fewAttributes && spec.Listed <= shortList {
		return nil
	}
	if x.scans.matches.At(id).spec != spec {
		x.scans.reserveBytes(matchBytes * x.s.NodeCount())
		for _, c := range constraintCheck.All() {
			*x.scans.matches.At(id) = matches{spec, x.cachedUntilDescribed(c.Fails)}
		}
	}
	return x.scans.matches.At(id).fails
}

func (x *Index) cachedUntilDescribed(fails test) test {
	var byNode flat.Column[state.NodeID, match]
	return func(p *rules.Probe, n *state.Node) rules.Failures {
		cached := byNode.At(n.ID)
		if described := *x.descriptions.last.At(n.ID) + 1; cached.described != described {
			*cached = match{fails(p, n), described}
		}
		return cached.failures
	}
}
