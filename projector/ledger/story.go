package ledger

import (
	"context"
	"slices"

	"github.com/allot/allot/events"
)

// summary is a request's story so far. Millis leaves out the time under the current verdict, which began at Since.
type summary struct {
	Accepted  uint64              `msgpack:"accepted"`
	Queue     string              `msgpack:"queue"`
	Submitted *events.Time        `msgpack:"submitted"`
	Started   *events.Time        `msgpack:"started,omitempty"`
	Finished  *events.Time        `msgpack:"finished,omitempty"`
	Outcome   events.Outcome      `msgpack:"outcome,omitempty"`
	Tally     *events.Tally       `msgpack:"tally,omitempty"` // once it has finished
	Because   events.RequestID    `msgpack:"because,omitempty"`
	Ending    *events.Ending      `msgpack:"ending,omitempty"`
	Labels    map[string]string   `msgpack:"labels,omitempty"`
	Command   *events.CommandView `msgpack:"command,omitempty"`
	Verdict   events.Verdict      `msgpack:"verdict,omitempty"`
	Since     events.Time         `msgpack:"since,omitempty"`
	Verdicts  []events.Verdict    `msgpack:"verdicts,omitempty"`
	Millis    []int64             `msgpack:"millis,omitempty"` // for each of Verdicts

	key []byte // where it was last stored
}

// addToStory adds a decision to a request's story.
func (w *writer) addToStory(id events.RequestID, d events.Decision) (err error) {
	key := decisionsOf(id).key(d.N)
	w.set(key, maskPayload(d).Encode())
	w.garbage.add(key)
	s := w.summaries[id]
	if s == nil {
		s = new(summary)
		w.summaries[id] = s
		if d.Fact.Kind() != events.KindAccepted {
			s.key, err = w.last(summariesOf(id), d.N, s)
			if err != nil {
				return err
			}
		}
	}
	if s.apply(d) {
		w.putSummary(id, d.N, s)
	}
	return nil
}

// maskPayload drops a decision's payload. An accepted request keeps a placeholder, because only its owner may see the digest if it had a payload.
func maskPayload(d events.Decision) events.Decision {
	bare := d.WithoutPayload()
	if fact, ok := d.Fact.(*events.Accepted); ok && fact.Payload != "" {
		bare.Fact.(*events.Accepted).Payload = "-"
	}
	return bare
}

func (w *writer) putSummary(id events.RequestID, n uint64, s *summary) {
	w.garbage.add(s.key)
	s.key = summariesOf(id).key(n)
	w.put(s.key, s)
	if s.Finished != nil {
		w.garbage.add(s.key)
	}
}

func (s *summary) apply(d events.Decision) (changed bool) {
	switch fact := d.Fact.(type) {
	case *events.Accepted:
		*s = summary{Accepted: d.N, Queue: fact.Queue, Submitted: &d.Time, Labels: fact.Labels, Command: events.ViewCommand(fact.Payload)}
		return true
	case *events.Allocated:
		if s.Started == nil {
			s.Started = &d.Time
			return true
		}
	case *events.Vetoed:
		if s.Verdict != fact.Verdict {
			s.setVerdict(fact.Verdict, d.Time)
			return true
		}
	case *events.VetoCleared:
		s.setVerdict("", d.Time)
		return true
	case *events.Finished:
		s.setVerdict("", d.Time)
		s.Finished, s.Outcome, s.Tally, s.Because, s.Ending = &d.Time, fact.Outcome, fact.Tally, fact.Because, &fact.Ending
		return true
	}
	return false
}

// setVerdict adds the elapsed time to the current verdict, and starts timing another. An empty verdict means that the request is not waiting.
func (s *summary) setVerdict(verdict events.Verdict, now events.Time) {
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
		Tally: s.Tally, Because: s.Because, Labels: s.Labels, Command: s.Command,
	}
	switch {
	case s.Accepted == 0:
		story.State = events.PhaseRejected
	case s.Finished != nil:
		story.State, story.Ending = events.PhaseFinished, *s.Ending
	case s.Verdict != "":
		story.State = events.PhaseWaiting
	}
	s.setVerdict(s.Verdict, now)
	for i, verdict := range s.Verdicts {
		story.Waits = append(story.Waits, events.Wait{Verdict: verdict, Millis: s.Millis[i]})
	}
	return story
}

// StoryPart picks a part of a story.
type StoryPart struct {
	Asker   string
	Request events.RequestID
	// Accepted is the n at which the request was accepted, or 0 for the latest with the id.
	Accepted uint64
	// After is the last decision of the previous page.
	After uint64
}

