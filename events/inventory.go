package events

import (
	"maps"
	"slices"
)

// maxInventoryNames bounds each list of an [Inventory].
const maxInventoryNames = 1000

// Inventory has the names of what some nodes have. It lets a client tell a misspelt name from a real one.
type Inventory struct {
	// Resources and Attributes are sorted. Attributes includes [HostAttribute].
	Resources  []string `json:"resources"`
	Attributes []string `json:"attributes"`
	// Incomplete is true if there were too many names to list.
	Incomplete bool `json:"incomplete,omitempty"`
}

// Add adds the names of one node. Which names an incomplete inventory has depends on the order of the nodes.
func (v *Inventory) Add(resources Resources, attributes Map[Values]) {
	v.insert(&v.Attributes, HostAttribute)
	for _, name := range resources.Names() {
		v.insert(&v.Resources, name)
	}
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		v.insert(&v.Attributes, name)
	}
}

func (v *Inventory) insert(names *[]string, name string) {
	switch at, found := slices.BinarySearch(*names, name); {
	case found:
	case len(*names) == maxInventoryNames:
		v.Incomplete = true
	default:
		*names = slices.Insert(*names, at, name)
	}
}
