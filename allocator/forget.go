package allocator

import "github.com/allot/allot/events"

// How long, and how many, lost nodes are listed. A cloud gives every machine a new name, so there is no end to them.
const (
	lostNodeMillis = 7 * 24 * 3_600_000
	mostLostNodes  = 10_000
)

// nextForgetting returns when the node that was lost first is to be forgotten, or 0.
func (a *Allocator) nextForgetting() events.Time {
	switch n, lost := a.s.LongestLost(); {
	case lost == 0:
		return 0
	case lost > mostLostNodes:
		return a.s.Now
	default:
		return n.LostAt + lostNodeMillis
	}
}

func (a *Allocator) forgetLostNodes() {
	for due := a.nextForgetting(); due != 0 && due <= a.s.Now; due = a.nextForgetting() {
		n, _ := a.s.LongestLost()
		a.emit(&events.NodeForgotten{Node: n.Node})
	}
}
