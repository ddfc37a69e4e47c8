package text

import (
	"fmt"

	"github.com/allot/allot/events"
)

// Plan says where a request would run, what it would preempt, and why the rest would wait.
func Plan(plan *events.PlanReply) string {
	var p Page
	var starts []string
	outcome := "wait"
	for _, d := range plan.Decisions {
		switch fact := d.Fact.(type) {
		case *events.Duplicate:
			p.Linef("%s has been submitted already, so nothing would change", plan.Request)
			return p.String()
		case *events.Dropped:
			if fact.Request == plan.Request {
				outcome = "be dropped, since it may not wait"
			}
		case *events.Finished:
			if fact.Request == plan.Request && fact.Outcome == events.OutcomeSkipped {
				p.Linef("%s would be skipped%s", plan.Request, then(", as ", skipCause(fact.Because)))
				return p.String()
			}
		case *events.Allocated:
			if fact.Request == plan.Request {
				starts = append(starts, fact.Node+devices(fact.GPUs)+Pick(fact.Borrowed, ", borrowed", ""))
			}
		}
	}
	if plan.Starts > 0 {
		p.Linef("%s would start %s at once", plan.Request, Count(plan.Starts, "allocation"))
		p.field("on", firstFew(starts, plan.Starts)...)
	}
	if plan.Why != nil {
		e := explanation{Why: *plan.Why}
		p.Linef("%s would %s: %s%s", Pick(plan.Starts > 0, "the rest", string(plan.Request)), outcome, e.cause(plan.Time), e.blame())
		p.writeWait(e, plan.Time)
	}
	victims := Mapped(plan.Preempts, func(v events.Preempting) string { return fmt.Sprintf("%s on %s", v.Allocation, v.Node) })
	p.field("preempts", firstFew(victims, len(victims)+plan.PreemptsLeftOut)...)
	return p.String()
}

func firstFew(lines []string, total int) []string {
	lines = lines[:min(len(lines), maxListed)]
	if total > len(lines) {
		return append(lines, "and "+Number(total-len(lines))+" more")
	}
	return lines
}
