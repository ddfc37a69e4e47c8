package text

import "github.com/allot/allot/events"

// maxCommands is how many of a fix's commands are shown before the rest are counted.
const maxCommands = 4

// Waiting describes the fix that changes nothing.
func Waiting(why *events.Why, now events.Time) string {
	if isOverdue(why, now) {
		return "wait: " + overdue(why, now)
	}
	return "wait: it is expected to start " + startTime(why, now) +
		Pick(why.Forecast.Guesses > 0, ", though that rests on guesses", "") + Pick(why.Forecast.Preemptible, ", and may then be preempted", "")
}

// Fixes lists what would start a request as of now, each with the commands to type.
func Fixes(reply *events.WhyReply, now events.Time) string {
	var p Page
	found := reply.Fixes
	switch {
	case len(found.Fixes) > 0:
		p.Linef("%s tried on a copy of the cluster, and started it there:", Pick(len(found.Fixes) == 1, "this fix was", "each of these fixes was"))
	case found.Unfinished:
		p.Linef("no fix was found before the search had to stop")
		return p.String()
	default:
		p.Linef("no fix was found: none of the changes that were tried would start it now")
	}
	for i, fix := range found.Fixes {
		if len(fix.Inputs) == 0 && fix.ExpectedStart != 0 {
			fix.Text = Waiting(&reply.Why, now) // the server counted from its last input, and the explanation counts from now
		}
		p.Linef("  %d. %s", i+1, fix.Text)
		for _, command := range fix.Commands[:min(len(fix.Commands), maxCommands)] {
			p.Linef("       %s", command)
		}
		if left := len(fix.Commands) - maxCommands; left > 0 {
			p.Linef("       (and %s more, which --json has)", Number(left))
		} else if len(fix.Commands) == 0 && len(fix.Inputs) > 0 {
			p.Linef("       (it cannot be typed; --json has the inputs to send)")
		}
		if fix.PayloadWithheld {
			p.Linef("       (only its owner is shown the commands, which hold its payload)")
		}
	}
	if found.Unfinished {
		p.Linef("  the search had to stop, so there may be others")
	}
	return p.String()
}
