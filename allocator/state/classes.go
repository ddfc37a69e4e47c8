package state

import (
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/events"
)

const (
	mostClasses = 64
	halveEvery  = 4096
)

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
	spec        *Spec
}

// Requirements returns the kind's constraints, ready to be checked.
func (k *Kind) Requirements() []Requirement { return k.spec.Requirements }

func (m *Pricing) learn(shape *Shape) {
	if gpu := shape.Ask.At(resource.GPU); gpu > 0 {
		m.count(newKind(gpu, shape.Constraints), &shape.Ask)
	}
	m.Seen++
	if m.Seen%halveEvery == 0 {
		m.Classes = slices.DeleteFunc(m.Classes, func(c Class) bool { return c.Count < 2 })
		for i := range m.Classes {
			c := &m.Classes[i]
			// The sums shrink as the count does, which for an odd count is by more than half.
			kept := resource.Ratio{Num: c.Count / 2, Den: c.Count}
			c.Count, c.CPU, c.MemoryMiB = kept.Num, kept.Floor(c.CPU), kept.Floor(c.MemoryMiB)
		}
	}
}

func (m *Pricing) count(kind Kind, ask *resource.Vector) {
	i := slices.IndexFunc(m.Classes, func(c Class) bool { return c.GPU == kind.GPU && c.spec.key == kind.spec.key })
	if i < 0 {
		if len(m.Classes) == mostClasses {
			return
		}
		i, m.Classes = len(m.Classes), append(m.Classes, Class{Kind: kind})
	}
	c := &m.Classes[i]
	c.Count, c.CPU, c.MemoryMiB = c.Count+1, c.CPU+ask.At(resource.CPU), c.MemoryMiB+ask.At(resource.Memory)/int64(events.MiB)
}

// newKind leaves out limit and same constraints: they are about other allocations, not nodes.
func newKind(gpu int64, constraints []events.Constraint) Kind {
	kind := Kind{GPU: gpu}
	for _, c := range TidyConstraints(constraints) {
		if c.Limit == 0 && !c.Same {
			kind.Constraints = append(kind.Constraints, c)
		}
	}
	asked := &events.Accepted{Constraints: kind.Constraints}
	kind.spec = newSpec(asked, string(appendShapeKey(nil, asked)))
	return kind
}
