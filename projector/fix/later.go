package fix

import (
	"fmt"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// The fixes in this file start a request later, and not at once.

// planningTicks is the time allowed for the ticks that plan a preemption.
const planningTicks = events.Duration(3 * time.Second)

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
	if r.victims == 0 {
		r.starts = 0 // whatever started it, preemption did not
	}
}

// describePreemption completes the text of a fix that turns preemption on.
func describePreemption(r *result, now events.Time) string {
	victims := fmt.Sprintf("%d allocations are", r.victims)
	if r.victims == 1 {
		victims = "1 allocation is"
	}
	return fmt.Sprintf(": %s stopped for it, and it starts %s", victims, after(now, r.startsAt))
}

// waiting is the fix that changes nothing.
func waiting(why *events.Why, now events.Time) events.Fix {
	fix := events.Fix{
		Text: "wait: it is expected to start " + after(now, why.ExpectedStart), Request: why.Request, Starts: 1,
		ExpectedStart: why.ExpectedStart, Inputs: []events.FixInput{}, Commands: []string{},
	}
	if why.Gang {
		fix.Starts = why.Pending
	}
	if why.Forecast.Guesses > 0 {
		fix.Text += ", though that rests on guesses"
	}
	return fix
}

// after rounds up to a second, and leaves the seconds out of an hour or more.
func after(now, then events.Time) string {
	wait := time.Duration((then-now+999)/1000) * time.Second
	if wait <= 0 {
		return "at once"
	} else if wait >= time.Hour {
		wait = wait.Truncate(time.Minute)
	}
	return "in " + events.Duration(wait).String()
}
