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
	message string
	at      events.Time
}

// mishapOn returns an empty one if there is none.
func (r *request) mishapOn(n *node) *mishap {
	return cmp.Or(first(filter(r.mishaps, func(m *mishap) bool { return m.node == n.Node })), &mishap{node: n.Node})
}

func (m *mishap) lastKeptOff() *events.KeptOff {
	return cmp.Or(first(reversed(m.keptOff)), &events.KeptOff{})
}

func (a *Allocator) failedAtOnce(fact *events.Released) bool {
	return fact.FailedToStart || fact.Reason == events.ReleaseCompleted && fact.ExitCode != 0 && a.now-fact.Started <= 2*minute
}

func (a *Allocator) strikesAfter(x *allocation, exit *events.Released) int {
	return (x.mishapOn(x.node).strikes*one(!a.hasLasted(x.request, x.node)) + 1) * one(a.failedAtOnce(exit) && !x.Gang && x.Count > 1)
}

// hasLasted reports whether work that started on a node since the request's last strike there is past failing at once.
func (a *Allocator) hasLasted(r *request, n *node) bool {
	return slices.ContainsFunc(r.running, func(x *allocation) bool {
		return x.node == n && x.started >= r.mishapOn(n).struckAt && a.now-x.started > 2*minute
	})
}

// blame follows an allocation that has ended by itself.
func (a *Allocator) blame(r *request, n *node, exit *events.Released) {
	m := r.mishapOn(n)
	if exit.Strikes == 0 && !exit.FailedToStart {
		r.mishaps = without(r.mishaps, m)
		a.setAsideSuspects(r, exit.Started)
		return
	}
	if exit.Strikes == 1 {
		r.mishaps, m = without(r.mishaps, m), &mishap{node: n.Node}
	}
	r.mishaps, m.strikes, m.struckAt = unique(append(r.mishaps, m)), exit.Strikes, a.now
	if exit.FailedToStart {
		a.noteFailedStart(m, n, exit.Message)
	} else if m.failedStart == nil {
		a.setAsideSuspects(r, exit.Started)
	}
	a.keepOff(r, n)
}

func (a *Allocator) noteFailedStart(m *mishap, n *node, message string) {
	m.failedStart = &failedStart{message, a.now}
	if n.SetAside == nil {
		n.failedStarts = append(n.failedStarts, m.failedStart)
	}
}

// absolve forgets a node's failed starts, when it joins or is set aside.
func (n *node) absolve() { n.failedStarts = nil }

// setAsideSuspects is for a request that has shown that it could start at some time.
func (a *Allocator) setAsideSuspects(r *request, started events.Time) {
	if len(filter(r.mishaps, func(m *mishap) bool { return m.failedStart != nil })) > 2 {
		return
	}
	for _, m := range r.mishaps {
		n, failure := a.findNode(m.node), m.failedStart
		if n == nil || !n.live || !slices.Contains(n.failedStarts, failure) || a.now-failure.at > 60*minute || failure.at-started > minute {
			continue
		}
		if len(filter(a.setAsides, func(s *events.SetAside) bool { return s.Request.User() == r.user() && s.Until > failure.at })) < 2 {
			n.SetAside = &events.SetAside{Request: r.Request, Reason: failure.message, Until: a.now + 10*minute}
			a.setAsides = append(a.setAsides, n.SetAside)
			n.absolve()
			a.announce(n, "")
		}
	}
}

// shownAt returns when a request's newest allocation will have lasted ten seconds, unless the request has failed to start on its node.
func (r *request) shownAt() events.Time {
	if x := first(reversed(r.running)); x != nil && r.mishapOn(x.node).failedStart == nil {
		return x.started + 10*second
	}
	return never
}

func (a *Allocator) setAsideForShown() {
	shown := filter(a.requests, func(r *request) bool { return len(r.mishaps) > 0 && r.shownAt() <= a.now })
	for _, r := range sorted(shown, func(x, y *request) int { return cmp.Compare(x.shownAt(), y.shownAt()) }) {
		a.setAsideSuspects(r, r.shownAt()-10*second)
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
	if m := r.mishapOn(n); len(m.keptOff) > 0 && m.lastKeptOff().Until <= a.now && r.missing() > 0 && !a.hasLasted(r, n) {
		m.keptOff = append(m.keptOff, &events.KeptOff{Request: r.Request, Node: n.Node, Until: a.now + 2*minute, Trial: true})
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
