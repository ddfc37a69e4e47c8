package rules

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// partition keeps a request to the partition that it asked for. One for the default partition may also borrow a shared one.
//
// A request that it has stopped is woken when a node joins or changes partition.
var partition = Check{
	Code:  events.CheckPartition,
	Kind:  Eligibility,
	Reads: ReadsPartition,
	Wakes: NodeDescribed,
	Fails: func(p *Probe, n *state.Node) Failures {
		return FailsIf(n.PartitionID != p.Home && !p.Cluster.Borrowed(p.Request, n))
	},
}
