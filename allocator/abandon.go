package allocator

// abandonment unwinds a step that nobody wants any more.
type abandonment struct{}

// Attempt calls work, which tries inputs on the allocator or its clones, and reports whether that came to
// its end. It stops work at the first decision after unwanted turns true, and none of those allocators may then be used.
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

func (a *Allocator) abandonIfUnwanted() {
	if a.unwanted != nil && a.unwanted() {
		panic(abandonment{})
	}
}
