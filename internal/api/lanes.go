package api

import "github.com/allot/allot/events"

const (
	// Of each query, so many are taken in at once, and so many of those worked on.
	maxAdmitted = 2048
	maxWorking  = 16
	// Demand holds a copy of the state while it works.
	maxDemandsWorking = 1
	// Dry runs, plans and searches for fixes share a lane. Each holds copies of the
	// state while it works, and one at a time leaves a core for scheduling.
	trialLane         = events.QueryName("trial")
	maxTrialsAdmitted = 64
	maxTrialsWorking  = 1

	// Queries about the past share one lane, whatever their kind. So they take no
	// place from a query about the present, and few rebuilt states are in use at once.
	pastLane        = events.QueryName("past")
	maxPastAdmitted = 64
	maxPastWorking  = 4
)

// lane bounds one kind of query, so that a flood of slow ones holds up no other kind.
type lane struct {
	admitted, working chan struct{}
}

func newLane(name events.QueryName) *lane {
	admitted, working := maxAdmitted, maxWorking
	switch name {
	case pastLane:
		admitted, working = maxPastAdmitted, maxPastWorking
	case trialLane:
		admitted, working = maxTrialsAdmitted, maxTrialsWorking
	case events.QueryDemand:
		working = maxDemandsWorking
	}
	return &lane{make(chan struct{}, admitted), make(chan struct{}, working)}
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

// admit takes a place for a query, which the caller gives back with leave. It never waits.
func (s *Service) admit(q events.Query) (*lane, error) {
	found, known := s.lanes.Load(laneOf(q))
	if !known {
		found, _ = s.lanes.LoadOrStore(laneOf(q), newLane(laneOf(q)))
	}
	l := found.(*lane)
	select {
	case l.admitted <- struct{}{}:
		return l, nil
	default:
		return nil, unavailable("too many %s queries are under way", laneOf(q))
	}
}

func (l *lane) leave() { <-l.admitted }
