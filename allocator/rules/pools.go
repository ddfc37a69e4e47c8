package rules

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Pools counts how many members of a gang some seats could take under its limit constraints. A limit on host
// concerns only one node, so the caller applies that to the seats before it adds them.
type Pools struct {
	Requirements []state.Requirement
	// A pool is the nodes that fall under the same quotas.
	pools      []pool
	poolsByKey map[string]int32
	quotas     []quota
	quotasBy   map[quotaKey]int32

	// nested is true if any two quotas either cover separate nodes, or one covers all nodes of the other.
	// It is nil until it is needed.
	nested *bool
}

type pool struct {
	seats  int
	quotas []int32
}

// quota is the limit on one value of one attribute.
type quota struct {
	quotaKey
	pools int
}

type quotaKey struct {
	requirement int
	value       string
}

// Of returns the index of a node's pool.
func (c *Pools) Of(n *state.Node) int32 {
	if c.poolsByKey == nil {
		c.poolsByKey, c.quotasBy = map[string]int32{}, map[quotaKey]int32{}
	}
	var quotas []int32
	var key []byte
	for i, requirement := range c.Requirements {
		if requirement.Limit == 0 || requirement.Attribute == events.HostAttribute {
			continue
		}
		for _, value := range n.Values(requirement.Attribute) {
			q := c.quotaFor(quotaKey{i, value})
			quotas, key = append(quotas, q), binary.AppendUvarint(key, uint64(q))
		}
	}
	index, known := c.poolsByKey[string(key)]
	if !known {
		index, c.pools, c.nested = int32(len(c.pools)), append(c.pools, pool{quotas: quotas}), nil
		c.poolsByKey[string(key)] = index
		for _, q := range quotas {
			c.quotas[q].pools++
		}
	}
	return index
}

func (c *Pools) quotaFor(key quotaKey) int32 {
	index, known := c.quotasBy[key]
	if !known {
		index, c.quotas = int32(len(c.quotas)), append(c.quotas, quota{quotaKey: key})
		c.quotasBy[key] = index
	}
	return index
}

// Add adds some seats to a pool, or takes them away.
func (c *Pools) Add(pool int32, seats int) { c.pools[pool].seats += seats }

// Len counts the pools.
func (c *Pools) Len() int { return len(c.pools) }

// Size counts the pools and the quotas.
func (c *Pools) Size() int { return len(c.pools) + len(c.quotas) }

// Most returns an upper bound on the members that any arrangement could seat, besides what the app already runs. The bound is
// exact if the quotas nest, as racks do in zones: seating members one by one then reaches the same number in any order.
func (c *Pools) Most(p *Probe) (members int, exact bool) {
	p.Cluster.Effort += int64(c.Size()) / 8
	if c.areNested() {
		return c.fill(c.quotasLeft(p)), true
	}
	return c.bound(c.quotasLeft(p)), false
}

// quotasLeft returns what the app's work leaves of each quota.
func (c *Pools) quotasLeft(p *Probe) []int {
	left := make([]int, len(c.quotas))
	for i, q := range c.quotas {
		requirement := &c.Requirements[q.requirement]
		left[i] = max(0, requirement.Limit-p.running(requirement.Attribute, q.value))
	}
	return left
}

func (c *Pools) areNested() bool {
	if c.nested == nil {
		c.nested = new(c.nest())
	}
	return *c.nested
}

// nest reports whether the quotas nest. They do if each has the same next larger quota in all of its pools.
func (c *Pools) nest() bool {
	const unseen, none = 0, -1
	larger := make([]int32, len(c.quotas)) // the index of the next larger quota, plus 1
	for _, p := range c.pools {
		largestFirst := slices.SortedFunc(slices.Values(p.quotas), func(a, b int32) int {
			return cmp.Or(cmp.Compare(c.quotas[b].pools, c.quotas[a].pools), cmp.Compare(a, b))
		})
		above := int32(none)
		for _, q := range largestFirst {
			if larger[q] != unseen && larger[q] != above {
				return false
			}
			larger[q], above = above, q+1
		}
	}
	return true
}

// fill seats members pool by pool, and takes them off what is left of each quota.
func (c *Pools) fill(left []int) (members int) {
	for _, p := range c.pools {
		taken := p.allowed(p.seats, left)
		for _, q := range p.quotas {
			left[q] -= taken
		}
		members += taken
	}
	return members
}

// allowed returns how many of some seats in the pool its quotas allow.
func (p *pool) allowed(seats int, left []int) int {
	for _, q := range p.quotas {
		seats = min(seats, left[q])
	}
	return seats
}

// bound is for quotas that do not nest. It returns the fewest members that any one attribute allows,
// counting each pool under its first value only.
func (c *Pools) bound(left []int) int {
	seats, byRequirement := make([]int, len(c.quotas)), map[int]int{}
	for _, p := range c.pools {
		within, requirement := p.allowed(p.seats, left), -1
		for _, q := range p.quotas {
			if c.quotas[q].requirement != requirement {
				requirement = c.quotas[q].requirement
				seats[q] += within
			}
		}
	}
	for i, q := range c.quotas {
		byRequirement[q.requirement] += min(seats[i], left[i])
	}
	most := state.NoLimit
	for _, members := range byRequirement {
		most = min(most, members)
	}
	return most
}
