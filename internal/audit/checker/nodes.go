package checker

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allot/allot/events"
)

type node struct {
	events.NodeDescription
	used, stopping events.Resources
	devices        map[int]events.Quantity
	allocations    map[*allocation]bool
	claims         map[*claim]int // how many members each has here

	// uncountedLossIn is the last input in whose step it lost young work with no count of losses.
	uncountedLossIn uint64
}

func (c *Checker) join(described events.NodeDescription) error {
	if c.nodes[described.Node] != nil {
		return fmt.Errorf("the node %s is live already", described.Node)
	}
	n := &node{
		NodeDescription: described, used: events.Resources{}, stopping: events.Resources{},
		devices: map[int]events.Quantity{}, allocations: map[*allocation]bool{}, claims: map[*claim]int{},
	}
	c.nodes[n.Node] = n
	c.install(n, +1)
	c.serviceChanges.set(n.Node, n.nextServiceChange())
	return nil
}

// install adds what a node has to its partition's totals, or takes it out if times is -1.
func (c *Checker) install(n *node, times events.Quantity) {
	c.installed.add(n.Partition, n.Resources, times)
	if n.isOutOfService() {
		c.idle.add(n.Partition, n.Resources, times)
	}
}

// change gives a node a new description, and moves its allocations to its new partition. A lost node is ignored.
func (c *Checker) change(f *events.NodeChanged) (err error) {
	n := c.nodes[f.Node]
	if n == nil {
		return nil
	}
	if f.By == "" {
		err = c.checkOwnChange(n, &f.NodeDescription)
	}
	if f.SetAside != nil && (n.SetAside == nil || *n.SetAside != *f.SetAside) {
		err = cmp.Or(err, c.checkSetAside(n, f.SetAside))
	}
	enter := func(times int) {
		c.install(n, events.Quantity(times))
		for a := range n.allocations {
			c.charge(a, times)
		}
	}
	enter(-1)
	n.NodeDescription = f.NodeDescription
	enter(+1)
	c.serviceChanges.set(n.Node, n.nextServiceChange())
	c.changed = append(c.changed, n)
	return err
}

// lose removes a node. It is also called when a node that was already lost is removed.
func (c *Checker) lose(name string) error {
	n := c.nodes[name]
	if n == nil {
		return nil
	}
	if len(n.allocations) > 0 {
		return fmt.Errorf("the node %s still has %d allocations", name, len(n.allocations))
	}
	for v := range n.claims {
		return fmt.Errorf("the node %s is still reserved for %s", name, v.Request)
	}
	if n.uncountedLossIn == c.previous.Cause {
		return fmt.Errorf("work that had just started on %s was released with no count of losses", name)
	}
	c.install(n, -1)
	c.serviceChanges.set(name, never)
	delete(c.nodes, name)
	return nil
}

func (n *node) values(attribute string) []string {
	if attribute == events.HostAttribute {
		return []string{n.Node}
	}
	return n.Attributes[attribute]
}

func (n *node) hasAny(attribute string, values []string) bool {
	return slices.ContainsFunc(n.values(attribute), func(value string) bool { return slices.Contains(values, value) })
}

func (n *node) deviceTakes(device int, ask events.Quantity) bool {
	return device >= 0 && device < devicesFor(n.Resources[events.GPU]) && n.devices[device]+min(ask, events.Unit) <= events.Unit
}

// checkNode says why a node may not take one more allocation of a request. It does not check GPU devices.
func (c *Checker) checkNode(r *request, n *node) error {
	if n.Partition != r.Partition && !c.mayBorrow(r, n.Partition) {
		return fmt.Errorf("%s is in the partition %s, and the request is for %s", n.Node, n.Partition, r.Partition)
	}
	return cmp.Or(n.checkInService(), c.checkRoom(r, n), checkConstraints(r, n), checkSame(r, n))
}

func (c *Checker) mayBorrow(r *request, partition string) bool {
	return r.Partition == events.DefaultPartition && slices.Contains(c.config.SharedPartitions, partition)
}

func (c *Checker) checkRoom(r *request, n *node) error {
	for _, name := range r.Resources.Names() {
		if c.blocks(name) && r.Resources[name] > n.Resources[name]-n.used[name] {
			return fmt.Errorf("%s has too little %s", n.Node, name)
		}
	}
	return nil
}

func (c *Checker) blocks(resource string) bool {
	return resource != events.CPU || c.config.Calculator != events.CalculatorMemory
}

func checkConstraints(r *request, n *node) error {
	for _, rule := range r.Constraints {
		if rule.Limit > 0 && !r.app.withinLimit(rule, n) {
			return fmt.Errorf("%s breaks the constraint on %s", n.Node, rule.Attribute)
		}
	}
	return checkEligible(r, n)
}

// checkEligible checks what does not depend on where other work runs.
func checkEligible(r *request, n *node) error {
	admitted := len(n.values(events.DedicatedAttribute)) == 0
	for _, rule := range r.Constraints {
		matches := n.hasAny(rule.Attribute, rule.In)
		has := len(n.values(rule.Attribute)) > 0
		if (rule.Same || rule.Limit > 0) && !has || rule.Exists != nil && *rule.Exists != has ||
			len(rule.In) > 0 && !matches || n.hasAny(rule.Attribute, rule.NotIn) {
			return fmt.Errorf("%s breaks the constraint on %s", n.Node, rule.Attribute)
		}
		admitted = admitted || matches && rule.Attribute == events.DedicatedAttribute
	}
	if !admitted {
		return fmt.Errorf("%s is dedicated to others", n.Node)
	}
	return nil
}

// withinLimit reports whether an app may have one more allocation on a node.
func (a *app) withinLimit(rule events.Constraint, n *node) bool {
	if rule.Attribute == events.HostAttribute {
		return a.nodes[n] < rule.Limit
	}
	values := n.values(rule.Attribute)
	return !slices.ContainsFunc(values, func(value string) bool {
		count := 0
		for other, allocations := range a.nodes {
			if slices.Contains(other.values(rule.Attribute), value) {
				count += allocations
			}
		}
		return count >= rule.Limit
	})
}

func (r *request) countOn(n *node, times int) {
	if r.nodes == nil && slices.ContainsFunc(r.Constraints, func(rule events.Constraint) bool { return rule.Same }) {
		r.nodes = map[*node]int{}
	}
	if r.nodes != nil {
		count(r.nodes, n, times)
	}
}

// checkSame fails unless a node has, for each same constraint, a value that as many of the request's allocations have as any other.
func checkSame(r *request, n *node) error {
	for _, rule := range r.Constraints {
		if !rule.Same {
			continue
		}
		counts, most := map[string]int{}, 0
		for other, allocations := range r.nodes {
			for _, value := range other.values(rule.Attribute) {
				counts[value] += allocations
				most = max(most, counts[value])
			}
		}
		if !slices.ContainsFunc(n.values(rule.Attribute), func(value string) bool { return counts[value] == most }) {
			return fmt.Errorf("%s is not in the same %s as the rest of %s", n.Node, rule.Attribute, r.Request)
		}
	}
	return nil
}
