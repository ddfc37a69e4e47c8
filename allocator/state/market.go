package state

import (
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/events"
)

const (
	mostClasses  = 64
	halveEvery   = 4096
	repriceEvery = 256
)

// Market is what the placement defrag has learned from the requests so far.
// It learns under any placement, so that it is ready when it is turned on.
type Market struct {
	// Seen counts the requests that have been accepted.
	Seen    int64   `json:"seen"`
	Classes []Class `json:"classes,omitempty"`
	// Prices are as they were last decided. The slice is replaced, never changed.
	Prices []Price `json:"prices,omitempty"`
}

// Class is the GPU requests that ask for the same devices, under the same constraints.
type Class struct {
	Kind
	Count     int64 `json:"count"`
	CPU       int64 `json:"cpu"`
	MemoryMiB int64 `json:"memory_mib"`
}

// Kind is what the requests of a class have in common.
type Kind struct {
	GPU         int64               `json:"gpu"`
	Constraints []events.Constraint `json:"constraints,omitempty"`
	terms       *Terms
}

// Rules returns the kind's constraints, ready to be checked.
func (k *Kind) Rules() []Rule { return k.terms.Rules }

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

// PricesAreDue reports whether the last request was one at which prices are refreshed: often at first, then steadily.
func (m *Market) PricesAreDue() bool { return m.Seen%repriceEvery == 0 || m.Seen&(m.Seen-1) == 0 }

func (m *Market) learn(shape *Shape) {
	if gpu := shape.Ask.At(resource.GPU); gpu > 0 {
		m.count(newKind(gpu, shape.Constraints), &shape.Ask)
	}
	if m.Seen++; m.Seen%halveEvery == 0 {
		m.Classes = slices.DeleteFunc(m.Classes, func(c Class) bool { return c.Count < 2 })
		for i := range m.Classes {
			c := &m.Classes[i]
			// The sums shrink as the count does, which for an odd count is by more than half.
			kept := resource.Ratio{Num: c.Count / 2, Den: c.Count}
			c.Count, c.CPU, c.MemoryMiB = kept.Num, kept.Floor(c.CPU), kept.Floor(c.MemoryMiB)
		}
	}
}

func (m *Market) count(kind Kind, ask *resource.Vector) {
	i := slices.IndexFunc(m.Classes, func(c Class) bool { return c.GPU == kind.GPU && c.terms.key == kind.terms.key })
	if i < 0 {
		if len(m.Classes) == mostClasses {
			return
		}
		i, m.Classes = len(m.Classes), append(m.Classes, Class{Kind: kind})
	}
	c := &m.Classes[i]
	c.Count, c.CPU, c.MemoryMiB = c.Count+1, c.CPU+ask.At(resource.CPU), c.MemoryMiB+ask.At(resource.Memory)/int64(events.MiB)
}

// newKind leaves out limit constraints: they are about apps, not nodes.
func newKind(gpu int64, constraints []events.Constraint) Kind {
	kind := Kind{GPU: gpu}
	for _, c := range TidyConstraints(constraints) {
		if c.Limit == 0 {
			kind.Constraints = append(kind.Constraints, c)
		}
	}
	asked := &events.Accepted{Constraints: kind.Constraints}
	kind.terms = newTerms(asked, string(appendShapeKey(nil, asked)))
	return kind
}

// price takes a decision's prices to be those of the classes, in order.
func (m *Market) price(fact *events.Priced) {
	m.Prices = nil
	for i, class := range fact.Classes[:min(len(fact.Classes), len(m.Classes))] {
		m.Prices = append(m.Prices, Price{
			Kind: m.Classes[i].Kind, Price: class.Price,
			CPU: int64(class.Mean[events.CPU]), MemoryMiB: int64(class.Mean[events.Memory] / events.MiB),
		})
	}
}

// withKinds returns a copy of the market, with each kind passed through change.
func (m Market) withKinds(change func(Kind) Kind) Market {
	m.Classes, m.Prices = append([]Class(nil), m.Classes...), slices.Clone(m.Prices)
	for i := range m.Classes {
		m.Classes[i].Kind = change(m.Classes[i].Kind)
	}
	for i := range m.Prices {
		m.Prices[i].Kind = change(m.Prices[i].Kind)
	}
	return m
}

func (m Market) image() Market {
	return m.withKinds(func(k Kind) Kind { return Kind{GPU: k.GPU, Constraints: k.Constraints} })
}

func (m Market) restored() Market {
	return m.withKinds(func(k Kind) Kind { return newKind(k.GPU, k.Constraints) })
}
