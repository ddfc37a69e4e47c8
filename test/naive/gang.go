package naive

import (
	"cmp"
	"math"
	"slices"

	"github.com/allot/allot/events"
)

// The allocator bounds its search for an arrangement, and the combinations of one node's values. The model does not, since no test comes near either bound.

// offer is room for some allocations on a node.
type offer struct {
	*node
	seats int
	at    events.Time // from when, if that is not now
}

// sameAttributes returns those that have a "same" constraint.
func (r *request) sameAttributes() []string {
	return filter(r.attributes(), func(attribute string) bool {
		return r.anyOn(attribute, func(c events.Constraint) bool { return c.Same })
	})
}

// needsArranging reports whether one member's place can keep another off a different node.
func (r *request) needsArranging() bool {
	return slices.ContainsFunc(r.Constraints, func(c events.Constraint) bool {
		return c.Same || c.Limit > 0 && c.Attribute != events.HostAttribute
	})
}

func having(nodes []*node, attribute, value string) int {
	return len(filter(nodes, func(n *node) bool { return slices.Contains(n.values(attribute), value) }))
}

// joinable returns a node's values of an attribute that as many of the taken nodes have as have any other.
func joinable(n *node, attribute string, taken []*node) []string {
	most := 0
	for _, other := range taken {
		for _, value := range other.values(attribute) {
			most = max(most, having(taken, attribute, value))
		}
	}
	return filter(n.values(attribute), func(value string) bool { return having(taken, attribute, value) == most })
}

// ownNodes returns the node of each of a request's allocations or, if it has none and is not a gang, the first of its clearing.
func (a *Allocator) ownNodes(r *request) []*node {
	nodes := nodesUnder(a.allocations(func(other *request) bool { return other == r }))
	if c := a.clearingOf(r); c != nil && len(nodes) == 0 && !r.Gang {
		return c.nodes[:1]
	}
	return nodes
}

// domains splits offers by every combination of values of some attributes, in the order of the values.
func domains(offers []offer, attributes []string, own []*node) (all [][]offer) {
	if len(attributes) == 0 {
		return [][]offer{offers}
	}
	var values []string
	for _, o := range offers {
		values = append(values, joinable(o.node, attributes[0], own)...)
	}
	for _, value := range distinct(values) {
		within := filter(offers, func(o offer) bool { return slices.Contains(o.values(attributes[0]), value) })
		all = append(all, domains(within, attributes[1:], own)...)
	}
	return all
}

// tightestFirst returns the domains of some offers, in the order that so many allocations would take them.
func (a *Allocator) tightestFirst(r *request, offers []offer, wanted int) [][]offer {
	remoteness := a.remoteness(r)
	rank := func(domain []offer) []int {
		reach, seats, harmless := elsewhere, 0, 0
		for _, o := range domain {
			reach, seats = min(reach, remoteness(o.node)), seats+o.seats
			harmless += o.seats * one(r.Resources[events.GPU] > 0 || !o.hasFreeGPU())
		}
		return []int{reach, one(harmless < min(wanted, seats)), seats}
	}
	return sorted(domains(offers, r.sameAttributes(), a.ownNodes(r)), func(x, y []offer) int { return slices.Compare(rank(x), rank(y)) })
}

func (n *node) hasFreeGPU() bool {
	return slices.ContainsFunc(n.freeOnDevices(), func(free amount) bool { return free > 0 })
}

// offersNow returns the room on the nodes of a partition that pass some checks, the best first.
func (a *Allocator) offersNow(r *request, partition string, checks []check, wanted int) (offers []offer) {
	for _, n := range sorted(filter(a.nodesOf(partition), func(n *node) bool { return passes(n, checks) }), a.liking(r)) {
		seats := min(a.seats(r, n), math.MaxInt32)
		for i := range min(seats, wanted) {
			if a.delaysClaim(r, n, i+1) {
				seats = i
				break
			}
		}
		for _, c := range r.Constraints {
			if c.Limit > 0 && c.Attribute == events.HostAttribute {
				seats = min(seats, c.Limit-having(nodesUnder(a.ofApp(r)), c.Attribute, n.Node))
			}
		}
		offers = append(offers, offer{node: n, seats: seats})
	}
	return offers
}

func (r *request) exceedsAnySpread(n *node, taken []*node) bool {
	return slices.ContainsFunc(r.Constraints, func(c events.Constraint) bool { return exceedsSpread(c, n, taken) })
}

// arrange tries every way to put members on offers within the limits, the most on the earliest first. It returns their nodes, or nil.
func (r *request) arrange(offers []offer, members int, taken []*node) []*node {
	if members == 0 {
		return []*node{}
	}
	offers = filter(offers, func(o offer) bool { return o.seats > 0 && !r.exceedsAnySpread(o.node, taken) })
	if r.mostOn(offers, taken) < members {
		return nil
	}
	first := offers[0]
	if rest := r.arrange(append([]offer{{first.node, first.seats - 1, first.at}}, offers[1:]...), members-1, append(slices.Clip(taken), first.node)); rest != nil {
		return append([]*node{first.node}, rest...)
	}
	// Whatever a later node with the same values could do, the first could have done.
	return r.arrange(filter(offers, func(o offer) bool { return o.node != first.node && !r.limitedAlike(o.node, first.node) }), members, taken)
}

