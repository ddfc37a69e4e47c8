package rules

import (
	"slices"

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
	return max(0, p.Shape.HostLimit-p.running(events.HostAttribute, n.Node))
}

// running counts the app's allocations on the nodes with a value of an attribute that the request has a limit on.
func (p *Probe) running(attribute, value string) int {
	if app := p.App(); app.Running > 0 && !p.ifEmpty {
		return p.Cluster.Spread(app, attribute, value)
	}
	return 0
}

// SpreadTally applies limit and same constraints to allocations that are only being counted, and so are not in the state.
// It is greedy: the first nodes that it admits settle the values of the "same" attributes.
type SpreadTally struct {
	p       *Probe
	counted map[[2]string]int
	// shared has, for each "same" attribute, the values that all the nodes so far have. It is nil before the first.
	shared []events.Values
}

// Tally returns a tally that starts from what the app and the request already run.
func (p *Probe) Tally() *SpreadTally { return &SpreadTally{p: p, counted: map[[2]string]int{}} }

// Admit counts as many of the members on a node as the constraints allow, and returns that number.
func (t *SpreadTally) Admit(n *state.Node, members int) int {
	var keys [][2]string
	for _, q := range t.p.Shape.Requirements {
		if q.Limit == 0 {
			continue
		}
		for _, value := range n.Values(q.Attribute) {
			key := [2]string{q.Attribute, value}
			keys, members = append(keys, key), min(members, q.Limit-t.counted[key]-t.p.running(q.Attribute, value))
		}
	}
	if members <= 0 || !t.join(n) {
		return 0
	}
	for _, key := range keys {
		t.counted[key] += members
	}
	return members
}

// CountOthers counts allocations of the app's other requests on a node.
func (t *SpreadTally) CountOthers(n *state.Node, allocations int) {
	counted := map[[2]string]bool{}
	for _, q := range t.p.Shape.Requirements {
		for _, value := range n.Values(q.Attribute) {
			if key := [2]string{q.Attribute, value}; q.Limit > 0 && !counted[key] {
				t.counted[key], counted[key] = t.counted[key]+allocations, true
			}
		}
	}
}

// Allows reports whether the constraints allow one more member on a node, and does not count it.
func (t *SpreadTally) Allows(n *state.Node) bool {
	for _, q := range t.p.Shape.Requirements {
		atLimit := func(value string) bool {
			return t.counted[[2]string{q.Attribute, value}]+t.p.running(q.Attribute, value) >= q.Limit
		}
		if q.Limit > 0 && slices.ContainsFunc(n.Values(q.Attribute), atLimit) {
			return false
		}
	}
	return new(*t).join(n)
}

// join narrows the shared values to those that a node has, unless that would leave an attribute with none.
func (t *SpreadTally) join(n *state.Node) bool {
	var narrowed []events.Values
	for i, attribute := range t.p.Shape.Same {
		var kept events.Values
		for _, value := range n.Values(attribute) {
			if t.shared == nil && t.p.mayJoin(i, value) || t.shared != nil && slices.Contains(t.shared[i], value) {
				kept = append(kept, value)
			}
		}
		if kept == nil {
			return false
		}
		narrowed = append(narrowed, kept)
	}
	t.shared = narrowed
	return true
}
