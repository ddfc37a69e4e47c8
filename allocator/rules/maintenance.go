package rules

import (
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// maintenance keeps new work off a node that is cordoned or draining, or that has too few GPUs left beside those that are.
//
// A request that it has stopped is woken when a node's maintenance ends.
var maintenance = Check{
	Code:  events.CheckMaintenance,
	Kind:  Blocking,
	Wakes: NodeDescribed,
	Fails: func(p *Probe, n *state.Node) Failures {
		return FailsIf(n.Maintenance != events.ModeNone || p.needsClosedGPUs(n) && len(n.GPUsInMaintenance()) > 0)
	},
}

// needsClosedGPUs reports whether a node could hold the request only with some of its devices that are out of service.
func (p *Probe) needsClosedGPUs(n *state.Node) bool {
	ask, all := p.Shape.Ask.At(resource.GPU), n.Capacity.At(resource.GPU)
	return n.ClosedGPUs > 0 && ask <= all && ask > all-int64(n.ClosedGPUs)*resource.WholeDevice
}
