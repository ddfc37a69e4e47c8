package allocator

import (
	"iter"
	"slices"

	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// verdict returns a waiting request's verdict on its most hopeful partition. Unlike an explanation, it needs no survey of the nodes.
func (a *Allocator) verdict(r *state.Request) (best events.Verdict) {
	for _, account := range a.s.AccountsOf(r) {
		best = moreHopeful(best, a.verdictOn(r, account))
	}
	return best
}

// verdicts returns the verdict of each of some waiting requests. They must be grouped by leaf and by lane, and be in order within a lane.
func (a *Allocator) verdicts(requests []state.RequestID) []events.Verdict {
	verdicts := make([]events.Verdict, len(requests))
	for from, to := range runs(requests, a.accountOf) {
		ofLeaf, found := requests[from:to], verdicts[from:to]
		for _, account := range a.s.AccountsOf(a.s.Request(ofLeaf[0])) {
			for from, to := range runs(ofLeaf, a.order.LaneOf) {
				a.judgeLane(ofLeaf[from:to], found[from:to], account)
			}
		}
	}
	return verdicts
}

func (a *Allocator) accountOf(id state.RequestID) state.AccountID { return a.s.Request(id).Account }

// runs yields the bounds of each run of requests that have the same key.
func runs[K comparable](requests []state.RequestID, keyOf func(state.RequestID) K) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for from, to := 0, 0; from < len(requests); from = to {
			for key := keyOf(requests[from]); to < len(requests) && keyOf(requests[to]) == key; {
				to++
			}
			if !yield(from, to) {
				return
			}
		}
	}
}

// judgeLane raises the verdicts of some requests of a lane to what they are on one account. No request
// is nearer to starting than one ahead of it in its lane, so if the first and the last agree, all do.
func (a *Allocator) judgeLane(requests []state.RequestID, verdicts []events.Verdict, account state.AccountID) {
	first, last := a.verdictOn(a.s.Request(requests[0]), account), len(requests)-1
	if last > 0 && first != a.verdictOn(a.s.Request(requests[last]), account) {
		half := len(requests) / 2
		a.judgeLane(requests[:half], verdicts[:half], account)
		a.judgeLane(requests[half:], verdicts[half:], account)
		return
	}
	for i := range verdicts {
		verdicts[i] = moreHopeful(verdicts[i], first)
	}
}

// verdictOn gives the verdict on one account's partition.
func (a *Allocator) verdictOn(r *state.Request, account state.AccountID) events.Verdict {
	if r.IsHeld() {
		return events.VerdictPreempting
	}
	if !a.fit.EverFitsOn(r, account) {
		return events.VerdictNeverFits
	}
	a.fit.ParkNeverFitting(r)
	limits := a.fit.Limits(r, account)
	if slices.ContainsFunc(limits, func(limit events.Limit) bool { return !rules.IsTimed(limit.Code) }) {
		return events.VerdictLimit
	}
	if !a.unplaced && len(limits) == 0 && rules.NextWaitEnd(a.s, r) == 0 {
		return events.VerdictNoRoom // or it would have been placed
	}
	impatient := a.fit.Probe(r)
	impatient.StopWaiting()
	if len(impatient.Find(nil, a.s.Account(account).Partition)) == 0 {
		return events.VerdictNoRoom
	}
	return events.VerdictDelayed
}

// byHope lists the verdicts, from the furthest from starting to the nearest.
var byHope = []events.Verdict{events.VerdictNeverFits, events.VerdictLimit, events.VerdictNoRoom, events.VerdictDelayed, events.VerdictPreempting}

// moreHopeful returns the verdict that is nearer to starting. The first may be empty.
func moreHopeful(x, y events.Verdict) events.Verdict {
	if x == "" || slices.Index(byHope, y) > slices.Index(byHope, x) {
		return y
	}
	return x
}
