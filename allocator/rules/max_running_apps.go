package rules

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// maxRunningApps stops an app that has nothing running from starting, while its leaf or any queue above
// it has max_running_apps apps running. An app with held room counts as running.
//
// A request that it has stopped is tried again after every decision. It gets through when another app under that queue has nothing running
// any more, when its own app starts, or when the config raises the limit.
var maxRunningApps = Limit{
	Code:              events.LimitApps,
	Applies:           func(s *state.State, r *state.Request) bool { return s.Leaf(r).Policy.AppsLimited },
	WaivedIfHeld:      true,
	Reads:             ReadsApp,
	Wakes:             AnyDecision,
	Append:            appendAppLimits,
	SurvivesMoreNodes: atMaxRunningApps,
}

func appendAppLimits(c *Cluster, found []events.Limit, r *state.Request, _ state.AccountID) []events.Limit {
	for q := c.Leaf(r); q.Policy.AppsLimited && !c.App(r.App).Started(); q = c.Queue(q.Parent) {
		if !HasRoomForApp(q) {
			found = append(found, appLimitReason(q, int(q.RunningApps)))
		}
	}
	return found
}

func appLimitReason(q *state.Queue, running int) events.Limit {
	return events.Limit{Code: events.LimitApps, Queue: q.Path, Used: events.Whole(running), Need: events.Whole(1), Limit: events.Whole(q.Policy.MaxApps)}
}

func atMaxRunningApps(c *Cluster, r *state.Request, account state.AccountID) bool {
	return len(appendAppLimits(c, nil, r, account)) > 0
}

// HasRoomForApp reports whether a queue's own max_running_apps lets one more app start.
func HasRoomForApp(q *state.Queue) bool { return int(q.RunningApps) < q.Policy.MaxApps }
