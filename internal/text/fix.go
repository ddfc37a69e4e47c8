package text

import "github.com/allot/allot/events"

// maxCommands is how many of a fix's commands are shown before the rest are counted.
const maxCommands = 4

// Fixes lists what would start a request, each with the commands to type.
func Fixes(found *events.Fixes) string {
	var p Page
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
