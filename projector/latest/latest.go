// Package latest holds a value that one goroutine updates and others wait on.
package latest

import (
	"context"
	"sync"
)

// Value is the latest of a series of values. The zero Value holds the zero T.
type Value[T any] struct {
	mu      sync.Mutex
	value   T
	changed chan struct{} // nil while nobody waits
}

// Load returns the current value.
func (v *Value[T]) Load() T {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.value
}

// Update changes the value, and wakes those who wait.
func (v *Value[T]) Update(change func(*T)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	change(&v.value)
	if v.changed != nil {
		close(v.changed)
		v.changed = nil
	}
}

// Store replaces the value, and wakes those who wait.
func (v *Value[T]) Store(value T) { v.Update(func(old *T) { *old = value }) }

// Await blocks until it sees a value that meets the condition. If the context ends first, it returns the context's cause.
func (v *Value[T]) Await(ctx context.Context, met func(T) bool) (T, error) {
	for {
		value, changed := v.watch()
		if met(value) {
			return value, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return value, context.Cause(ctx)
		}
	}
}

func (v *Value[T]) watch() (T, <-chan struct{}) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.changed == nil {
		v.changed = make(chan struct{})
	}
	return v.value, v.changed
}
