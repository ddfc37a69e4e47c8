package state

import (
	"slices"

	"github.com/allot/allot/events"
)

// Pricing is what the placement defrag has learned from the requests so far. It is kept under every
// placement, so that defrag is ready when it is turned on.
type Pricing struct {
	// Seen counts the requests that have been accepted.
	Seen    int64   `json:"seen"`
	Classes []Class `json:"classes,omitempty"`
	// Prices are as they were last decided. The slice is replaced, never changed.
	Prices []Price `json:"prices,omitempty"`
}

// Price is what room is worth to a class, whose mean request has CPU and MemoryMiB.
type Price struct {
	Kind
	CPU       int64 `json:"cpu"`
	MemoryMiB int64 `json:"memory_mib"`
	Price     int64 `json:"price"`
}

// Mean returns the class's mean request, with no price yet.
func (c *Class) Mean() Price {
	return Price{Kind: c.Kind, CPU: c.CPU / c.Count, MemoryMiB: c.MemoryMiB / c.Count}
}

// price stores a decision's prices, which are in the order of the classes.
func (m *Pricing) price(fact *events.Priced) {
	m.Prices = nil
	for i, class := range fact.Classes[:min(len(fact.Classes), len(m.Classes))] {
		m.Prices = append(m.Prices, Price{
			Kind: m.Classes[i].Kind, Price: class.Price,
			CPU: int64(class.Mean[events.CPU]), MemoryMiB: int64(class.Mean[events.Memory] / events.MiB),
		})
	}
}

// withKinds returns a copy, with each kind passed through change.
func (m Pricing) withKinds(change func(Kind) Kind) Pricing {
	m.Classes, m.Prices = append([]Class(nil), m.Classes...), slices.Clone(m.Prices)
	for i := range m.Classes {
		m.Classes[i].Kind = change(m.Classes[i].Kind)
	}
	for i := range m.Prices {
		m.Prices[i].Kind = change(m.Prices[i].Kind)
	}
	return m
}

func (m Pricing) image() Pricing {
	return m.withKinds(func(k Kind) Kind { return Kind{GPU: k.GPU, Constraints: k.Constraints} })
}

func (m Pricing) restored() Pricing {
	return m.withKinds(func(k Kind) Kind { return newKind(k.GPU, k.Constraints) })
}
