package api

import "github.com/allot/allot/events"

// Each kind of query has its own pool, so that a flood of one kind delays no other. These pools serve several kinds.
const (
	// trialPool has dry runs, plans and searches for fixes.
	trialPool = events.QueryName("trial")
	// pastPool has all queries about the past, so that they displace no query about the present, and few rebuilt states exist at once.
	pastPool = events.QueryName("past")
	// largePool has the queries whose parameters are slow to decode, until they are decoded.
	largePool = events.QueryName("large")
)

const maxAdmitted = 2048

// capacityOf never lets one asker occupy all of a pool's workers.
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

// sizeOf estimates a query's cost, relative to others in its pool.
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
