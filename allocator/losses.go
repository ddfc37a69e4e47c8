package allocator

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Losses are nodes and allocations that a simulation declares lost. Any that are not live are ignored.
type Losses struct {
	Nodes       []string
	Allocations []events.AllocationID
}

// StepAfter is [Allocator.Step] for a simulation, which has no heartbeats to miss. The step begins
// with some losses, whatever node_timeout says. The input's time is taken as the log's.
func (a *Allocator) StepAfter(losses Losses, in events.Input) []events.Decision {
	a.begin(in.Time, in)
	a.upgrade()
	for _, name := range losses.Nodes {
		if n := a.s.Node(a.s.FindNode(name)); n.Live {
			a.loseNode(n)
		}
	}
	if h, ok := in.Body.(*events.Heartbeat); ok && len(losses.Allocations) > 0 {
		_ = a.heartbeat(h) // a node is described before its work is lost; decide reports any error
	}
	var lost []state.AllocationID
	for _, id := range losses.Allocations {
		lost = append(lost, a.s.FindAllocation(id))
	}
	a.endAll(lost, ending{reason: events.ReleaseLost})
	a.decide(in)
	return a.finishStep()
}
