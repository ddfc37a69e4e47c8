package allocator

// Effort counts the work that the allocator has done.
func (a *Allocator) Effort() int64 { return a.s.Effort }
