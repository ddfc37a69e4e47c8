// Package namecheck finds the resources and attributes that a config or a request names, and that no node has.
//
// Any name is valid, since a node may offer anything. But a max on a resource that no node has caps nothing, and
// a constraint such as node!=g1 keeps work off no node, so such a name is nearly always a mistake.
package namecheck

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/allot/allot/events"
)

// Unknown is a name that no node has.
type Unknown struct {
	// Kind is "resource" or "attribute".
	Kind, Name string
	// Meant is the name that was probably intended, or is empty.
	Meant string
	// Misspelt is true if the name is another word for a standard resource. That is plain without a look at the nodes.
	Misspelt bool
	// Path locates its first use in a config, as in [events.Error].
	Path []string
}

func (u Unknown) String() string {
	message := fmt.Sprintf("no node has the %s %q", u.Kind, u.Name)
	if u.Meant != "" {
		message += fmt.Sprintf("; did you mean %q?", u.Meant)
	}
	return (&events.Error{Path: u.Path, Message: message}).Error()
}

// InConfig returns each unknown resource of a config once. With an empty inventory, it returns only those that are misspelt.
func InConfig(config *events.Config, nodes events.Inventory) []Unknown {
	c := checker{nodes: nodes}
	c.resources(config.MinAllocation.Names(), "min_allocation")
	c.queues(config.Queues, nil)
	return c.found
}

// Misspelt returns those of [InConfig] that are misspelt.
func Misspelt(config *events.Config, nodes events.Inventory) []Unknown {
	return slices.DeleteFunc(InConfig(config, nodes), func(u Unknown) bool { return !u.Misspelt })
}

// InRequest returns each unknown resource and attribute of a request once. With an empty inventory, it returns none.
func InRequest(request *events.Request, nodes events.Inventory) []Unknown {
	c := checker{nodes: nodes}
	if !c.knowsNodes() {
		return nil
	}
	c.resources(slices.DeleteFunc(request.Resources.Names(), func(name string) bool { return request.Resources[name] == 0 }))
	for _, constraint := range request.Constraints {
		c.attribute(constraint.Attribute)
	}
	if request.Prefer != nil && len(request.Prefer.Racks) > 0 {
		c.attribute(events.RackAttribute)
	}
	return c.found
}

type checker struct {
	nodes events.Inventory
	found []Unknown
	seen  map[[2]string]bool
}

func (c *checker) knowsNodes() bool { return len(c.nodes.Resources) > 0 && !c.nodes.Incomplete }

// isNew reports whether a name is not among those of the nodes, and has not come up before.
func (c *checker) isNew(kind, name string, known []string) bool {
	if slices.Contains(known, name) || c.seen[[2]string{kind, name}] {
		return false
	}
	if c.seen == nil {
		c.seen = map[[2]string]bool{}
	}
	c.seen[[2]string{kind, name}] = true
	return true
}

func (c *checker) attribute(name string) {
	if c.isNew("attribute", name, c.nodes.Attributes) {
		c.found = append(c.found, Unknown{Kind: "attribute", Name: name, Meant: meantAttribute(name, c.nodes.Attributes)})
	}
}

// resources checks the keys of the map at a path. A request's have no path.
func (c *checker) resources(names []string, at ...string) {
	for _, name := range names {
		if !c.isNew("resource", name, c.nodes.Resources) {
			continue
		}
		standard := standardResource(name)
		u := Unknown{Kind: "resource", Name: name, Meant: meantResource(name, c.nodes.Resources), Misspelt: standard != "" && standard != name}
		if at != nil {
			u.Path = under(at, name)
		}
		if u.Misspelt || c.knowsNodes() {
			c.found = append(c.found, u)
		}
	}
}

func (c *checker) queues(queues []events.Queue, at []string) {
	for i := range queues {
		c.queue(&queues[i], under(at, "queues", "["+strconv.Itoa(i)+"]"))
	}
}

func (c *checker) queue(q *events.Queue, at []string) {
	c.shares(events.PartitionShare{Capacity: q.Capacity, Max: q.Max}, at)
	for _, partition := range sortedKeys(q.OnPartition) {
		c.shares(q.OnPartition[partition], under(at, "on_partition", partition))
	}
	c.resources(q.MaxAllocation.Names(), under(at, "max_allocation")...)
	if q.Template != nil {
		c.queue(q.Template, under(at, "template"))
	}
	c.queues(q.Queues, at)
}

func (c *checker) shares(s events.PartitionShare, at []string) {
	if s.Capacity != nil {
		c.resources(sortedKeys(s.Capacity.Each), under(at, "capacity")...)
	}
	if s.Max != nil {
		c.resources(sortedKeys(s.Max.Each), under(at, "max")...)
	}
}

func under(path []string, keys ...string) []string { return slices.Concat(path, keys) }

func sortedKeys[M ~map[string]V, V any](m M) []string { return slices.Sorted(maps.Keys(m)) }
