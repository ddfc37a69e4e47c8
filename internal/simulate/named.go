package simulate

import (
	"fmt"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace"
)

// RequestFigures say how one request fared. Times are in seconds.
type RequestFigures struct {
	Request events.RequestID `json:"request"`
	Wait    float64          `json:"wait"`
	Outcome events.Outcome   `json:"outcome"`
	// RealWait and RealOutcome are set if the trace has them.
	RealWait    *float64       `json:"real_wait,omitempty"`
	RealOutcome events.Outcome `json:"real_outcome,omitempty"`
}

// findNamed checks that each of the named requests has been submitted by the end of the period. Those that ended before the trace's opening get their real jobs.
func findNamed(t *trace.Trace, options Options) (map[events.RequestID]*job, error) {
	named := map[events.RequestID]*job{}
	if len(options.Requests) == 0 {
		return named, nil
	}
	submitted := submissions(t, options.User)
	for _, id := range options.Requests {
		switch at, known := submitted[id]; {
		case !known:
			return nil, unknownRequest(id, t, submitted)
		case t.Period.EndsBefore(at):
			return nil, fmt.Errorf("%s was submitted at %s, after the period's end", id, at.Text())
		case t.Opening != nil && t.Opening.Earlier[id] != nil:
			real := t.Opening.Earlier[id]
			named[id] = &job{id: id, Job: trace.Job{Course: *real, Real: real}}
		default:
			named[id] = nil
		}
	}
	return named, nil
}

// submissions returns when each id was first used. That is 0 if it was before the trace's opening.
func submissions(t *trace.Trace, user string) map[events.RequestID]events.Time {
	submitted := map[events.RequestID]events.Time{}
	for i := len(t.Entries) - 1; i >= 0; i-- {
		if r, ok := t.Entries[i].Body.(*events.Request); ok {
			submitted[events.NewRequestID(senderOf(&t.Entries[i], user), r.ID)] = t.Entries[i].At
		}
	}
	if t.Opening != nil {
		for id := range t.Opening.Jobs {
			submitted[id] = 0
		}
		for id := range t.Opening.Earlier {
			submitted[id] = 0
		}
	}
	return submitted
}

func unknownRequest(id events.RequestID, t *trace.Trace, submitted map[events.RequestID]events.Time) error {
	var namesake events.RequestID
	for other := range submitted {
		if strings.TrimPrefix(string(other), other.User()) == strings.TrimPrefix(string(id), id.User()) && (namesake == "" || other < namesake) {
			namesake = other
		}
	}
	switch {
	case namesake != "":
		return fmt.Errorf("there is no request %s in the trace; did you mean %s?", id, namesake) //nolint:staticcheck // a question
	case t.Opening != nil && t.Opening.IsTrimmed:
		return fmt.Errorf("there is no request %s in the trace; it may have ended before the checkpoint that the log opens with", id)
	case t.Dropped.Total() > 0:
		return fmt.Errorf("there is no request %s in the trace, or it is among those that were dropped on reading", id)
	}
	return fmt.Errorf("there is no request %s in the trace", id)
}

// requestFigures takes the fates of the named jobs that the figures cover.
func (c *comparison) requestFigures(r *Run, fates map[*job]fate) (all []RequestFigures) {
	for _, id := range r.Requests {
		j := r.named[id]
		f, covered := fates[j]
		if !covered {
			f = c.fateOf(j, r.trace.Period)
		}
		figures := RequestFigures{Request: id, Wait: seconds(f.wait), Outcome: j.Course.Outcome()}
		if j.Real != nil {
			figures.RealWait, figures.RealOutcome = new(0.0), j.Real.Outcome()
		}
		if f.real != nil {
			figures.RealWait = new(seconds(*f.real))
		}
		all = append(all, figures)
	}
	return all
}
