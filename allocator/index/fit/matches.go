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
	// matchBytes is about what one node takes in a [matches].
	matchBytes = 48
)

// matches has a caching version of each eligibility check, for a request that has many constraints or long ones.
type matches [rules.CheckCount]test

type match struct {
	failures rules.Failures
	// described is 1 more than the count at the node's last description, so that a zero match is never valid.
	described uint32
}

func (p *Probe) findMatches() {
	if len(p.Shape.Requirements) <= fewAttributes && p.Shape.Listed <= shortList {
		return
	}
	cache, key := &p.x.scans, p.Key(rules.EligibilityChecks, 0)
	p.matches = cache.matches[key]
	if p.matches == nil {
		cache.reserveBytes(matchBytes * p.x.s.NodeCount())
		p.matches = &matches{}
		for i, c := range key.Checks.All() {
			p.matches[i] = p.x.cachedUntilDescribed(c.Fails)
		}
		put(&cache.matches, key, p.matches)
	}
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
