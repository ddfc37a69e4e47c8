package fix

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// maxNodes is how many nodes one fix may add, or take out of maintenance.
const maxNodes = 1024

// addedNodes adds copies of a node that is large enough for the request. If there is none, the new nodes are exactly the request's size.
func addedNodes(state *allocator.Allocator, why *events.Why, hints *allocator.FixHints) knob {
	r, like := &hints.Request, ""
	model := events.NodeDescription{Partition: r.Partition, Resources: maps.Clone(r.Resources)}
	if hints.SmallestNode != nil {
		model, like = *hints.SmallestNode, ", like "+hints.SmallestNode.Node
	} else if gpus := r.Resources[events.GPU]; gpus > 0 {
		model.Resources[events.GPU] = max(gpus, events.Unit)
	}
	names := newNames(state, r.Constraints)
	if !why.MoreNodesHelp {
		names = nil
	}
	return knob{
		name: "nodes", severity: addNodes, levels: len(names),
		helps: func(why *events.Why) bool { return why.MoreNodesHelp },
		set: func(d *draft, level int) string {
			d.added = make([]input, level)
			for i, name := range names[:level] {
				d.added[i] = input{name, &events.Heartbeat{
					Resources: model.Resources, Partition: model.Partition, Attributes: attributesFor(name, &model, r.Constraints),
				}}
			}
			return "add " + describeNodes(level, &model, r.Constraints) + like
		},
	}
}

// newNames returns unused node names: the hosts that a constraint lists, or else made-up names.
func newNames(state *allocator.Allocator, constraints []events.Constraint) (names []string) {
	isNew := func(name string) bool {
		_, _, known := state.Node(name)
		return !known && events.CheckName(name) == nil
	}
	for _, c := range constraints {
		if c.Attribute == events.HostAttribute && c.In != nil {
			hosts := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(c.In))), func(name string) bool { return !isNew(name) })
			return hosts[:min(len(hosts), maxNodes)]
		}
	}
	for n := 1; len(names) < maxNodes; n++ {
		if name := "new-" + strconv.Itoa(n); isNew(name) {
			names = append(names, name)
		}
	}
	return names
}

// attributesFor gives a new node the model's attributes, and any that the constraints need.
// For an attribute with a spread limit, each node gets a distinct value.
func attributesFor(name string, model *events.NodeDescription, constraints []events.Constraint) events.Map[events.Values] {
	attributes := model.Shape().Attributes
	if address := model.Attributes[events.AddressAttribute]; address != nil &&
		slices.ContainsFunc(constraints, func(c events.Constraint) bool { return c.Attribute == events.AddressAttribute }) {
		attributes[events.AddressAttribute] = address
	}
	for _, c := range constraints {
		if c.Limit > 0 && !isListed(constraints, c.Attribute) {
			attributes[c.Attribute] = events.Values{name}
		}
		if c.In != nil && model.Node == "" {
			attributes[c.Attribute] = append(slices.Clip(attributes[c.Attribute]), c.In[0])
		}
	}
	for _, c := range constraints {
		if needsAnyValue(c, model, constraints) && len(attributes[c.Attribute]) == 0 {
			attributes[c.Attribute] = events.Values{"new"}
		}
	}
	delete(attributes, events.HostAttribute)
	return attributes
}

// needsAnyValue reports whether a constraint wants an attribute that the model lacks, and no constraint says which value.
func needsAnyValue(c events.Constraint, model *events.NodeDescription, constraints []events.Constraint) bool {
	return (c.Same || c.Exists != nil && *c.Exists) && len(model.Attributes[c.Attribute]) == 0 && !isListed(constraints, c.Attribute)
}

func isListed(constraints []events.Constraint, attribute string) bool {
	return slices.ContainsFunc(constraints, func(c events.Constraint) bool { return c.Attribute == attribute && c.In != nil })
}

func describeNodes(count int, model *events.NodeDescription, constraints []events.Constraint) string {
	var size []string
	for _, name := range model.Resources.Names() {
		size = append(size, model.Resources[name].Text(name)+" "+name)
	}
	text, each := fmt.Sprintf("%d nodes of %s", count, strings.Join(size, ", ")), "each "
	if count == 1 {
		text, each = "1 node of "+strings.Join(size, ", "), ""
	}
	if model.Partition != events.DefaultPartition {
		text += ", in the partition " + model.Partition
	}
	for _, c := range constraints {
		switch {
		case c.Attribute == events.HostAttribute:
		case c.Limit > 0 && !isListed(constraints, c.Attribute):
			text += ", " + each + "with a new " + c.Attribute
		case needsAnyValue(c, model, constraints):
			text += ", with one new " + c.Attribute
		case c.Same && len(model.Attributes[c.Attribute]) == 1:
			text += fmt.Sprintf(", with %s %.80q", c.Attribute, model.Attributes[c.Attribute][0])
		case c.In != nil && model.Node == "":
			text += fmt.Sprintf(", with %s %.80q", c.Attribute, c.In[0])
		}
	}
	return text
}
