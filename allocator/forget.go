package allocator

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// How long lost nodes stay listed, and how many. A cloud gives every machine a new name, so the list would grow for ever.
const (
	lostNodeMillis = 7 * 24 * 3_600_000
	mostLostNodes  = 10_000
)

// nextForgotten returns the next node to be forgotten and when, or nil and 0. Nodes in maintenance are
// counted apart and have no time limit, since maintenance must outlast a long repair.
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
