package web

import (
	"context"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// groupRows is how many requests each group shows, unless it is the only one asked for.
const groupRows = 10

// verdictOrder is the order of the groups.
var verdictOrder = []events.Verdict{
	events.VerdictNeverFits, events.VerdictLimit, events.VerdictNoRoom, events.VerdictPreempting, events.VerdictDelayed, events.VerdictBlocked,
}

type waitingReply struct {
	Hints  filterHints    `json:"hints"`
	Groups []waitingGroup `json:"groups"`
}

// waitingGroup is the requests that have one verdict. The total of its page counts them.
type waitingGroup struct {
	Verdict     events.Verdict `json:"verdict"`
	Allocations int            `json:"allocations"`
	Page        Page           `json:"page"`
	Rows        []requestRow   `json:"rows"`
}

// waitingView lists the oldest few requests of each verdict, or a page of those with the URL's `verdict`.
func waitingView(_ context.Context, scene Scene) (waitingReply, error) {
	filter, hints := readFilter(scene)
	number, size := 1, groupRows
	if filter.Verdict = events.Verdict(scene.Params.Get("verdict")); filter.Verdict != "" {
		number, size = scene.PageNumber("page"), listRows
		if !slices.Contains(verdictOrder, filter.Verdict) {
			hints.Reason = "There is no such reason."
		}
	}
	reply := waitingReply{Hints: hints, Groups: []waitingGroup{}}
	if hints.any() {
		return reply, nil
	}
	reply.Hints.noteQueue(scene, filter.Queue)
	groups := scene.Projector.WaitingGroups(filter)
	for _, verdict := range verdictOrder {
		if group := groups[verdict]; group != nil {
			page := pageOf(len(group.Requests), number, size)
			details := slices.DeleteFunc(scene.Projector.LiveDetails(group.Requests[page.From:page.To]), hasStarted)
			reply.Groups = append(reply.Groups, waitingGroup{verdict, group.Allocations, page, requestRows(details)})
		}
	}
	return reply, nil
}

// hasStarted is for a request that has stopped waiting since it was counted.
func hasStarted(r allocator.RequestDetail) bool { return r.State != events.PhaseWaiting }
