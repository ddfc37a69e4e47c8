// Package resource is the allocator's arithmetic: vectors of resources, and
// exact ratios. Nothing in it uses floating point, so every machine gets the
// same answers.
package resource

import (
	"iter"
	"math"
	"slices"
)

// Unlimited stands for no limit on a resource.
const Unlimited int64 = math.MaxInt64

// Slot is a resource's place in a [Vector]. Slots are given out in the order
// that names turn up, so no decision may depend on their order.
type Slot int

// The slots that are always there.
const (
	CPU Slot = iota
	Memory
	GPU
	Disk
	commonSlots

	// NoSlot stands for a resource that no node has. Every vector has 0 of it.
	NoSlot Slot = -1
)

// IsCommon reports whether the slot is one of those that are always there.
func (s Slot) IsCommon() bool { return uint(s) < uint(commonSlots) }

// Vector is an amount of each resource. Changing one never changes a copy of it, and only uncommon resources need heap memory.
type Vector struct {
	common [commonSlots]int64
	rest   []int64
}

// Len returns the number of slots. Every later slot is 0.
func (v *Vector) Len() Slot { return commonSlots + Slot(len(v.rest)) }

// At returns the amount in a slot.
func (v *Vector) At(slot Slot) int64 {
	switch {
	case uint(slot) < uint(commonSlots):
		return v.common[slot]
	case uint(slot-commonSlots) < uint(len(v.rest)):
		return v.rest[slot-commonSlots]
	}
	return 0
}

// With returns the vector with another amount in one slot.
func (v Vector) With(slot Slot, amount int64) Vector {
	v.Set(slot, amount)
	return v
}

// Set changes the amount in one slot.
func (v *Vector) Set(slot Slot, amount int64) {
	if slot < commonSlots {
		v.common[slot] = amount
	} else {
		v.setUncommon(slot, amount)
	}
}

func (v *Vector) setUncommon(slot Slot, amount int64) {
	if amount != v.At(slot) {
		v.rest = grown(v.rest, int(slot-commonSlots)+1)
		v.rest[slot-commonSlots] = amount
	}
}

// grown returns a copy that is at least n long.
func grown(amounts []int64, n int) []int64 {
	longer := make([]int64, max(n, len(amounts)))
	copy(longer, amounts)
	return longer
}

// Plus returns v + times*w.
func (v Vector) Plus(w *Vector, times int64) Vector {
	v.Add(w, times)
	return v
}

// Add adds times*w to the vector.
func (v *Vector) Add(w *Vector, times int64) {
	for i := range v.common {
		v.common[i] += times * w.common[i]
	}
	if len(w.rest) > 0 {
		v.rest = grown(v.rest, len(w.rest))
		for i, amount := range w.rest {
			v.rest[i] += times * amount
		}
	}
}

// Beyond returns v - w, with 0 in place of any negative amount.
func (v Vector) Beyond(w *Vector) Vector {
	for i := range v.common {
		v.common[i] = max(0, v.common[i]-w.common[i])
	}
	if len(v.rest) > 0 && len(w.rest) > 0 {
		v.rest = slices.Clone(v.rest)
		for i := range min(len(v.rest), len(w.rest)) {
			v.rest[i] = max(0, v.rest[i]-w.rest[i])
		}
	}
	return v
}

// Largest returns the largest ratio of part to whole, over the resources that whole has.
func Largest(part, whole *Vector) Ratio {
	largest := Zero
	for slot := range whole.Len() {
		if r := (Ratio{part.At(slot), whole.At(slot)}); r.Num > 0 && r.Den > 0 && r.Compare(largest) > 0 {
			largest = r
		}
	}
	return largest
}

// Equal reports whether two vectors have the same amounts.
func (v *Vector) Equal(w *Vector) bool {
	for slot := range max(v.Len(), w.Len()) {
		if v.At(slot) != w.At(slot) {
			return false
		}
	}
	return true
}

// Slots yields the resources of which the vector has some.
func (v *Vector) Slots() iter.Seq[Slot] {
	return func(yield func(Slot) bool) {
		for slot := range v.Len() {
			if v.At(slot) > 0 && !yield(slot) {
				return
			}
		}
	}
}

// IsZero reports whether the vector has nothing.
func (v *Vector) IsZero() bool { return v.Equal(&Vector{}) }

// Overlaps reports whether two vectors both have some of any resource.
func (v *Vector) Overlaps(w *Vector) bool {
	for slot := range v.Slots() {
		if w.At(slot) > 0 {
			return true
		}
	}
	return false
}
