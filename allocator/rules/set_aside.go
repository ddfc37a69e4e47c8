package rules

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// setAside keeps new work off a node that could not start some. The allocator's set_aside.go says when, and for how long.
//
// A request that it has stopped is woken when a node's time set aside ends.
var setAside = Check{
	Code:  events.CheckSetAside,
	Kind:  Blocking,
	Wakes: NodeDescribed,
	Fails: func(_ *Probe, n *state.Node) Failures { return FailsIf(n.SetAside != nil) },
}
