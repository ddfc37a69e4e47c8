package allocator

import (
	"iter"
	"slices"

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
		for batch := range a.batchesAfter(from, after) {
			verdicts := a.verdictsAmong(batch)
			for _, id := range batch {
				if r := a.s.Request(id); !yield(r.Born, a.requestView(r, verdicts[id])) {
					return
				}
				a.listed = id
			}
		}
	}
}

// viewBatch is how many listed requests have their verdicts worked out together.
const viewBatch = 256

// batchesAfter yields in batches the live requests, from one on, that were accepted after a decision. It reuses the slice.
func (a *Allocator) batchesAfter(from state.RequestID, after uint64) iter.Seq[[]state.RequestID] {
	return func(yield func([]state.RequestID) bool) {
		var batch []state.RequestID
		for id := range a.s.RequestsFrom(from) {
			if a.s.Request(id).Born > after {
				batch = append(batch, id)
			}
			if len(batch) == viewBatch {
				if !yield(batch) {
					return
				}
				batch = batch[:0]
			}
		}
		yield(batch)
	}
}

// verdictsAmong returns the verdicts of those of some requests that wait.
func (a *Allocator) verdictsAmong(requests []state.RequestID) map[state.RequestID]events.Verdict {
	waiting := slices.DeleteFunc(slices.Clone(requests), func(id state.RequestID) bool { return a.s.Request(id).Pending() == 0 })
	a.order.GroupByLane(waiting)
	byRequest := make(map[state.RequestID]events.Verdict, len(waiting))
	for i, verdict := range a.verdicts(waiting) {
		byRequest[waiting[i]] = verdict
	}
	return byRequest
}

// Request returns a request that is live or is still remembered, and its allocations, the oldest first.
func (a *Allocator) Request(id events.RequestID) (events.RequestView, []events.AllocationView, bool) {
	if live := a.s.FindRequest(id); live != 0 {
		r := a.s.Request(live)
		return a.requestView(r, a.verdictsAmong([]state.RequestID{live})[live]), a.allocationViews(a.s.OfRequest(r)), true
	}
	ended := a.s.FindEnded(id)
	if ended == nil {
		return events.RequestView{}, nil, false
	}
	return finishedView(ended), []events.AllocationView{}, true
}

func finishedView(e *state.Ended) events.RequestView {
	return events.RequestView{
		Request: e.Request, State: events.PhaseFinished, Outcome: e.Outcome, Queue: e.Queue, App: e.App, Partition: e.Partition,
		Resources: e.Resources, Priority: int(e.Priority), Count: int(e.Count), Ended: int(e.Ended),
		Submitted: e.Submitted, Started: e.Started, Finished: e.At, Tally: e.Tally, Because: e.Because, Ending: state.EndingOf(e.Outcome, e.Failure),
	}
}

func (a *Allocator) requestView(r *state.Request, verdict events.Verdict) events.RequestView {
	view := events.RequestView{
		Request: r.ID, State: events.PhaseRunning, Queue: a.s.Leaf(r).Path, App: a.s.App(r.App).Name,
		Partition: a.s.PartitionOf(r).Name, Resources: a.s.Shape(r.Shape).Resources, Priority: int(r.Priority),
		Count: int(r.Count), Pending: r.Waiting(), Running: int(r.Running), Ended: int(r.Ended), Submitted: r.Submitted, Started: r.FirstGrant(),
		Tally: a.s.Tally(r), Indexes: r.Indexes.String(), MaxRunning: int(r.MaxRunning), Labels: r.Labels, Cancelling: r.Cancelling,
	}
	if r.Blocked {
		verdict = events.VerdictBlocked
	}
	if r.Waiting() > 0 {
		view.State, view.WaitingSince, view.Verdict = events.PhaseWaiting, r.WaitingSince, verdict
	}
	if verdict == events.VerdictNeverFits {
		view.DownCount = a.fit.Awaited(r).Count
	}
	return view
}

// WaitingByVerdict counts the waiting requests by their present verdicts.
func (a *Allocator) WaitingByVerdict() map[events.Verdict]int {
	counts := map[events.Verdict]int{}
	for _, verdict := range a.verdicts(a.order.ByLane(a.order.Leaves())) {
		counts[verdict]++
	}
	if blocked := a.s.BlockedRequests(); blocked > 0 {
		counts[events.VerdictBlocked] = blocked
	}
	return counts
}

// Payload returns the payload of a live request, or "".
func (a *Allocator) Payload(id events.RequestID) string {
	if live := a.s.FindRequest(id); live != 0 {
		return a.s.Request(live).Payload
	}
	return ""
}
