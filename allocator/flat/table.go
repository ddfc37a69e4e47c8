// Package flat has containers whose members refer to each other by small
// handles, not by pointers. A copy of their memory is therefore a complete and
// independent clone, which is what makes trials on the allocator cheap.
package flat

import "slices"

// Handle names a member of a container. Zero is no member.
type Handle interface{ ~int32 }

const pageSize = 128

// Column holds a value for every handle, at first the zero value.
type Column[H Handle, T any] struct {
	pages []*[pageSize]T
}

// At returns the value of h. The pointer stays good as the column grows.
func (c *Column[H, T]) At(h H) *T {
	page := uint32(h) / pageSize
	for int(page) >= len(c.pages) {
		c.pages = append(c.pages, nil)
	}
	if c.pages[page] == nil {
		c.pages[page] = new([pageSize]T)
	}
	return &c.pages[page][uint32(h)%pageSize]
}

// End returns a handle from which on every value is zero.
func (c *Column[H, T]) End() H { return H(len(c.pages) * pageSize) }

// Clone copies the values. What they point to is shared, and so must never change.
func (c *Column[H, T]) Clone() Column[H, T] {
	pages := make([]*[pageSize]T, len(c.pages))
	for i, page := range c.pages {
		if page != nil {
			pages[i] = new(*page)
		}
	}
	return Column[H, T]{pages}
}

// Table is a column that hands out its own handles, and reuses them.
type Table[H Handle, T any] struct {
	Column[H, T]
	highest H
	free    []H
}

// Add stores a record, and returns its handle.
func (t *Table[H, T]) Add(record T) H {
	var h H
	if last := len(t.free) - 1; last >= 0 {
		h, t.free = t.free[last], t.free[:last]
	} else {
		t.highest++
		h = t.highest
	}
	*t.At(h) = record
	return h
}

// Remove zeroes a record, and frees its handle.
func (t *Table[H, T]) Remove(h H) {
	var zero T
	*t.At(h) = zero
	t.free = append(t.free, h)
}

// Len counts the records.
func (t *Table[H, T]) Len() int { return int(t.highest) - len(t.free) }

// Clone copies the records, as [Column.Clone] does.
func (t *Table[H, T]) Clone() Table[H, T] {
	return Table[H, T]{t.Column.Clone(), t.highest, slices.Clone(t.free)}
}
