package api

import "github.com/allot/allot/events"

// Each kind of query has a lane, so that a flood of slow ones holds up no other kind. These lanes are for several kinds.
const (
	// trialLane has dry runs, plans and searches for fixes.
	trialLane = events.QueryName("trial")
	// pastLane has all queries about the past. So they take no place from
	// a query about the present, and few rebuilt states are in use at once.
	pastLane = events.QueryName("past")
	// largeLane has the queries whose parameters are slow to decode, until they are decoded.
	largeLane = events.QueryName("large")
)

const maxAdmitted = 2048

// capacityOf never lets one asker have all of a lane's workers.
func capacityOf(name events.QueryName) capacity {
	switch name {
	case trialLane, largeLane: // a trial holds copies of the state, and takes a core
		return capacity{admitted: 64, working: 2, workingForOne: 1}
	case pastLane:
		return capacity{admitted: 64, working: 4, workingForOne: 1}
	case events.QueryDemand: // it too holds a copy
		return capacity{admitted: maxAdmitted, working: 2, workingForOne: 1}
	case events.QueryHistory, events.QueryUsage:
		return capacity{admitted: maxAdmitted, working: 8, workingForOne: 2}
	}
	return capacity{admitted: maxAdmitted, working: 16, workingForOne: 8}
}

func laneOf(q events.Query) events.QueryName {
	if events.WhenOf(q) != "" {
		return pastLane
	}
	if why, ok := q.(*events.WhyQuery); ok && why.Fix || q.Name() == events.QueryPlan || q.Name() == events.QueryDryRun {
		return trialLane
	}
	return q.Name()
}

// sizeOf ranks the queries of a lane by how much work they look like.
func sizeOf(q events.Query) int {
	if plan, ok := q.(*events.PlanQuery); ok {
		return max(plan.Count, 1)
	}
	return 1
}

func (s *Service) lane(name events.QueryName) *lane {
	found, known := s.lanes.Load(name)
	if !known {
		found, _ = s.lanes.LoadOrStore(name, newLane(string(name), capacityOf(name)))
	}
	return found.(*lane)
}
