package simulate

import (
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace"
)

// outcomes stands in for the history, where a client looks up a dependency that the allocator has forgotten.
// It has each request that another depends on, with its outcome once it has finished.
type outcomes map[events.RequestID]events.Outcome

func awaitedIn(entries []trace.Entry) outcomes {
	awaited := outcomes{}
	for _, e := range entries {
		if r, ok := e.Body.(*events.Request); ok {
			for _, d := range r.After {
				awaited[d.Of(e.Sender)] = ""
			}
		}
	}
	return awaited
}

// note takes an empty outcome for a request that has been accepted.
func (o outcomes) note(id events.RequestID, outcome events.Outcome) {
	if _, awaited := o[id]; awaited {
		o[id] = outcome
	}
}

// settle returns the dependencies that have not finished, or false if one has finished in the wrong way.
func (o outcomes) settle(user string, after []events.Dependency) (left []events.Dependency, possible bool) {
	for _, d := range after {
		if outcome := o[d.Of(user)]; outcome == "" {
			left = append(left, d)
		} else if !d.On.Accepts(outcome) {
			return nil, false
		}
	}
	return left, true
}