// Story summarises a request as of a moment, and passes its decisions to take until take returns false. The result's
// Request is empty if the log never had such a request. If a trim may have removed the request, the error is [NotKept].
//
// Only a finished request has a tally: the allocator's state has that of a live one.
//
// A story ends when its id is accepted again. The first story of an id also includes earlier rejections of that id.
func (l *Ledger) Story(ctx context.Context, at events.Moment, part StoryPart, take func(events.Decision) bool) (story events.Story, err error) {
	shown := events.Decision.ForOthers
	if part.Asker == part.Request.User() {
		shown = events.Decision.WithoutPayload
	}
	err = l.read(ctx, at, func(r reader) error {
		story, err = r.story(at, part, func(d events.Decision) bool { return take(shown(d)) })
		if err == nil && story.Request == "" && r.Opening.N > 0 && part.Accepted <= r.Opening.N {
			return NotKept(r.Opening, "nothing is kept of such a request %s, if there was one", part.Request)
		}
		return err
	})
	if part.Asker != part.Request.User() {
		story.Command = nil
	}
	return story, err
}

func (r reader) story(at events.Moment, part StoryPart, take func(events.Decision) bool) (none events.Story, err error) {
	s, through, err := r.findSummary(part, at.N)
	if err != nil || part.Accepted != 0 && s.Accepted != part.Accepted {
		return none, err
	}
	earlier, err := r.summary(part.Request, max(s.Accepted, 1)-1)
	if err != nil {
		return none, err
	}
	if earlier.Accepted != 0 {
		part.After = max(part.After, s.Accepted-1)
	}
	found, err := r.decisions(part.Request, part.After, through, take)
	if err != nil || !found && s.Accepted == 0 {
		return none, err
	}
	if r.Opening.N > 0 && s.Accepted <= r.Opening.N {
		return r.trimmedStory(part.Request, s, through, at.Time)
	}
	story := s.story(part.Request, at.Time)
	story.Earlier = earlier.Accepted
	return story, nil
}

// trimmedStory summarises a story whose start has been trimmed. Of that start it uses only what a
// checkpoint records, so that all servers give the same answer.
func (r reader) trimmedStory(id events.RequestID, s summary, through uint64, now events.Time) (story events.Story, err error) {
	if s.Accepted == 0 {
		story, err = r.storyWithoutAcceptance(id, through)
	} else {
		err = r.recount(id, &s, through)
		story = s.story(id, now)
	}
	story.Trimmed = &r.Opening
	return story, err
}

// storyWithoutAcceptance is for an id whose kept decisions include no acceptance. A duplicate among them shows that it once ran and finished.
func (r reader) storyWithoutAcceptance(id events.RequestID, through uint64) (events.Story, error) {
	story := new(summary).story(id, 0)
	_, err := r.decisions(id, 0, through, func(d events.Decision) bool {
		if d.Fact.Kind() == events.KindDuplicate {
			story.State = events.PhaseFinished
		}
		return story.State == events.PhaseRejected
	})
	return story, err
}

// recount recomputes the waits of a request that was live at the log's opening, counting only from the opening.
func (r reader) recount(id events.RequestID, s *summary, through uint64) error {
	first, err := r.summary(id, r.Opening.N)
	if err != nil {
		return err
	}
	if first.Started != nil {
		s.Started = nil
	}
	s.Verdict, s.Verdicts, s.Millis = "", nil, nil
	s.setVerdict(first.Verdict, r.Opening.Time)
	for range r.between(summariesOf(id), r.Opening.N, through) {
		var next summary
		if err := r.decode(&next); err != nil {
			return err
		}
		s.setVerdict(next.Verdict, max(next.Since, r.Opening.Time))
	}
	return r.keys.Error()
}

// summary returns a request's summary as of decision n. It is empty if the request had finished by the log's opening.
func (r reader) summary(id events.RequestID, n uint64) (s summary, err error) {
	if n < r.Opening.N {
		return s, nil
	}
	key, err := r.last(summariesOf(id), n, &s)
	if s.Finished != nil && numberOf(key) <= r.Opening.N {
		s = summary{}
	}
	return s, err
}

// findSummary searches backwards through the requests that have used an id. It also returns the n at which the story ends.
func (r reader) findSummary(part StoryPart, through uint64) (summary, uint64, error) {
	for {
		s, err := r.summary(part.Request, through)
		if err != nil || part.Accepted == 0 || s.Accepted <= part.Accepted {
			return s, through, err
		}
		through = s.Accepted - 1
	}
}

func (r reader) decisions(id events.RequestID, after, through uint64, take func(events.Decision) bool) (found bool, err error) {
	for range r.between(decisionsOf(id), max(after, r.Opening.N), through) {
		data, err := r.keys.ValueAndErr()
		if err != nil {
			return found, err
		}
		d, err := events.DecodeDecision(data)
		found = true
		if err != nil || !take(d) {
			return found, err
		}
	}
	return found, r.keys.Error()
}
