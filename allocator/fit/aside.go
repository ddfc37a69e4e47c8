package fit

import (
	"github.com/allot/allot/allocator/order"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// SetAsideNeverFitting comes before the limits of a request are asked for. In a strict leaf it spares
// the search for the head a look at each request that never fits. It changes the order, so no trial may be open.
func (j *Judge) SetAsideNeverFitting(r *state.Request) {
	if j.s.Leaf(r).Policy.Ordering != events.OrderingStrict || j.head.version == j.s.Version && j.head.account == r.Account {
		return
	}
	for id := range j.order.Firsts(r.Account, false) {
		if j.EverFits(j.s.Request(id)) {
			return
		}
		j.order.SetAside(id, order.NeverFits)
	}
}
