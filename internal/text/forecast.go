package text

import "github.com/allot/allot/events"

// ExpectedStart says in one line when a waiting request is expected to start and what that rests on, or why there is no such time.
func ExpectedStart(why *events.Why, now events.Time) string {
	return Safe(Pick(why.ExpectedStart != 0, "expected to start ", "starts ") + forecast(why, now))
}

// forecast completes a sentence about when a request starts.
func forecast(why *events.Why, now events.Time) string {
	f := why.Forecast
	switch f.NoStart {
	case "":
		when := Pick(why.ExpectedStart > now, Pick(f.Rough, "in roughly ", "in ")+until(now, why.ExpectedStart), "at any moment")
		return when + Pick(why.Pending > 1 && !why.Gang, " (its next allocation)", "") + restsOn(f.RunCounts)
	case events.NoStartNeverFits:
		return "never, on the nodes and queues as they are"
	case events.NoStartDropped:
		return "never: its max_wait ends first" + Pick(f.DroppedAt > now, ", in "+until(now, f.DroppedAt), "") + restsOn(f.RunCounts)
	case events.NoStartBlocked:
		return "never, unless something changes: it would still wait after all other work had ended"
	case events.NoStartTooFar:
		return "at no known time: too much work is ahead of it to work that out"
	case events.NoStartBusy:
		return "at no known time: the server is too busy to work that out, so ask again"
	}
	return "at no known time: " + words(f.NoStart)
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

func (e explanation) writeForecast(p *Page, now events.Time) {
	if e.Forecast != nil && e.Forecast.NoStart != events.NoStartNeverFits { // the cause says that already
		p.field("starts", forecast(&e.Why, now))
	}
}
