package text

import "github.com/allot/allot/events"

// ExpectedStart says in one line when a waiting request is expected to start and what that rests on, or why there is no such time.
func ExpectedStart(why *events.Why, now events.Time) string {
	return Safe(Pick(why.ExpectedStart != 0 && !isOverdue(why, now), "expected to start ", "starts ") + forecast(why, now) + then("; ", protection(why)))
}

// forecast completes a sentence about when a request starts.
func forecast(why *events.Why, now events.Time) string {
	f := why.Forecast
	switch f.NoStart {
	case "":
		if isOverdue(why, now) {
			return "at no known time: " + overdue(why, now)
		}
		return startTime(why, now) + Pick(why.Pending > 1 && !why.Gang, " (its next allocation)", "") + restsOn(f.RunCounts)
	case events.NoStartNeverFits:
		if (explanation{*why}).awaitsDown() {
			return "at no known time: it needs " + explanation{*why}.downNodes(now)
		}
		return "never, on the nodes and queues as they are"
	case events.NoStartDropped:
		return "never: its max_wait ends first" + Pick(f.DroppedAt > now, ", in "+until(now, f.DroppedAt), "") + restsOn(f.RunCounts)
	case events.NoStartBlocked:
		if (explanation{*why}).awaitsDown() {
			return "at no known time"
		}
		return "never, unless something changes: it would still wait after all other work had ended"
	case events.NoStartSkipped:
		return "not as things stand: it is expected to be skipped"
	case events.NoStartTooFar:
		return "at no known time: too much work is ahead of it to work that out"
	case events.NoStartBusy:
		return "at no known time: the server is too busy to work that out, so ask again"
	}
	return "at no known time: " + words(f.NoStart)
}

// isOverdue reports whether the expected start has passed, with work that should have ended still running.
// The log's clock moves only with an input, so on a quiet cluster the server may not yet have made a later guess.
func isOverdue(why *events.Why, now events.Time) bool {
	const slack = 1000 // for the work to report its end
	return why.ExpectedStart != 0 && why.ExpectedStart+slack <= now && why.Forecast.RunCounts != events.RunCounts{}
}

func overdue(why *events.Why, now events.Time) string {
	return "it was expected to start " + span(why.ExpectedStart, now) + " ago, but other work is taking longer"
}

func startTime(why *events.Why, now events.Time) string {
	if why.Forecast.Rough && why.ExpectedStart > now {
		return "in roughly " + until(now, why.ExpectedStart)
	}
	return When(now, why.ExpectedStart)
}

// protection says whether other queues could preempt a request after its expected start. It is empty if the question does not arise.
func protection(why *events.Why) string {
	f := why.Forecast
	switch {
	case f.ProtectedUntil != 0:
		return "it starts on its turn, so no other queue can preempt it for " + span(why.ExpectedStart, f.ProtectedUntil)
	case !f.Preemptible:
		return ""
	case why.Preemption != nil && why.Preemption.Turn != nil:
		return "it starts beyond its queue's guarantee and without a turn, so it may be preempted"
	}
	return "it starts beyond its queue's guarantee, so it may be preempted"
}

func restsOn(runs events.RunCounts) string {
	var parts []string
	if runs.Estimates > 0 {
		parts = append(parts, Count(runs.Estimates, "estimate"))
	}
	if runs.Learned > 0 {
		parts = append(parts, Count(runs.Learned, "learned run time"))
	}
	if runs.Guesses > 0 {
		parts = append(parts, Number(runs.Guesses)+Pick(runs.Guesses == 1, " guess", " guesses"))
	}
	if len(parts) == 0 {
		return ""
	}
	return ", if other work ends as expected (by " + series(parts, "and") + ")"
}

func (e explanation) writeForecast(d *details, now events.Time) {
	if e.Forecast == nil || e.Forecast.NoStart == events.NoStartNeverFits { // the cause says that already
		return
	}
	defer d.forecastFrom(len(d.rows))
	d.field("starts", forecast(&e.Why, now))
	if e.Forecast.Guesses > 0 {
		d.field("", "a guess can be far out: it is for work that has no estimate or past runs, or has outlasted them")
	}
	if note := protection(&e.Why); note != "" {
		d.field("", note)
	}
}
