package api

import "github.com/allot/allot/events"

// Queries about the past share one lane, whatever their kind. So they take no
// place from a query about the present, and few rebuilt states are in use at once.
const (
	pastLane        = events.QueryName("past")
	maxPastAdmitted = 64
	maxPastWorking  = 4
)

func laneOf(q events.Query) events.QueryName {
	if events.WhenOf(q) != "" {
		return pastLane
	}
	if why, ok := q.(*events.WhyQuery); ok && why.Fix || q.Name() == events.QueryPlan || q.Name() == events.QueryDryRun {
		return trialLane
	}
	return q.Name()
}
