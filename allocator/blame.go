package allocator

import (
	"iter"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Work that fails at once, or fails to start, may be at fault itself, or its node may be. A request keeps off a node on little
// evidence, since that costs only itself. A node is set aside for everyone only once the request has been cleared.

// The times are in milliseconds.
const (
	// Work that fails within atOnceMillis is a strike against its node. It is also how long each trial lasts.
	atOnceMillis     = 30_000
	strikesToKeepOff = 3
	// Each time that a request is kept off a node lasts four times as long as the last.
	firstKeptOffMillis, longestKeptOffMillis = 10 * 60_000, 7 * 24 * 3_600_000

	// Work that has run for startedMillis has started.
	startedMillis  = 10_000
	setAsideMillis = 10 * 60_000
	// A request that fails on more nodes than mostSuspects is probably at fault itself. It may need something that few have, such as a local folder.
	mostSuspects = 2
	// A failed start counts against its node for suspectMillis, and beside another user's for secondUserMillis.
	suspectMillis, secondUserMillis = 3_600_000, 10 * 60_000
)

func (a *Allocator) failedAtOnce(fact *events.Released) bool {
	return fact.FailedToStart || fact.Reason == events.ReleaseCompleted && fact.ExitCode != 0 && a.s.Now-fact.Started <= atOnceMillis
}

// strikesAfter returns a request's strikes on a node after an exit there.
func (a *Allocator) strikesAfter(r *state.Request, exit *events.Released) int {
	if r.Gang || r.Count <= 1 || !a.failedAtOnce(exit) {
		return 0
	}
	m := r.MishapOn(exit.Node)
	if m.Strikes > 0 && a.hasLastedSince(r, m) {
		return 1
	}
	return m.Strikes + 1
}

// hasLastedSince reports whether any of a request's work has started on a node since its last strike there, and not failed at once.
func (a *Allocator) hasLastedSince(r *state.Request, m state.Mishap) bool {
	lasted := a.s.Now - atOnceMillis
	if m.StruckAt >= lasted {
		return false
	}
	for id := range a.s.OnNode(a.s.Node(a.s.FindNode(m.Node))) {
		if other := a.s.Allocation(id); other.Request == r.Handle && m.StruckAt <= other.Started && other.Started < lasted {
			return true
		}
	}
	return false
}

// blame follows an exit on a node. Before is the node's failed start as it was before that.
func (a *Allocator) blame(r *state.Request, n *state.Node, before *state.FailedStart) {
	m := r.MishapOn(n.Node)
	if m.FailedStart == nil {
		a.setAsideSuspects(r)
	} else if n.FailedStart == m.FailedStart && before != nil && before.User != n.FailedStart.User && a.s.Now-before.At <= secondUserMillis {
		a.setAside(n, r)
	}
	keptOffAlready := m.Until > a.s.Now && !m.Trial
	if m.Strikes >= strikesToKeepOff && !keptOffAlready && r.Missing() > 0 && !a.failsEverywhere(r) && a.hasNodeBeside(r, n) {
		lasts := min(events.Time(firstKeptOffMillis)<<(2*min(m.KeptOff, 8)), longestKeptOffMillis)
		a.emit(&events.KeptOff{Request: r.ID, Node: n.Node, Until: a.s.Now + lasts})
	}
}

func (a *Allocator) hasNodeBeside(r *state.Request, n *state.Node) bool {
	keptOff, _ := a.s.KeptOff(r)
	return a.fit.HasOtherNode(r, append(keptOff, n.Node))
}

// failsEverywhere reports whether a request has strikes on several nodes, and no sign of running well on any.
func (a *Allocator) failsEverywhere(r *state.Request) bool {
	oldest := a.s.Allocation(r.Allocations.First)
	runsWell := r.Done > 0 || r.Running > 0 && r.MishapOn(a.s.Node(oldest.Node).Node).Strikes == 0
	return len(r.Mishaps) > mostSuspects && !runsWell
}

// beginTrial follows a grant. On a node that the request was kept off, one allocation must last before the next may start.
func (a *Allocator) beginTrial(r *state.Request, n *state.Node) {
	if m := r.MishapOn(n.Node); m.KeptOff > 0 && m.Until <= a.s.Now && r.Missing() > 0 {
		a.emit(&events.KeptOff{Request: r.ID, Node: n.Node, Until: a.s.Now + atOnceMillis, Trial: true})
	}
}

// suspects yields the nodes that have failed to start a request, and have not answered for that.
func (a *Allocator) suspects(r *state.Request) iter.Seq[*state.Node] {
	return func(yield func(*state.Node) bool) {
		if r.NodesFailedToStartOn() > mostSuspects {
			return
		}
		for _, m := range r.Mishaps {
			if m.FailedStart == nil || a.s.Now-m.FailedStart.At > suspectMillis {
				continue
			}
			if n := a.s.Node(a.s.FindNode(m.Node)); n.Live && m.FailedStart.N > n.Absolved && !yield(n) {
				return
			}
		}
	}
}

// clearedAt returns when a request that has suspects will have shown that it can start, or 0.
// Indexes that were done before do not show it, since the request may have broken since.
func (a *Allocator) clearedAt(r *state.Request) events.Time {
	for range a.suspects(r) {
		for id := range a.s.OfRequest(r) {
			if allocation := a.s.Allocation(id); r.MishapOn(a.s.Node(allocation.Node).Node).FailedStart == nil {
				return allocation.Started + startedMillis
			}
		}
		break
	}
	return 0
}

// setAsideForCleared sets aside the suspects of each request that has now shown that it can start.
func (a *Allocator) setAsideForCleared() {
	for id := range a.timers.due(startIsShown, a.s.Now) {
		a.timers.set(startIsShown, id, deadline{})
		a.setAsideSuspects(a.s.Request(state.RequestID(id)))
	}
}

func (a *Allocator) setAsideSuspects(r *state.Request) {
	for n := range a.suspects(r) {
		a.setAside(n, r)
	}
}

func (a *Allocator) setAside(n *state.Node, r *state.Request) {
	described := *n.NodeDescription
	described.SetAside = &events.SetAside{Request: r.ID, Reason: r.MishapOn(n.Node).FailedStart.Message, Until: a.s.Now + setAsideMillis}
	a.redescribe(n, described, "")
}
