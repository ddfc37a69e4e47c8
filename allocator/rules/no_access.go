package rules

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// lostAccess stops a request whose leaf has lost the partition that it waits for. Such a leaf's max there
// is 0, which is what makes the request never fit. An explanation names this limit in place of that max.
//
// A request that it has stopped is woken by a new config.
var lostAccess = Limit{
	Code:    events.LimitNoAccess,
	Applies: hasLostAccess,
	Reads:   ReadsLeaf,
	Wakes:   AnyDecision,
	Append: func(c *Cluster, found []events.Limit, r *state.Request, _ state.AccountID) []events.Limit {
		return append(found, c.LostAccess(r)...)
	},
	SurvivesMoreNodes: func(*Cluster, *state.Request, state.AccountID) bool { return true },
}

func hasLostAccess(s *state.State, r *state.Request) bool {
	return !s.Policy.CanRun(s.Leaf(r).Policy, s.PartitionOf(r).Name)
}

// LostAccess returns the limit no_access if that stops a request, or would once it was unblocked.
func (c *Cluster) LostAccess(r *state.Request) []events.Limit {
	if !hasLostAccess(c.State, r) {
		return nil
	}
	return []events.Limit{{Code: events.LimitNoAccess, Queue: c.Leaf(r).Path, Partition: c.PartitionOf(r).Name}}
}
