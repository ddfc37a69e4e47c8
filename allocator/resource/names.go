package resource

import (
	"slices"

	"github.com/allot/allot/events"
)

// Names has the name of the resource in each slot. It is never changed in place.
type Names []string

// CommonNames returns the names of the slots that are always there.
func CommonNames() Names { return Names{events.CPU, events.Memory, events.GPU, events.Disk} }

// Slot returns the slot of a resource, or NoSlot.
func (n Names) Slot(name string) Slot { return Slot(slices.Index(n, name)) }

// With returns names that give each of some resources a slot. It reuses the uncommon slots in which inUse is 0.
func (n Names) With(resources events.Resources, inUse *Vector) Names {
	for _, name := range resources.Names() {
		if n.Slot(name) != NoSlot {
			continue
		}
		slot := commonSlots
		for int(slot) < len(n) && (inUse.At(slot) != 0 || resources[n[slot]] != 0) {
			slot++
		}
		n = slices.Concat(n[:slot], Names{name}, n[min(int(slot)+1, len(n)):])
	}
	return n
}

// Vector converts the resources that have a slot.
func (n Names) Vector(resources events.Resources) Vector {
	var v Vector
	for slot, name := range n {
		v.Set(Slot(slot), int64(resources[name]))
	}
	return v
}

// Resources converts a vector. It leaves out a zero, unless shown has some of that resource.
func (n Names) Resources(v, shown *Vector) events.Resources {
	resources := events.Resources{}
	for slot, name := range n {
		if amount := v.At(Slot(slot)); amount != 0 || shown.At(Slot(slot)) != 0 {
			resources[name] = events.Quantity(amount)
		}
	}
	return resources
}

// Least returns the least amount of every resource.
func (n Names) Least() (v Vector) {
	for slot := range Slot(len(n)) {
		v.Set(slot, 1)
	}
	return v
}
