package state

import (
	"cmp"

	"github.com/allot/allot/events"
)

// All in milliseconds.
const (
	// UnknownRun is how long a waiting request is taken to run if nothing is known about it.
	UnknownRun = 24 * 3_600_000
	// overrunStep is added each time that the expected run of overrunning work is doubled.
	overrunStep = 60_000
	// longestRun is a hundred years, the longest duration that a decision can give.
	longestRun = 36_500 * UnknownRun
)

// Never is later than any real time, and leaves room to add durations.
const Never events.Time = 1 << 62

// Span converts a difference between two times.
func Span(millis events.Time) events.Duration {
	return events.Duration(min(millis, longestRun)) * 1_000_000
}

// Millis is the reverse of [Span].
func Millis(d events.Duration) events.Time { return events.Time(0).Add(d) }

// KnownRun returns the expected run of a waiting request, or 0 if it has none.
func (s *State) KnownRun(r *Request) (events.Duration, events.RunBasis) {
	run, basis := r.Estimate, events.BasisEstimate
	if run == 0 {
		run, basis = s.learnedRun(r), events.BasisLearned
	}
	if run == 0 || run < r.LeastRun {
		run, basis = r.LeastRun, events.BasisGuess
	}
	return min(run, Span(s.longestRunOf(r))), basis
}

// ExpectedRun is like KnownRun, but guesses a day if the request has none.
func (s *State) ExpectedRun(r *Request) (events.Duration, events.RunBasis) {
	run, basis := s.KnownRun(r)
	return cmp.Or(run, Span(min(UnknownRun, s.longestRunOf(r)))), basis
}

// LongestLikelyRun is how long a request is taken to run before a window or a booking, which would stop it. Past runs
// may be far shorter than the next, so a limit that the request has set itself is trusted before those.
func (s *State) LongestLikelyRun(r *Request) events.Time {
	if r.Estimate == 0 && r.MaxRun != 0 {
		return s.longestRunOf(r)
	}
	run, _ := s.ExpectedRun(r)
	return Millis(run)
}

// longestRunOf returns the time after which max_run and the grace end a request's work.
func (s *State) longestRunOf(r *Request) events.Time {
	if limit := s.MaxRunOf(r); limit != 0 {
		return Millis(limit).Add(s.GraceOf(r))
	}
	return Never
}

// HasOverrun reports whether running work is past its expected run, or has none.
func (s *State) HasOverrun(a *Allocation) bool {
	return a.ExpectedRun == 0 || a.Started.Add(a.ExpectedRun) < s.Now
}

// LikelyEnd returns when running work is expected to end, which is never in the past.
func (s *State) LikelyEnd(a *Allocation) (events.Time, events.RunBasis) {
	basis := events.BasisLearned
	switch r := s.Request(a.Request); {
	case a.Stopping != "":
		basis = events.BasisEstimate
	case s.HasOverrun(a) || a.ExpectedRun == r.LeastRun && r.LeastRun != r.Estimate:
		basis = events.BasisGuess
	case r.Estimate > 0:
		basis = events.BasisEstimate
	}
	return max(s.Now, s.timingOf(a).likelyEnd(s.Now)), basis
}

// RunSoFar returns how long overrunning work is now expected to run in all, whether or not it has been told to stop.
func (s *State) RunSoFar(a *Allocation) events.Duration {
	return Span(timing{started: a.Started, run: Millis(a.ExpectedRun), latest: Never}.likelyEnd(s.Now) - a.Started)
}

// timing is all that an allocation's expected end depends on, apart from the time.
type timing struct {
	// run is the expected run that it started with, or 0. It will have ended by latest.
	started, run, latest events.Time
	dueUntil             events.Time
}

func (s *State) timingOf(a *Allocation) timing {
	if a.Stopping != "" {
		return timing{started: a.Deadline, latest: a.Deadline}
	}
	return timing{a.Started, Millis(a.ExpectedRun), min(Never, a.Started+s.longestRunOf(s.Request(a.Request))), a.DueUntil}
}

// likelyEnd doubles the run of work that has overrun, until its end is no longer in the past.
func (t timing) likelyEnd(now events.Time) events.Time {
	run := cmp.Or(t.run, overrunStep)
	for t.started+run < now {
		run = 2*run + overrunStep
	}
	return min(t.started+run, t.latest)
}

// end is the end that claims count on, and when that next changes. It is in the past while the work is taken to be about to end.
func (t timing) end(now events.Time) (at, changes events.Time) {
	if first := min(t.started+cmp.Or(t.run, overrunStep), t.latest); first < now && now < t.dueUntil {
		return first, t.dueUntil
	}
	at = t.likelyEnd(now)
	if at < now {
		return at, Never // its grace is over, and it is about to be released
	}
	return at, at + 1
}
