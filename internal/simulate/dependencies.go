package simulate

import (
	"slices"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace"
)

// awaited stands in for the history, where a client looks up a dependency that the allocator has forgotten.
// It has each request that another depends on, with its job once that has finished.
type awaited map[events.RequestID]*job

func awaitedIn(t *trace.Trace, user string) awaited {
	all := awaited{}
	add := func(user string, after []events.Dependency) {
		for _, d := range after {
			all[d.Of(user)] = nil
		}
	}
	for i := range t.Entries {
		if r, ok := t.Entries[i].Body.(*events.Request); ok {
			add(senderOf(&t.Entries[i], user), r.After)
		}
	}
	if t.Opening != nil {
		for id, j := range t.Opening.Jobs {
			add(id.User(), j.Request.After)
		}
	}
	return all
}

// note takes nil for a request that has been submitted again.
func (a awaited) note(id events.RequestID, finished *job) {
	if _, isAwaited := a[id]; isAwaited {
		a[id] = finished
	}
}

// spare reports whether a job is not needed, since it depends on the failure of work that succeeded, or on a job that is not needed.
func (a awaited) spare(user string, after []events.Dependency) bool {
	return slices.ContainsFunc(after, func(d events.Dependency) bool {
		other := a[d.Of(user)]
		return other != nil && !d.On.Accepts(other.Course.Outcome()) && (other.needless || other.Course.Outcome() == events.OutcomeCompleted)
	})
}

// settle leaves out the dependencies that the allocator has forgotten, or returns false if one of them finished in the wrong way.
func (s *simulation) settle(user string, after []events.Dependency) (left []events.Dependency, possible bool) {
	for _, d := range after {
		switch other := s.awaited[d.Of(user)]; {
		case other == nil || s.remembers(other.id):
			left = append(left, d)
		case !d.On.Accepts(other.Course.Outcome()):
			return nil, false
		}
	}
	return left, true
}

func (s *simulation) remembers(id events.RequestID) bool {
	_, _, known := s.cluster.Request(id)
	return known
}
