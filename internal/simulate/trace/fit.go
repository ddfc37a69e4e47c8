package trace

import (
	"fmt"
	"maps"
	"slices"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

// These methods compare jobs with the nodes, to find tables that do not go together. Where no nodes are given, anything may fit.

func (n *Nodes) some(test func(*nodeGroup) bool) bool {
	return n == nil || slices.ContainsFunc(n.groups, test)
}

func (n *Nodes) haveResource(name string) bool {
	return n.some(func(g *nodeGroup) bool { return g.Resources[name] > 0 })
}

func (n *Nodes) havePartition(name string) bool {
	return n.some(func(g *nodeGroup) bool { return slices.Contains(g.partitions, name) })
}

// passes applies a request's partition and its in constraints. A config may send a request that names no partition to any.
func (g *nodeGroup) passes(r *events.Request) bool {
	fails := func(c events.Constraint) bool {
		return c.In != nil && !slices.ContainsFunc(g.Attributes[c.Attribute], func(value string) bool { return slices.Contains(c.In, value) })
	}
	return (r.Partition == "" || r.Partition == g.Partition) && !slices.ContainsFunc(r.Constraints, fails)
}

// fit reports whether at least count nodes, when empty, could each take an allocation of a request.
func (n *Nodes) fit(r *events.Request, count int) bool {
	return n.some(func(g *nodeGroup) bool {
		for name, amount := range r.Resources {
			if amount > g.Resources[name] {
				return false
			}
		}
		if g.passes(r) {
			count -= len(g.names)
		}
		return count <= 0
	})
}

// largest returns the most that a node has of a resource, among those that a request may use.
func (n *Nodes) largest(r *events.Request, resource string) (most events.Quantity) {
	for _, g := range n.groups {
		if g.passes(r) {
			most = max(most, g.Resources[resource])
		}
	}
	return most
}

// misfit says why a request does not fit.
func (n *Nodes) misfit(r *events.Request) string {
	if !n.some(func(g *nodeGroup) bool { return g.passes(r) }) && len(r.Constraints) > 0 {
		return fmt.Sprintf("asks for the %s %s, which no node has", r.Constraints[0].Attribute, text.Names(r.Constraints[0].In))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Resources)) {
		if most := n.largest(r, name); most == 0 {
			return fmt.Sprintf("asks for %s, which none of its nodes has", name)
		} else if r.Resources[name] > most {
			return fmt.Sprintf("asks for %s %s, and its largest node has %s", name, r.Resources[name].Text(name), most.Text(name))
		}
	}
	return fmt.Sprintf("asks for %s with %s", text.Count(r.Size(), "node"), text.Resources(r.Resources))
}
