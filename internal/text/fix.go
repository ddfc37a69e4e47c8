package text

import "github.com/allot/allot/events"

// maxCommands is how many of a fix's commands are shown before the rest are counted.
const maxCommands = 4

// Fixes lists what would start a request, each with the commands to type.
func Fixes(found *events.Fixes) string {
	var p page
	switch {
	case len(found.Fixes) > 0:
		p.linef("%s tried on a copy of the cluster, and started it there:", pick(len(found.Fixes) == 1, "this fix was", "each of these fixes was"))
	case found.Unfinished:
		p.linef("no fix was found before the search had to stop")
		return p.String()
	default:
		p.linef("no fix was found: none of the changes that were tried would start it now")
	}
	for i, fix := range found.Fixes {
		p.linef("  %d. %s", i+1, fix.Text)
		for _, command := range fix.Commands[:min(len(fix.Commands), maxCommands)] {
			p.linef("       %s", command)
		}
		if left := len(fix.Commands) - maxCommands; left > 0 {
			p.linef("       (and %s more, which --json has)", Number(left))
		} else if len(fix.Commands) == 0 {
			p.linef("       (it cannot be typed; --json has the inputs to send)")
		}
		if fix.PayloadWithheld {
			p.linef("       (only its owner is shown the commands, which hold its payload)")
		}
	}
	if found.Unfinished {
		p.linef("  the search had to stop, so there may be others")
	}
	return p.String()
}
