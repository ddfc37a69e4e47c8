package allocator

import (
	"fmt"

	"github.com/allot/allot/allocator/index/order"
	"github.com/allot/allot/allocator/invariants"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// verifySearch panics unless a search found the first request in order that can be placed, and so skipped none that fits.
// It tries every waiting request against every node, in an order that is built afresh.
func (a *Allocator) verifySearch(found bool) {
	type choice struct {
		request events.RequestID
		account state.AccountID
	}
	var got, first choice
	if found {
		got = choice{a.s.Request(a.placer.found.Request).ID, a.placer.found.Account}
	}
	effort, plain := a.s.Effort, a.fit.Plain()
	for id, account := range order.New(a.s).All() {
		if r := a.s.Request(id); plain.Probe(r).PlaceableOn(account) {
			first = choice{r.ID, account}
			break
		}
	}
	a.s.Effort = effort
	invariants.Equal("the first request that can be placed", got, first)
}

// verifyStep panics unless the state's totals, the lanes and the timers are those of an allocator that is restored from its image.
func (a *Allocator) verifyStep() {
	fresh, err := Restore(a.Image())
	if err != nil {
		panic(err)
	}
	invariants.Equal("the totals", a.s.Totals(), fresh.s.Totals())
	invariants.Equal("the number of lanes", a.order.LaneCount(), fresh.order.LaneCount())
	for _, kind := range []timerKind{waitEnds, maxWaitEnds, clearingEnds, protectionEnds, maxRunEnds, graceEnds, blockEnds, serviceChanges, bookingChanges} {
		invariants.Equal(fmt.Sprint("the first timer of kind ", kind), a.timers.earliest(kind), fresh.timers.earliest(kind))
	}
}
