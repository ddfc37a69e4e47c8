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

// matches caches the eligibility checks, by check and node, for a request that has many constraints or long ones.
type matches [rules.CheckCount]flat.Column[state.NodeID, match]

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
		put(&cache.matches, key, p.matches)
	}
}

func (p *Probe) cachedFailures(i int, c *rules.Check, n *state.Node) rules.Failures {
	cached := p.matches[i].At(n.ID)
	if described := *p.x.descriptions.last.At(n.ID) + 1; cached.described != described {
		*cached = match{c.Fails(&p.Probe, n), described}
	}
	return cached.failures
}
