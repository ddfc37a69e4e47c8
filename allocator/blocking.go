package allocator

import (
	"cmp"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// A blocked request waits for its after or its not_before. It has nothing pending, so no index knows of it. Only its timer does.

// mostAfterBytes keeps an accepted decision within one message. Each dependency there has its user's name, and dependencyBytes more.
const mostAfterBytes, dependencyBytes = 640 << 10, 24

// block fills in a request's dependencies, and whether it is blocked.
func (a *Allocator) block(r *events.Request, accepted *events.Accepted) *events.Error {
	accepted.NotBefore, accepted.Blocked = r.NotBefore, r.NotBefore > a.s.Now
	size := 0
	for i, given := range r.After {
		other := given.Of(a.step.sender)
		size += len(other) + dependencyBytes
		if size > mostAfterBytes {
			return refusal(events.CodeTooLarge, "", "after: written out in full, the list is longer than the limit of %d KiB", mostAfterBytes>>10)
		}
		live := a.s.FindRequest(other) != 0
		if !live && a.s.FindEnded(other) == nil {
			return refusal(events.CodeNotFound, "", "after[%d]: there is no request %s, or it finished more than an hour ago", i, other)
		}
		d := events.Dependency{Request: string(other), On: cmp.Or(given.On, events.OnSuccess)}
		accepted.After, accepted.Blocked = append(accepted.After, d), accepted.Blocked || live || !a.s.CanBeMet(d)
	}
	return nil
}

// overdue is the time of a timer that is due whatever the time.
const overdue events.Time = 1

// blockEnd returns when a request is to be unblocked or skipped, or 0 if that depends on other requests.
func (a *Allocator) blockEnd(r *state.Request) events.Time {
	switch {
	case r.DoomedBy() != "":
		return overdue
	case !r.Blocked || r.UnfinishedCount() > 0:
		return 0
	}
	return max(r.NotBefore, overdue)
}

// endBlocks unblocks or skips each request whose block is settled. A skip may settle others.
func (a *Allocator) endBlocks() {
	for id := range a.timers.due(blockEnds, max(a.s.Now, overdue)) {
		r := a.s.Request(state.RequestID(id))
		if r.DoomedBy() == "" {
			a.emit(&events.Unblocked{Request: r.ID})
		} else {
			a.clearVeto(r)
			a.emit(&events.Finished{Request: r.ID, Outcome: events.OutcomeSkipped, Tally: a.s.Tally(r), Because: r.DoomedBy()})
		}
	}
}

// explainBlock says what a blocked request waits for. It checks no node.
func (a *Allocator) explainBlock(r *state.Request) events.Explanation {
	e := a.outline(r)
	e.Verdict, e.BlockedBy = events.VerdictBlocked, &events.BlockedBy{AfterCount: r.UnfinishedCount()}
	e.Findings = &events.Findings{Reasons: []events.ReasonCount{}, Limits: []events.Limit{}}
	if r.NotBefore > a.s.Now {
		e.BlockedBy.NotBefore = r.NotBefore
	}
	for at := range a.s.Unfinished(r) {
		if len(e.BlockedBy.After) == mostListed {
			break
		}
		e.BlockedBy.After = append(e.BlockedBy.After, r.After[at])
	}
	return e
}
