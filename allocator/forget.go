package allocator

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// How long, and how many, lost nodes are listed. A cloud gives every machine a new name, so there is no end to them.
const (
	lostNodeMillis = 7 * 24 * 3_600_000
	mostLostNodes  = 10_000
)

// nextForgotten returns the next node to be forgotten and when, or nil and 0.
// Maintenance has to outlast a long repair, so nodes in it are counted apart, and never go for their age.
func (a *Allocator) nextForgotten() (*state.Node, events.Time) {
	if n, lost := a.s.LongestLost(true); lost > mostLostNodes {
		return n, a.s.Now
	}
	switch n, lost := a.s.LongestLost(false); {
	case lost == 0:
		return nil, 0
	case lost > mostLostNodes:
		return n, a.s.Now
	default:
		return n, n.LostAt + lostNodeMillis
	}
}

func (a *Allocator) forgetLostNodes() {
	for n, due := a.nextForgotten(); n != nil && due <= a.s.Now; n, due = a.nextForgotten() {
		a.emit(&events.NodeForgotten{Node: n.Node})
	}
}
