package allocator

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// chainOf follows a blocked request's dependencies to one that waits for no other, or returns nil if it waits for none itself.
// Each link is older than the last, so there is an end.
func (a *Allocator) chainOf(r *state.Request) *events.Chain {
	end := a.firstUnfinished(r)
	if end == nil {
		return nil
	}
	chain := &events.Chain{}
	for next := a.firstUnfinished(end); next != nil; end, next = next, a.firstUnfinished(next) {
		chain.ThroughCount++
		if len(chain.Through) < mostListed {
			chain.Through = append(chain.Through, end.ID)
		}
	}
	chain.End = new(a.whyLive(end))
	return chain
}

func (a *Allocator) firstUnfinished(r *state.Request) *state.Request {
	for _, other := range a.s.Unfinished(r) {
		return other
	}
	return nil
}
