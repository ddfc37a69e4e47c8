package allocator

import (
	"iter"
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// When work fails to start, the fault may be the node's or the request's. The node is a suspect. It is
// set aside for everyone only once the request has shown, at about the same time, that it can start elsewhere.

// The times are in milliseconds.
const (
	// Work that has run for startedMillis has started.
	startedMillis = 10_000
	// Work that started more than earlierMillis before a failure shows nothing. Its request may have broken since.
	earlierMillis  = 60_000
	setAsideMillis = 10 * 60_000
)

// suspects returns the nodes that failed to start a request, and that work which started elsewhere at some time would convict.
// A user convicts at most two at once, so that a local folder which only one node has cannot take the others out of service.
func (a *Allocator) suspects(r *state.Request, started events.Time) iter.Seq[*state.Node] {
	return func(yield func(*state.Node) bool) {
		if r.NodesFailedToStartOn() > mostSuspects {
			return
		}
		for _, m := range r.Mishaps {
			failure := m.FailedStart
			if failure == nil || a.s.Now-failure.At > state.SuspectMillis || started < failure.At-earlierMillis || a.s.HadTwoSetAside(r.ID.User(), failure.At) {
				continue
			}
			if n := a.s.Node(a.s.FindNode(m.Node)); n.Live && failure.N > n.Absolved && !yield(n) {
				return
			}
		}
	}
}

// startShownAt returns when a request's newest allocation will convict a suspect, or 0.
func (a *Allocator) startShownAt(r *state.Request) events.Time {
	newest := a.s.Allocation(r.Allocations.Last)
	if len(r.Mishaps) == 0 || r.Running == 0 || r.MishapOn(a.s.Node(newest.Node).Node).FailedStart != nil {
		return 0
	}
	if len(slices.Collect(a.suspects(r, newest.Started))) == 0 {
		return 0
	}
	return newest.Started + startedMillis
}

// setAsideForStarted sets aside the suspects of each request whose newest allocation has now started.
func (a *Allocator) setAsideForStarted() {
	for id := range a.timers.due(startIsShown, a.s.Now) {
		a.timers.set(startIsShown, id, deadline{})
		r := a.s.Request(state.RequestID(id))
		a.setAsideSuspects(r, a.s.Allocation(r.Allocations.Last).Started)
	}
}

func (a *Allocator) setAsideSuspects(r *state.Request, started events.Time) {
	for n := range a.suspects(r, started) {
		described := *n.NodeDescription
		described.SetAside = &events.SetAside{Request: r.ID, Reason: r.MishapOn(n.Node).FailedStart.Message, Until: a.s.Now + setAsideMillis}
		a.redescribe(n, described, "")
	}
}
