package allocator

// abandonment is the panic that unwinds a step whose result is no longer wanted.
type abandonment struct{}

// Attempt calls work, which tries inputs on the allocator or its clones, and reports whether it finished. Once unwanted
// returns true, work is stopped at its next decision, and none of those allocators may be used again.
func (a *Allocator) Attempt(unwanted func() bool, work func()) (finished bool) {
	a.unwanted = unwanted
	defer func() {
		a.unwanted = nil
		if cause := recover(); cause != nil && cause != (abandonment{}) {
			panic(cause)
		}
	}()
	work()
	return true
}
