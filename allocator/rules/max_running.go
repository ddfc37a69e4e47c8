package rules

import (
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// maxRunning stops a request while as many of its allocations run as its own max_running allows.
//
// It applies only to a request that it stops. So the request's key changes, and wakes it, when one of those ends or the limit rises.
var maxRunning = Limit{
	Code:    events.LimitMaxRunning,
	Applies: func(_ *state.State, r *state.Request) bool { return atMaxRunning(r) },
	Wakes:   AnyDecision,
	Append: func(c *Cluster, found []events.Limit, r *state.Request, _ state.AccountID) []events.Limit {
		return append(found, maxRunningReason(c, r, int(r.Running)))
	},
	SurvivesMoreNodes: func(*Cluster, *state.Request, state.AccountID) bool { return true },
}

func maxRunningReason(c *Cluster, r *state.Request, running int) events.Limit {
	return events.Limit{
		Code: events.LimitMaxRunning, Queue: c.Leaf(r).Path,
		Used: events.Whole(running), Need: events.Whole(1), Limit: events.Whole(int(r.MaxRunning)),
	}
}

func atMaxRunning(r *state.Request) bool { return r.MaxRunning > 0 && r.Running >= r.MaxRunning }

// AtMaxRunning reports whether max_running stops the requests that a set of limits applies to.
func (set LimitSet) AtMaxRunning() bool { return set>>slices.Index(limits, &maxRunning)&1 == 1 }
