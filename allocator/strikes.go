package allocator

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Work that fails at once may be at fault itself, or its node may be. A request keeps off a node on little evidence, since that costs only itself.

// The times are in milliseconds.
const (
	// Work that fails within atOnceMillis is a strike against its node. That allows for loading a large library. A trial lasts as long.
	atOnceMillis     = 2 * 60_000
	strikesToKeepOff = 3
	// Each time that a request is kept off a node lasts four times as long as the last.
	firstKeptOffMillis, longestKeptOffMillis = 10 * 60_000, 7 * 24 * 3_600_000
	// A request that fails on more nodes than mostSuspects is probably at fault itself.
	mostSuspects = 2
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

// blame follows the exit of an allocation that started on a node at some time.
func (a *Allocator) blame(r *state.Request, n *state.Node, started events.Time) {
	m := r.MishapOn(n.Node)
	if m.FailedStart == nil {
		a.setAsideSuspects(r, started)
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

// beginTrial follows a grant. On a node that the request was kept off, no more may start until one has lasted.
func (a *Allocator) beginTrial(r *state.Request, n *state.Node) {
	if m := r.MishapOn(n.Node); m.KeptOff > 0 && m.Until <= a.s.Now && r.Missing() > 0 && !a.hasLastedSince(r, m) {
		a.emit(&events.KeptOff{Request: r.ID, Node: n.Node, Until: a.s.Now + atOnceMillis, Trial: true})
	}
}
