package text

import (
	"fmt"

	"github.com/allot/allot/events"
)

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
			p.linef("       (without its payload, which only its owner is shown)")
		}
	}
	if found.Unfinished {
		p.linef("  the search had to stop, so there may be others")
	}
	return p.String()
}

// Plan says where a request would run, what it would preempt, and why the rest would wait.
func Plan(plan *events.PlanReply) string {
	var p page
	var starts []string
	fate := "wait"
	for _, d := range plan.Decisions {
		switch fact := d.Fact.(type) {
		case *events.Duplicate:
			p.linef("%s has been submitted already, so nothing would change", plan.Request)
			return p.String()
		case *events.Dropped:
			if fact.Request == plan.Request {
				fate = "be dropped, since it may not wait"
			}
		case *events.Allocated:
			if fact.Request == plan.Request {
				starts = append(starts, fact.Node+devices(fact.GPUs)+pick(fact.Borrowed, ", borrowed", ""))
			}
		}
	}
	if plan.Starts > 0 {
		p.linef("%s would start %s at once", plan.Request, Count(plan.Starts, "allocation"))
		p.field("on", firstFew(starts, plan.Starts)...)
	}
	if plan.Why != nil {
		e := explanation{Why: *plan.Why}
		p.linef("%s would %s: %s", pick(plan.Starts > 0, "the rest", string(plan.Request)), fate, e.cause())
		e.writeDetails(&p, plan.Time)
	}
	victims := mapped(plan.Preempts, func(v events.Preempting) string { return fmt.Sprintf("%s on %s", v.Allocation, v.Node) })
	p.field("preempts", firstFew(victims, len(victims)+plan.PreemptsLeftOut)...)
	return p.String()
}

func firstFew(lines []string, total int) []string {
	if lines = lines[:min(len(lines), maxListed)]; total > len(lines) {
		return append(lines, "and "+Number(total-len(lines))+" more")
	}
	return lines
}
