package api

import "github.com/allot/allot/events"

// Each kind of query has a lane, so that a flood of slow ones holds up no other kind. These lanes are for several kinds.
const (
	// trialPool has dry runs, plans and searches for fixes.
	trialPool = events.QueryName("trial")
	// pastPool has all queries about the past. So they take no place from
	// a query about the present, and few rebuilt states are in use at once.
	pastPool = events.QueryName("past")
	// largePool has the queries whose parameters are slow to decode, until they are decoded.
	largePool = events.QueryName("large")
)

const maxAdmitted = 2048

// capacityOf never lets one asker have all of a lane's workers.
func capacityOf(name events.QueryName) capacity {
	switch name {
	case trialPool, largePool: // a trial holds copies of the state, and takes a core
		return capacity{admitted: 64, working: 2, workingPerAsker: 1}
	case pastPool:
		return capacity{admitted: 64, working: 4, workingPerAsker: 1}
	case events.QueryDemand: // it too holds a copy
		return capacity{admitted: maxAdmitted, working: 2, workingPerAsker: 1}
	case events.QueryHistory, events.QueryUsage:
		return capacity{admitted: maxAdmitted, working: 8, workingPerAsker: 2}
	}
	return capacity{admitted: maxAdmitted, working: 16, workingPerAsker: 8}
}

func poolOf(q events.Query) events.QueryName {
	if events.WhenOf(q) != "" {
		return pastPool
	}
	if why, ok := q.(*events.WhyQuery); ok && why.Fix || q.Name() == events.QueryPlan || q.Name() == events.QueryDryRun {
		return trialPool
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

func (s *Service) pool(name events.QueryName) *pool {
	found, known := s.pools.Load(name)
	if !known {
		found, _ = s.pools.LoadOrStore(name, newPool(string(name), capacityOf(name)))
	}
	return found.(*pool)
}
