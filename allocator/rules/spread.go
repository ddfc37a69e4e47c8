package rules

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// spread applies "limit" constraints: an app may have only so many allocations on the nodes that share a value of an attribute.
//
// A request that it has stopped is woken when any allocation of its app ends, since that can open other nodes of the same rack.
var spread = Check{
	Code:    events.CheckSpread,
	Kind:    Blocking,
	Applies: func(s *state.State, r *state.Request) bool { return s.Shape(r.Shape).Spreads },
	Reads:   ReadsApp,
	Wakes:   NodeDescribed | AppFreed,
	Fails: func(p *Probe, n *state.Node) (failures Failures) {
		app := p.App()
		for i := 0; i < len(p.Shape.Requirements) && app.Running > 0; i++ {
			if q := &p.Shape.Requirements[i]; q.Limit > 0 {
				for _, value := range n.Values(q.Attribute) {
					failures |= FailsIf(p.Cluster.Spread(app, q.Attribute, value) >= q.Limit) << i
				}
			}
		}
		return failures
	},
	Explain: explainAttribute,
}

// LeftOnHost returns how many more of the app's allocations a limit on host allows on a node, or NoLimit.
func (p *Probe) LeftOnHost(n *state.Node) int {
	if p.Shape.HostLimit == 0 {
		return state.NoLimit
	}
	if app := p.App(); app.Running > 0 {
		return max(0, p.Shape.HostLimit-p.Cluster.Spread(app, events.HostAttribute, n.Node))
	}
	return p.Shape.HostLimit
}

// SpreadTally applies limit constraints to the members of a gang that are only being counted, and so are not in the state.
type SpreadTally struct {
	Requirements []state.Requirement
	// Running, if set, counts the allocations that the app already has.
	Running func(attribute, value string) int
	counted map[[2]string]int
}

// Admit counts as many of the members on a node as the limits allow, and returns that number.
func (t *SpreadTally) Admit(n *state.Node, members int) int {
	var keys [][2]string
	for _, q := range t.Requirements {
		if q.Limit == 0 {
			continue
		}
		for _, value := range n.Values(q.Attribute) {
			key := [2]string{q.Attribute, value}
			taken := t.counted[key]
			if t.Running != nil {
				taken += t.Running(q.Attribute, value)
			}
			keys, members = append(keys, key), max(0, min(members, q.Limit-taken))
		}
	}
	if t.counted == nil {
		t.counted = map[[2]string]int{}
	}
	for _, key := range keys {
		t.counted[key] += members
	}
	return members
}
