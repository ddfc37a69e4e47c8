package ledger

import (
	"context"
	"slices"

	"github.com/allot/allot/events"
)

// summary is a request's story so far, less the time since its verdict last changed.
type summary struct {
	Accepted  uint64           `msgpack:"accepted"`
	Queue     string           `msgpack:"queue"`
	Submitted *events.Time     `msgpack:"submitted"`
	Started   *events.Time     `msgpack:"started,omitempty"`
	Finished  *events.Time     `msgpack:"finished,omitempty"`
	Outcome   events.Outcome   `msgpack:"outcome,omitempty"`
	Verdict   events.Verdict   `msgpack:"verdict,omitempty"`
	Since     events.Time      `msgpack:"since,omitempty"`
	Verdicts  []events.Verdict `msgpack:"verdicts,omitempty"`
	Millis    []int64          `msgpack:"millis,omitempty"` // for each of Verdicts
}

// tell adds a decision to a request's story.
func (w *writer) tell(id events.RequestID, d events.Decision) error {
	w.set(decisionsOf(id).key(d.N), d.WithoutPayload().Encode())
	s := w.summaries[id]
	if s == nil {
		s = new(summary)
		w.summaries[id] = s
		if d.Fact.Kind() != events.KindAccepted {
			if err := w.last(summariesOf(id), d.N, s); err != nil {
				return err
			}
		}
	}
	if s.apply(d) {
		w.put(summariesOf(id).key(d.N), s)
	}
	return nil
}

func (s *summary) apply(d events.Decision) (changed bool) {
	switch fact := d.Fact.(type) {
	case *events.Accepted:
		*s = summary{Accepted: d.N, Queue: fact.Queue, Submitted: &d.Time}
		return true
	case *events.Allocated:
		if changed = s.Started == nil; changed {
			s.Started = &d.Time
		}
	case *events.Vetoed:
		if changed = s.Verdict != fact.Verdict; changed {
			s.turnTo(fact.Verdict, d.Time)
		}
	case *events.VetoCleared:
		s.turnTo("", d.Time)
		return true
	case *events.Finished:
		s.turnTo("", d.Time)
		s.Finished, s.Outcome = &d.Time, fact.Outcome
		return true
	}
	return changed
}

// turnTo books the time under the present verdict, and starts that of another, or of none.
func (s *summary) turnTo(verdict events.Verdict, now events.Time) {
	if i := slices.Index(s.Verdicts, s.Verdict); i >= 0 {
		s.Millis[i] += int64(now - s.Since)
	}
	if verdict != "" && !slices.Contains(s.Verdicts, verdict) {
		s.Verdicts, s.Millis = append(s.Verdicts, verdict), append(s.Millis, 0)
	}
	s.Verdict, s.Since = verdict, now
}

func (s *summary) story(id events.RequestID, now events.Time) events.Story {
	story := events.Story{
		Request: id, State: events.PhaseRunning, Outcome: s.Outcome, Queue: s.Queue, Accepted: s.Accepted,
		Submitted: s.Submitted, Started: s.Started, Finished: s.Finished, Verdict: s.Verdict, Waits: []events.Wait{},
	}
	switch {
	case s.Accepted == 0:
		story.State = events.PhaseRejected
	case s.Finished != nil:
		story.State = events.PhaseFinished
	case s.Verdict != "":
		story.State = events.PhaseWaiting
	}
	s.turnTo(s.Verdict, now)
	for i, verdict := range s.Verdicts {
		story.Waits = append(story.Waits, events.Wait{Verdict: verdict, Millis: s.Millis[i]})
	}
	return story
}

// StoryPart picks a part of a story.
type StoryPart struct {
	Request events.RequestID
	// Accepted is the n at which the request was accepted, or 0 for the latest with the id.
	Accepted uint64
	// After is the decision to go on after.
	After uint64
}

// Story sums up a request as of a moment, and gives its decisions to take until
// that returns false. Its Request is empty if the log has no such request.
//
// A story runs until its id is accepted again. The first with an id also has what was rejected before it.
func (l *Ledger) Story(ctx context.Context, at events.Moment, part StoryPart, take func(events.Decision) bool) (story events.Story, err error) {
	err = l.read(ctx, at.N, func(r reader) error {
		s, through, err := r.findSummary(part, at.N)
		if err != nil || part.Accepted != 0 && s.Accepted != part.Accepted {
			return err
		}
		var earlier summary
		if err := r.last(summariesOf(part.Request), max(s.Accepted, 1)-1, &earlier); err != nil {
			return err
		}
		if earlier.Accepted != 0 {
			part.After = max(part.After, s.Accepted-1)
		}
		found, err := r.decisions(decisionsOf(part.Request), part.After, through, take)
		if found || s.Accepted != 0 {
			story = s.story(part.Request, at.Time)
			story.Earlier = earlier.Accepted
		}
		return err
	})
	return story, err
}

// findSummary goes back through the requests that have had an id, and also returns the n at which the story ends.
func (r reader) findSummary(part StoryPart, through uint64) (summary, uint64, error) {
	for {
		var s summary
		err := r.last(summariesOf(part.Request), through, &s)
		if err != nil || part.Accepted == 0 || s.Accepted <= part.Accepted {
			return s, through, err
		}
		through = s.Accepted - 1
	}
}

func (r reader) decisions(of series, after, through uint64, take func(events.Decision) bool) (found bool, err error) {
	for ok := r.keys.SeekGE(of.past(after)); ok && of.has(r.keys.Key()) && numberOf(r.keys.Key()) <= through; ok = r.keys.Next() {
		data, err := r.keys.ValueAndErr()
		if err != nil {
			return found, err
		}
		d, err := events.DecodeDecision(data)
		if found = true; err != nil || !take(d) {
			return found, err
		}
	}
	return found, r.keys.Error()
}
