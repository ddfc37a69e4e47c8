package fix

import (
	"fmt"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

// The fixes in this file start a request later, and not at once.

const (
	// planningTicks is the time allowed for the ticks that plan a preemption.
	planningTicks = events.Duration(3 * time.Second)
	shortWait     = events.Duration(time.Minute)
)

func enabledPreemption(state *allocator.Allocator, why *events.Why) knob {
	if state.Config().Preemption.Enabled || why.Verdict != events.VerdictNoRoom && why.Verdict != events.VerdictLimit {
		return knob{}
	}
	return knob{name: "preemption", severity: enablePreemption, levels: 1, set: func(d *draft, _ int) string {
		d.preempts = true
		return "turn preemption on"
	}}
}

// awaitPreemption moves a trial on, with no work ending by itself, for as long as room that is owed may take to come.
func (s *search) awaitPreemption(r *result) {
	config, now := r.state.Config().Preemption, r.state.Position().Time
	end := now.Add(*config.After).Add(*config.Grace).Add(*config.Grace).Add(planningTicks)
	s.tickUntil(r, end)
	if r.starts == 0 && r.victims > 0 { // they may have a longer grace of their own
		s.tickUntil(r, r.lastDeadline.Add(planningTicks))
	}
	if r.victims == 0 {
		r.starts = 0 // whatever started it, preemption did not
	}
}

func (s *search) tickUntil(r *result, end events.Time) {
	for decisions := range r.state.TickUntil(end) {
		before := r.starts
		s.observe(r, decisions)
		s.spent += r.state.Objects() / objectsPerTickWork
		if before == 0 && r.starts > 0 {
			r.startsAt = r.state.Position().Time
		}
		if r.starts >= s.why.Pending || s.spent >= s.budget {
			break
		}
	}
}

// describePreemption completes the text of a fix that turns preemption on.
func describePreemption(r *result, now events.Time) string {
	return fmt.Sprintf(": %s %s stopped for it, and it starts %s",
		text.Count(r.victims, "allocation"), text.Pick(r.victims == 1, "is", "are"), text.When(now, r.startsAt))
}

// waiting is the fix that changes nothing.
func waiting(why *events.Why, now events.Time) events.Fix {
	fix := events.Fix{
		Text: text.Waiting(why, now), Request: why.Request, Starts: 1,
		ExpectedStart: why.ExpectedStart, Inputs: []events.FixInput{}, Commands: []string{},
	}
	if why.Gang {
		fix.Starts = why.Pending
	}
	return fix
}

// placeOfWaiting returns where waiting goes among the fixes. Unless the expected start rests
// on guesses, a short wait comes first, and no wait comes after a fix that is no quicker.
func (f Found) placeOfWaiting(why *events.Why, now events.Time) int {
	if why.Forecast.Guesses > 0 {
		return f.beforeWaiting
	}
	if why.ExpectedStart <= now.Add(shortWait) {
		return 0
	}
	noQuicker := func(fix events.Fix) bool { return fix.ExpectedStart >= why.ExpectedStart }
	if at := slices.IndexFunc(f.Fixes.Fixes[:f.beforeWaiting], noQuicker); at >= 0 {
		return at
	}
	return f.beforeWaiting
}
