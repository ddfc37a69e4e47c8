package naive

import (
	"cmp"
	"slices"

	"github.com/allot/allot/events"
)

// mishap is what has gone wrong for a request on a node, since its work last exited there in any other way.
type mishap struct {
	node        string
	strikes     int
	struckAt    events.Time
	keptOff     []*events.KeptOff
	failedStart *failedStart // the last
}

type failedStart struct {
	user, message string
	at            events.Time
}

// mishapOn returns an empty one if there is none.
func (r *request) mishapOn(n *node) *mishap {
	return cmp.Or(first(filter(r.mishaps, func(m *mishap) bool { return m.node == n.Node })), &mishap{node: n.Node})
}

func (m *mishap) lastKeptOff() *events.KeptOff {
	return cmp.Or(first(reversed(m.keptOff)), &events.KeptOff{})
}

func (a *Allocator) failedAtOnce(fact *events.Released) bool {
	return fact.FailedToStart || fact.Reason == events.ReleaseCompleted && fact.ExitCode != 0 && a.now-fact.Started <= 30*second
}

func (a *Allocator) strikesAfter(x *allocation, exit *events.Released) int {
	m := x.mishapOn(x.node)
	lasted := slices.ContainsFunc(x.running, func(other *allocation) bool {
		return other.node == x.node && other.started >= m.struckAt && a.now-other.started > 30*second
	})
	return (m.strikes*one(!lasted) + 1) * one(a.failedAtOnce(exit) && !x.Gang && x.Count > 1)
}

// blame follows an allocation that has ended by itself.
func (a *Allocator) blame(r *request, n *node, exit *events.Released) {
	m := r.mishapOn(n)
	if exit.Strikes == 0 && !exit.FailedToStart {
		r.mishaps = without(r.mishaps, m)
		a.setAsideSuspects(r)
		return
	}
	if exit.Strikes == 1 {
		r.mishaps, m = without(r.mishaps, m), &mishap{node: n.Node}
	}
	r.mishaps, m.strikes, m.struckAt = unique(append(r.mishaps, m)), exit.Strikes, a.now
	if exit.FailedToStart {
		a.noteFailedStart(r, n, exit.Message)
	} else if m.failedStart == nil {
		a.setAsideSuspects(r)
	}
	a.keepOff(r, n)
}

// noteFailedStart sets a node aside for the second of two users whose requests had failed to start nowhere else.
func (a *Allocator) noteFailedStart(r *request, n *node, message string) {
	m, failure := r.mishapOn(n), &failedStart{r.user(), message, a.now}
	m.failedStart = failure
	if n.SetAside != nil {
		return
	}
	n.failedStarts = append(n.failedStarts, failure)
	if slices.ContainsFunc(r.mishaps, func(other *mishap) bool { return other != m && other.failedStart != nil }) {
		return
	}
	before := n.lastFirstFailure
	n.lastFirstFailure = failure
	if before != nil && before.user != r.user() && a.now-before.at <= 10*minute {
		a.setAside(n, r)
	}
}

// absolve forgets a node's failed starts, when it joins or is set aside.
func (n *node) absolve() { n.failedStarts, n.lastFirstFailure = nil, nil }

func (a *Allocator) setAside(n *node, r *request) {
	n.SetAside = &events.SetAside{Request: r.Request, Reason: r.mishapOn(n).failedStart.message, Until: a.now + 10*minute}
	n.absolve()
	a.announce(n, "")
}

// setAsideSuspects is for a request that has shown that it can start.
func (a *Allocator) setAsideSuspects(r *request) {
	if len(filter(r.mishaps, func(m *mishap) bool { return m.failedStart != nil })) > 2 {
		return
	}
	for _, m := range r.mishaps {
		if n := a.findNode(m.node); n != nil && n.live && slices.Contains(n.failedStarts, m.failedStart) && a.now-m.failedStart.at <= 60*minute {
			a.setAside(n, r)
		}
	}
}

// shownAt returns when a request's work will have lasted ten seconds on a node where it has not failed to start.
func (r *request) shownAt() events.Time {
	if x := first(filter(r.running, func(x *allocation) bool { return r.mishapOn(x.node).failedStart == nil })); x != nil {
		return x.started + 10*second
	}
	return never
}

func (a *Allocator) setAsideForShown() {
	shown := filter(a.requests, func(r *request) bool { return len(r.mishaps) > 0 && r.shownAt() <= a.now })
	for _, r := range sorted(shown, func(x, y *request) int { return cmp.Compare(x.shownAt(), y.shownAt()) }) {
		a.setAsideSuspects(r)
	}
}

func (a *Allocator) keepOff(r *request, n *node) {
	m := r.mishapOn(n)
	already := m.lastKeptOff().Until > a.now && !m.lastKeptOff().Trial
	if m.strikes < 3 || already || r.missing() == 0 || r.failsEverywhere() || !a.hasNodeBeside(r, append(a.keptOff(r), n.Node)) {
		return
	}
	lasts := 10 * minute
	for range filter(m.keptOff, func(k *events.KeptOff) bool { return !k.Trial }) {
		lasts = min(4*lasts, 7*day)
	}
	m.keptOff = append(m.keptOff, &events.KeptOff{Request: r.Request, Node: n.Node, Until: a.now + lasts})
	a.emit(m.lastKeptOff())
}

func (r *request) failsEverywhere() bool {
	return len(r.mishaps) > 2 && len(r.tasksIn(done)) == 0 && (len(r.running) == 0 || r.mishapOn(r.running[0].node).strikes > 0)
}

// beginTrial follows a grant.
func (a *Allocator) beginTrial(r *request, n *node) {
	if m := r.mishapOn(n); len(m.keptOff) > 0 && m.lastKeptOff().Until <= a.now && r.missing() > 0 {
		m.keptOff = append(m.keptOff, &events.KeptOff{Request: r.Request, Node: n.Node, Until: a.now + 30*second, Trial: true})
		a.emit(m.lastKeptOff())
	}
}

func (a *Allocator) keptOff(r *request) (nodes []string) {
	for _, m := range r.mishaps {
		if m.lastKeptOff().Until > a.now {
			nodes = append(nodes, m.node)
		}
	}
	return nodes
}

// avoided returns the nodes that fail the check failed_here.
func (a *Allocator) avoided(r *request) []string {
	var failedOn []string
	if len(r.tasksIn(waiting)) > 0 && r.missing() > 0 {
		next := r.nextTasks()
		failedOn = filter(r.failedOn(next[0]), func(name string) bool {
			return !slices.ContainsFunc(next, func(t *task) bool { return !a.avoids(r, t, name) })
		})
	}
	for _, nodes := range [][]string{append(failedOn, a.keptOff(r)...), a.keptOff(r)} {
		if len(nodes) > 0 && a.hasNodeBeside(r, nodes) {
			return nodes
		}
	}
	return nil
}

// hasNodeBeside reports whether a request could do without some nodes, once other work had gone.
func (a *Allocator) hasNodeBeside(r *request, except []string) bool {
	others := filter(a.nodesOf(r.Partition), func(n *node) bool {
		isBooked := slices.ContainsFunc(a.bookingsAgainst(r, n), func(b *booking) bool { return b.begun })
		return !slices.Contains(except, n.Node) && passes(n, serviceChecks(r)) && !isBooked
	})
	return a.seatsAmong(r, others, (*node).emptied) == r.unit()
}
