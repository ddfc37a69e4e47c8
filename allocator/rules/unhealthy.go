package rules

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// unhealthy keeps new work off a node whose heartbeat says that it is unhealthy, or that has too few GPUs left beside those that are.
//
// A request that it has stopped is woken when a node's health changes.
var unhealthy = Check{
	Code:  events.CheckUnhealthy,
	Kind:  Blocking,
	Wakes: NodeDescribed,
	Fails: func(p *Probe, n *state.Node) Failures {
		return FailsIf(n.IsUnhealthy() || p.needsClosedGPUs(n) && len(n.UnhealthyGPUs()) > 0)
	},
}
