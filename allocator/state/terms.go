package state

import (
	"cmp"

	"github.com/allot/allot/events"
)

// Terms are the keys of a request that most requests leave out. They never change.
type Terms struct {
	// Indexes is empty unless the request lists its own.
	Indexes         events.Indexes
	After           []events.Dependency
	NotBefore       events.Time
	Retries         int
	MaxRun          events.Duration
	RequeueAtMaxRun bool
	Grace           *events.Duration
	Labels          events.Map[string]
}

// plainTerms is shared by all the requests that set none.
var plainTerms = &Terms{}

func termsOf(a *events.Accepted) *Terms {
	if a.Indexes == "" && len(a.After)+len(a.Labels)+a.Retries == 0 && a.NotBefore == 0 && a.MaxRun == 0 && !a.RequeueAtMaxRun && a.Grace == nil {
		return plainTerms
	}
	t := &Terms{After: a.After, NotBefore: a.NotBefore, Retries: a.Retries, MaxRun: a.MaxRun, RequeueAtMaxRun: a.RequeueAtMaxRun, Grace: a.Grace, Labels: a.Labels}
	if a.Indexes != "" {
		t.Indexes, _ = events.ParseIndexes(a.Indexes) // it was checked when it was accepted
	}
	return t
}

// MaxRunOf returns a request's time limit: the lower of its own and its queue's. It is 0 if there is neither.
func (s *State) MaxRunOf(r *Request) events.Duration {
	if limit := s.Leaf(r).Policy.MaxRun; limit != nil && *limit != 0 {
		return min(*limit, cmp.Or(r.MaxRun, *limit))
	}
	return r.MaxRun
}

// GraceOf returns how long a request's work has to stop, once it is told to.
func (s *State) GraceOf(r *Request) events.Duration {
	return min(*cmp.Or(r.Grace, s.Policy.Preemption.Grace), *s.Leaf(r).Policy.MaxGrace)
}
