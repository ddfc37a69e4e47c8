package rules

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// maintenance keeps new work off a node that is cordoned or draining.
//
// A request that it has stopped is woken when a node's maintenance ends.
var maintenance = Check{
	Code:  events.CheckMaintenance,
	Kind:  Blocking,
	Wakes: NodeDescribed,
	Fails: func(_ *Probe, n *state.Node) Failures { return FailsIf(n.InMaintenance) },
}
