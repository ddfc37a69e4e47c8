package allocator

import (
	"iter"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// RequestBrief is what a list selects and counts a live request by. Unlike a view, it allocates nothing.
type RequestBrief struct {
	Request events.RequestID
	Queue   string
	Labels  events.Map[string]
	// Waiting counts its allocations that wait.
	Waiting int
	Verdict events.Verdict
}

// RequestBriefs yields the live requests, the oldest first. Verdicts are the costly part, and are left out unless asked for.
func (a *Allocator) RequestBriefs(withVerdicts bool) iter.Seq[RequestBrief] {
	return func(yield func(RequestBrief) bool) {
		var verdicts []events.Verdict
		if withVerdicts {
			verdicts = a.verdictsByHandle()
		}
		for id := range a.s.Requests() {
			r := a.s.Request(id)
			brief := RequestBrief{Request: r.ID, Queue: a.s.Leaf(r).Path, Labels: r.Labels, Waiting: r.Waiting()}
			switch {
			case !withVerdicts || brief.Waiting == 0:
			case r.Blocked:
				brief.Verdict = events.VerdictBlocked
			default:
				brief.Verdict = verdicts[id]
			}
			if !yield(brief) {
				return
			}
		}
	}
}

// verdictsByHandle returns the verdicts of the pending requests, each at its handle.
func (a *Allocator) verdictsByHandle() []events.Verdict {
	pending := a.order.ByLane(a.order.Leaves())
	var highest state.RequestID
	for _, id := range pending {
		highest = max(highest, id)
	}
	byHandle := make([]events.Verdict, highest+1)
	for i, verdict := range a.verdicts(pending) {
		byHandle[pending[i]] = verdict
	}
	return byHandle
}

// RequestDetail is a request's view, with what a list shows besides.
type RequestDetail struct {
	events.RequestView
	Gang      bool
	After     []events.Dependency
	NotBefore events.Time
	// Begun counts an array's indexes that have ever started, which are its lowest. If it has finished, this is an upper bound.
	Begun int
	// RunningIndexes run now. PutBackIndexes have run and may run again, the lowest first.
	RunningIndexes, PutBackIndexes []int
}

// RequestDetail describes a live request.
func (a *Allocator) RequestDetail(id events.RequestID) (detail RequestDetail, live bool) {
	handle := a.s.FindRequest(id)
	if handle == 0 {
		return detail, false
	}
	r := a.s.Request(handle)
	detail = RequestDetail{
		RequestView: a.requestView(r, a.verdictsAmong([]state.RequestID{handle})[handle]),
		Gang:        r.Gang, After: r.After, NotBefore: r.NotBefore, Begun: int(r.Next), PutBackIndexes: a.s.PutBackIndexes(r),
	}
	for allocation := range a.s.OfRequest(r) {
		detail.RunningIndexes = append(detail.RunningIndexes, a.s.Allocation(allocation).Index)
	}
	return detail, true
}
