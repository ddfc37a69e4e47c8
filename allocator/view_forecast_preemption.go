package allocator

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// tickSlack is how long after it is due a preemption may come, since only ticks plan them. It is in milliseconds.
const tickSlack = 2 * reviewGap

// preemptionLog is what a future has seen of preemption.
type preemptionLog struct {
	// clearings has each request's first, and waitEnds has when none of its allocations waited any more.
	clearings map[events.RequestID]*clearing
	waitEnds  map[events.RequestID]events.Time
	// firstServed has the first request of each leaf to get a clearing or to start.
	firstServed map[string]served
	// stoppedBy is when the work that was stopping at the outset must be gone.
	stoppedBy events.Time
}

type clearing struct {
	at, deadline events.Time
	victims      []events.Preempting
	// afterStart means that it is for a further allocation, though it may be in the millisecond in which the first started.
	afterStart bool
}

type served struct {
	request events.RequestID
	at      events.Time
}

func newPreemptionLog(s *state.State) preemptionLog {
	log := preemptionLog{
		clearings: map[events.RequestID]*clearing{}, waitEnds: map[events.RequestID]events.Time{}, firstServed: map[string]served{},
	}
	for id := range s.Stopping() {
		log.stoppedBy = max(log.stoppedBy, s.Allocation(id).Deadline)
	}
	return log
}

// note takes a decision of the step that has just ended.
func (l *preemptionLog) note(s *state.State, fact events.Fact, answers map[events.RequestID]answer) {
	switch fact := fact.(type) {
	case *events.Reserved:
		if r := s.FindRequest(fact.Request); r != 0 && fact.Held && l.clearings[fact.Request] == nil {
			l.clearings[fact.Request] = &clearing{at: s.Now, deadline: fact.Deadline, afterStart: answers[fact.Request].start != 0}
			l.noteServed(s.Leaf(s.Request(r)).Path, served{fact.Request, s.Now})
		}
	case *events.Preempting:
		if c := l.clearings[fact.For]; c != nil && c.at == s.Now {
			c.victims = append(c.victims, *fact)
		}
	case *events.Allocated:
		l.noteServed(fact.Queue, served{fact.Request, s.Now})
		l.noteWaitEnd(s, fact.Request)
	case *events.Dropped:
		l.noteWaitEnd(s, fact.Request)
	}
}

func (l *preemptionLog) noteServed(leaf string, first served) {
	if _, known := l.firstServed[leaf]; !known {
		l.firstServed[leaf] = first
	}
}

func (l *preemptionLog) noteWaitEnd(s *state.State, id events.RequestID) {
	if _, known := l.waitEnds[id]; !known && s.Request(s.FindRequest(id)).Pending() == 0 {
		l.waitEnds[id] = s.Now
	}
}

// Preempts reports whether preemption is on.
func (f *Future) Preempts() bool { return f.a.s.Policy.Preemption.Enabled }

// RevisePreemption makes an explanation's preemption outlook agree with its forecast, which it must already have.
// The outlook was planned as if the request were alone and time stood still. It returns the victims of a planned preemption.
func (f *Future) RevisePreemption(why *events.Why, outOfTime func() bool) []events.Preempting {
	o := why.Preemption
	if o == nil {
		return nil
	}
	reviseTurn(o.Turn, why)
	due, promises := f.promisedBy(o)
	if promises && !f.runPast(due, why.Request, outOfTime) {
		return nil
	}
	c := f.preemption.clearings[why.Request]
	if c != nil && c.at > due && (c.at > why.ExpectedStart || c.afterStart) {
		c = nil // whether the future has come so far depends on who else has asked
	}
	if promises && c != nil && (c.at <= due || why.Forecast.Rough) {
		o.Prospect, o.At, o.Victims, o.Within = events.ProspectPlanned, c.at, len(c.victims), state.Span(max(0, c.deadline-c.at))
		return c.victims
	}
	if promises {
		f.withdrawPromise(why, due)
	}
	if c != nil && len(c.victims) > 0 {
		o.Later = &events.LaterPreemption{At: c.at, Victims: len(c.victims)}
	}
	return nil
}

// reviseTurn brings a turn forward if the request starts on it sooner, as when its guarantee grows or a shorter run time is learned.
func reviseTurn(t *events.TurnOutlook, why *events.Why) {
	if t != nil && why.Forecast.ProtectedUntil != 0 && (t.EarnedAt == 0 || t.EarnedAt > why.ExpectedStart) {
		t.EarnedAt = why.ExpectedStart
	}
}

// promisedBy returns when an outlook should have come true, if it says that room will be made.
func (f *Future) promisedBy(o *events.PreemptionOutlook) (due events.Time, promises bool) {
	switch o.Prospect {
	case events.ProspectPlanned:
		return max(o.At, f.from.Time) + tickSlack, true
	case events.ProspectAlreadyEnding:
		return max(f.preemption.stoppedBy, f.from.Time) + tickSlack, true
	}
	return 0, false
}

// runPast moves on until it is known what preemption does for a request up to a time. It returns false if it had to stop first.
func (f *Future) runPast(end events.Time, id events.RequestID, outOfTime func() bool) bool {
	for f.a.s.Now <= end && f.preemption.clearings[id] == nil && f.preemption.waitEnds[id] == 0 {
		if f.isSpent() || outOfTime() {
			return false
		}
		if !f.advance() {
			break
		}
	}
	return true
}

// withdrawPromise corrects the outlook of a request that has had no clearing by the time that one was due.
func (f *Future) withdrawPromise(why *events.Why, due events.Time) {
	o := why.Preemption
	waitEnd, ends := f.preemption.waitEnds[why.Request]
	switch {
	case o.Victims == 0 && why.ExpectedStart != 0 && why.ExpectedStart <= due:
		o.At = min(o.At, why.ExpectedStart) // it needed no victims, and the room does come
	case ends && waitEnd <= due:
		o.Prospect, o.Victims, o.Within = events.ProspectWaitEndsFirst, 0, 0
	default:
		o.Prospect, o.At, o.Victims, o.Within = events.ProspectOthersFirst, 0, 0, 0
		if first := f.preemption.firstServed[why.Queue]; first.at <= due && first.request != why.Request {
			o.Ahead = first.request
		}
	}
}
