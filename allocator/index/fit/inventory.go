package fit

import "github.com/allot/allot/events"

// Inventory returns the names of what the nodes have, or had before they went down. It must not be changed.
func (x *Index) Inventory() *events.Inventory {
	if x.inventory == nil {
		x.inventory = &events.Inventory{Resources: []string{}, Attributes: []string{}}
		for id := range x.s.NodesFrom("") {
			n := x.s.Node(id)
			if n.Down != nil {
				n = n.Down.AsUp
			}
			x.inventory.Add(n.Resources, n.Attributes)
		}
	}
	return x.inventory
}
