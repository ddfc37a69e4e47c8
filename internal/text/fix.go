package text

import (
	"regexp"
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// maxCommands is how many of a fix's commands are shown before the rest are counted.
const maxCommands = 4

// OnNewMachine ends a fix's command that is not for the shell in which the others run.
const OnNewMachine = "   # on the new machine"

// verb matches the start of a fix's command, after which a flag may stand.
var verb = regexp.MustCompile(`^allot (config set|\w+)`)

// NameServer makes the commands of fixes reach the server at a URL.
func NameServer(fixes []events.Fix, server string) {
	for _, fix := range fixes {
		for i, command := range fix.Commands {
			fix.Commands[i] = verb.ReplaceAllStringFunc(command, func(start string) string { return start + " " + Shell("--server", server) })
		}
	}
}

// Script returns a fix's commands as lines to paste into a shell, where one that fails or refuses stops those after it.
func Script(commands []string) []string {
	lines := slices.Clone(commands)
	for i := 1; i < len(lines); i++ {
		if !strings.HasPrefix(lines[i], "#") && !strings.HasSuffix(lines[i], OnNewMachine) { // such lines come last
			lines[i-1] += " &&"
		}
	}
	return lines
}

// ShortScript is the start of a [Script], with the number of commands that it leaves out.
// It leaves out no submission, or those who paste it would cancel work and not replace it.
func ShortScript(commands []string) (lines []string, left int) {
	shown := min(len(commands), maxCommands)
	for i, command := range commands {
		if strings.HasPrefix(command, "allot submit ") {
			shown = max(shown, i+1)
		}
	}
	return Script(commands[:shown]), len(commands) - shown
}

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
		lines, left := ShortScript(fix.Commands)
		for _, line := range lines {
			p.Linef("       %s", line)
		}
		if left > 0 {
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