// earliestArrangement returns the offer that each member of a gang takes, in the domain whose last one comes first, or nil.
func (a *Allocator) earliestArrangement(r *request, offers []offer) (best []offer) {
	index := func(o offer) int { return slices.Index(offers, o) }
	all := sorted(domains(offers, r.sameAttributes(), nil), func(x, y []offer) int { return index(first(x)) - index(first(y)) })
	for _, domain := range all {
		var taken []offer
		for _, n := range r.arrange(domain, r.unit(), nodesUnder(a.ofApp(r))) {
			taken = append(taken, first(filter(domain, func(o offer) bool { return o.node == n && count(taken, o) < o.seats })))
		}
		if taken != nil && (best == nil || index(taken[len(taken)-1]) < index(best[len(best)-1])) {
			best = taken
		}
	}
	return best
}

func (r *request) limitedAlike(x, y *node) bool {
	return !slices.ContainsFunc(r.Constraints, func(c events.Constraint) bool {
		return c.Limit > 0 && c.Attribute != events.HostAttribute && !slices.Equal(x.values(c.Attribute), y.values(c.Attribute))
	})
}

// mostOn is an upper bound on the members that some offers could take.
func (r *request) mostOn(offers []offer, taken []*node) (most int) {
	for _, o := range offers {
		most += o.seats
	}
	for _, c := range filter(r.Constraints, func(c events.Constraint) bool { return c.Limit > 0 }) {
		var values []string
		for _, o := range offers {
			values = append(values, o.values(c.Attribute)[0])
		}
		left := 0
		for _, value := range distinct(values) {
			left += c.Limit - having(taken, c.Attribute, value)
		}
		most = min(most, left)
	}
	return most
}

// mostArranged counts the members, up to a bound, that any one domain could take.
func (r *request) mostArranged(domains [][]offer, bound int, taken []*node) (most int) {
	for _, domain := range domains {
		for most < bound && r.arrange(domain, most+1, taken) != nil {
			most++
		}
	}
	return most
}

func nodesIn(offers []offer) (nodes []*node) {
	for _, o := range offers {
		nodes = append(nodes, o.node)
	}
	return nodes
}

// seat returns the node of each allocation that starts at once on a partition, or nil.
func (a *Allocator) seat(r *request, partition string, checks []check) []*node {
	inTurn := func(nodes []*node) []*node {
		if seated := a.seatMembers(r, nodes, checks); len(seated) == r.unit() {
			return seated
		}
		return nil
	}
	same := len(r.sameAttributes()) > 0
	switch {
	case r.unit() == 1 && same && len(r.running) < 32:
		return inTurn(a.roomiestDomain(r, partition, checks))
	case r.unit() == 1 || !r.needsArranging() || !same && inTurn(a.nodesOf(partition)) != nil:
		return inTurn(a.nodesOf(partition))
	}
	for _, domain := range a.tightestFirst(r, a.offersNow(r, partition, checks, r.unit()), r.unit()) {
		arranged := r.arrange(domain, r.unit(), nodesUnder(a.ofApp(r)))
		if arranged == nil {
			continue
		}
		if nodes := inTurn(nodesIn(domain)); nodes != nil {
			return nodes
		}
		return a.confirm(r, arranged, checks)
	}
	return nil
}

// confirm returns the nodes if each passes once the members before it have started, and otherwise nil.
func (a *Allocator) confirm(r *request, nodes []*node, checks []check) []*node {
	defer a.save()()
	for _, n := range nodes {
		if !passes(n, checks) {
			return nil
		}
		a.allocationOn(r, n).enter()
	}
	return nodes
}

// roomiestDomain returns the nodes of the tightest of the domains that take the most of what waits.
func (a *Allocator) roomiestDomain(r *request, partition string, checks []check) (best []*node) {
	most := 0
	for _, domain := range a.tightestFirst(r, a.offersNow(r, partition, checks, r.wanted()), r.wanted()) {
		taken, count := nodesUnder(a.ofApp(r)), 0
		for _, o := range domain {
			for i := 0; i < o.seats && count < r.wanted() && !r.exceedsAnySpread(o.node, taken); i++ {
				taken, count = append(taken, o.node), count+1
			}
		}
		if count > most {
			best, most = nodesIn(domain), count
		}
	}
	return best
}

// countSeated returns how many members of a gang fit on a partition now.
func (a *Allocator) countSeated(r *request, partition string, checks []check) int {
	if !r.needsArranging() {
		return len(a.seatMembers(r, a.nodesOf(partition), checks))
	}
	all := a.tightestFirst(r, a.offersNow(r, partition, checks, r.unit()), r.unit())
	return cmp.Or(len(a.seat(r, partition, checks)), r.mostArranged(all, r.unit()-1, nodesUnder(a.ofApp(r))))
}

// seatsIfEmpty counts how many of those that start at once an empty partition could take.
func (a *Allocator) seatsIfEmpty(r *request, partition string) int {
	return a.seatsAmong(r, a.nodesOf(partition), (*node).asNew)
}

// seatsAmong is like seatsIfEmpty, for a view of some nodes.
func (a *Allocator) seatsAmong(r *request, nodes []*node, view func(*node) *node) int {
	var offers []offer
	for _, n := range a.couldHold(r, nodes) {
		seats := min(r.unit(), a.seats(r, view(n)))
		for _, c := range r.Constraints {
			seats = min(seats, cmp.Or(c.Limit, seats))
		}
		offers = append(offers, offer{node: n, seats: seats})
	}
	return r.mostArranged(domains(offers, r.sameAttributes(), nil), r.unit(), nil)
}
