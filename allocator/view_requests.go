package allocator

import (
	"iter"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Requests yields the live requests that were accepted after decision number after, each with the number of its accepted decision.
func (a *Allocator) Requests(after uint64) iter.Seq2[uint64, events.RequestView] {
	return func(yield func(uint64, events.RequestView) bool) {
		// If the last page's last request is still live, the next page starts from it and not from the beginning.
		from := a.listed
		if born := a.s.Request(from).Born; born == 0 || born > after {
			from = 0
		}
		for id := range a.s.RequestsFrom(from) {
			if r := a.s.Request(id); r.Born > after {
				if !yield(r.Born, a.requestView(r)) {
					return
				}
				a.listed = id
			}
		}
	}
}

// Request returns a request that is live or is still remembered, and its allocations, the oldest first.
func (a *Allocator) Request(id events.RequestID) (events.RequestView, []events.AllocationView, bool) {
	if live := a.s.FindRequest(id); live != 0 {
		r := a.s.Request(live)
		return a.requestView(r), a.allocationViews(a.s.OfRequest(r)), true
	}
	ended := a.s.FindEnded(id)
	if ended == nil {
		return events.RequestView{}, nil, false
	}
	view := events.RequestView{Request: id, State: events.PhaseFinished, Outcome: ended.Outcome, Queue: ended.Queue}
	return view, []events.AllocationView{}, true
}

func (a *Allocator) requestView(r *state.Request) events.RequestView {
	view := events.RequestView{
		Request: r.ID, State: events.PhaseRunning, Queue: a.s.Leaf(r).Path, App: a.s.App(r.App).Name,
		Partition: a.s.PartitionOf(r).Name, Resources: a.s.Shape(r.Shape).Resources, Priority: int(r.Priority),
		Count: int(r.Count), Pending: r.Pending(), Running: int(r.Running), Ended: int(r.Ended), Submitted: r.Submitted,
	}
	if r.Pending() > 0 {
		view.State, view.WaitingSince, view.Verdict = events.PhaseWaiting, r.WaitingSince, r.Veto.Verdict
	}
	return view
}

// WaitingByVerdict counts the waiting requests by the verdicts of their last vetoes.
func (a *Allocator) WaitingByVerdict() map[events.Verdict]int {
	counts := map[events.Verdict]int{}
	for id := range a.s.Requests() {
		if r := a.s.Request(id); r.Pending() > 0 {
			counts[r.Veto.Verdict]++
		}
	}
	return counts
}
