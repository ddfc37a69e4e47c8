package fix

import (
	"fmt"
	"slices"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

// whySoMuch gives the reasons why a fix may be larger than the explanation suggests.
func whySoMuch(r *result, why *events.Why) (reasons []string) {
	if len(r.ahead) > 0 && !r.draft.preempts { // preemption holds its room, so no other request takes any
		reasons = append(reasons, firstAndOthers(r.ahead)+" would take some of the room first"+text.Pick(why.PutBehind != nil, ", since past use puts it behind", ""))
	}
	if len(r.draft.added) > 1 && r.withLess.Findings != nil && r.draft.changes[len(r.draft.changes)-1].severity == addNodes {
		if reason := whyNotFewerNodes(&r.withLess); reason != "" {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

// firstAndOthers names the first of some requests, which may repeat, and counts the rest.
func firstAndOthers(requests []events.RequestID) string {
	if others := len(slices.Compact(slices.Sorted(slices.Values(requests)))) - 1; others > 0 {
		return fmt.Sprintf("%s and %s", requests[0], text.Count(others, "other request"))
	}
	return string(requests[0])
}

// whyNotFewerNodes names what stops a request on one node fewer, unless that is plain lack of room.
func whyNotFewerNodes(e *events.Explanation) string {
	for _, l := range e.Limits {
		if l.Code == events.LimitQueueMax || l.Code == events.LimitUser {
			return fmt.Sprintf("with fewer nodes, the %s of %s would still be too low", text.Pick(l.Code == events.LimitUser, "user limit", "max"), l.Queue)
		}
	}
	if slices.ContainsFunc(e.Reasons, func(r events.ReasonCount) bool { return r.Code == events.CheckReserved && r.Only > 0 }) {
		return "some of the room is reserved for other requests"
	}
	for _, c := range e.Constraints {
		if c.Same {
			return "all its allocations must have the same " + c.Attribute
		}
	}
	return ""
}
