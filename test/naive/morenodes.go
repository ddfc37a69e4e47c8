package naive

import (
	"slices"

	"github.com/allot/allot/events"
)

// moreNodesHelp reports whether a request could start on a partition if nodes of any kind joined, and no work ended.
func (a *Allocator) moreNodesHelp(r *request, partition string) bool {
	return !a.limitLasts(r, partition) && !slices.ContainsFunc(r.attributes(), func(attribute string) bool {
		return a.confines(r, attribute, partition)
	})
}

// confines reports whether the constraints on one attribute leave a request too few seats, whatever nodes join.
func (a *Allocator) confines(r *request, attribute, partition string) bool {
	on := filter(r.Constraints, func(c events.Constraint) bool { return c.Attribute == attribute })
	lists := filter(on, func(c events.Constraint) bool { return c.In != nil })
	isHost, same := attribute == events.HostAttribute, slices.Contains(r.sameAttributes(), attribute)
	if r.anyOn(attribute, func(c events.Constraint) bool { return c.Exists != nil && !*c.Exists }) {
		return isHost || r.anyOn(attribute, (&node{}).breaks)
	}
	if same && isHost && len(r.running) > 0 {
		return a.seatsOnHost(r, r.running[0].node.Node, partition) == 0
	}
	if same && (leastLimit(on, r.unit()+len(r.running)) < r.unit()+len(r.running) || isHost && leastLimit(r.Constraints, r.unit()) < r.unit()) {
		return true
	}
	return slices.ContainsFunc(lists, func(list events.Constraint) bool {
		sum, best := 0, 0
		for _, value := range slices.Compact(slices.Sorted(slices.Values(list.In))) {
			seats := a.seatsOnValue(r, on, value)
			if isHost {
				seats = a.seatsOnHost(r, value, partition)
			}
			sum, best = sum+seats, max(best, seats)
		}
		return sum < r.unit() || same && best < r.unit()
	})
}

// leastLimit returns the least limit among some constraints, up to most.
func leastLimit(constraints []events.Constraint, most int) int {
	for _, c := range constraints {
		if c.Limit > 0 {
			most = min(most, c.Limit)
		}
	}
	return most
}

// seatsOnValue counts the members that the constraints on one attribute allow on new nodes with a value of it.
func (a *Allocator) seatsOnValue(r *request, on []events.Constraint, value string) int {
	if slices.ContainsFunc(on, func(c events.Constraint) bool { return slices.Contains(c.NotIn, value) }) {
		return 0
	}
	taken := having(nodesUnder(a.ofApp(r)), on[0].Attribute, value)
	return max(0, leastLimit(on, taken+r.unit())-taken)
}

// seatsOnHost counts the members that a host has room for. One that is not here may come at any size.
func (a *Allocator) seatsOnHost(r *request, host, partition string) int {
	on := filter(r.Constraints, func(c events.Constraint) bool { return c.Attribute == events.HostAttribute })
	seats := leastLimit(r.Constraints, a.seatsOnValue(r, on, host))
	switch n := a.findNode(host); {
	case events.CheckName(host) != nil || slices.ContainsFunc(on, (&node{NodeDescription: events.NodeDescription{Node: host}}).breaks):
		return 0
	case n == nil || n.isDown():
		return seats
	case n.Partition == partition && passes(n, a.standingChecks(r)):
		return min(seats, a.seats(r, n))
	}
	return 0
}
