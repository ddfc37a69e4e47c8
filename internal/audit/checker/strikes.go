package checker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/allot/allot/events"
)

// The times are in milliseconds.
const (
	// atOnce is how soon work must fail for that to be a strike, and how long a trial lasts.
	atOnce           = 120_000
	strikesToKeepOff = 3
	mostMishaps      = 64

	firstKeptOffFor, longestKeptOffFor = 600_000, 7 * 24 * 3_600_000
	// Work that has lasted for hasStartedAfter shows that its request can start.
	hasStartedAfter = 10_000

	setAsideFor = 600_000
)

// Mishap is what has gone wrong for a request on one node, since its work last exited there in any other way.
type Mishap struct {
	Strikes  int
	StruckAt events.Time
	// KeptOff counts the times that the request was kept off the node. Until is when the last of those ends, or its last trial.
	KeptOff       int
	Until         events.Time
	FailedToStart bool
}

func (c *Checker) failedAtOnce(f *events.Released) bool {
	return f.FailedToStart || f.Reason == events.ReleaseCompleted && f.ExitCode != 0 && c.now() <= f.Started+atOnce
}

// checkStrikes follows a release, which may add a strike against its node or clear them.
func (c *Checker) checkStrikes(a *allocation, f *events.Released) error {
	r, name, exited := a.request, a.node.Node, f.Reason == events.ReleaseCompleted && !c.firstRules
	strikes := 0
	if exited && !r.Gang && r.Count > 1 && c.failedAtOnce(f) {
		if c.hasLastedSinceStrike(r, a.node) {
			delete(r.mishaps, name)
		}
		strikes = cmp.Or(r.mishaps[name], &Mishap{}).Strikes + 1
	}
	if f.Strikes != strikes && (!r.forgetful || f.Strikes == 0 || strikes == 0) {
		return fmt.Errorf("strikes should be %d", strikes)
	}
	r.hasRun = r.hasRun || !f.FailedToStart

	if strikes == 1 {
		delete(r.mishaps, name)
	}
	if strikes > 0 || f.FailedToStart {
		m := r.mishapOn(name)
		m.Strikes, m.StruckAt, m.FailedToStart = strikes, c.now(), m.FailedToStart || f.FailedToStart
	} else if exited {
		delete(r.mishaps, name)
	}
	return nil
}

// hasLastedSinceStrike reports whether work that started on a node after a request's last strike there is past failing at once.
func (c *Checker) hasLastedSinceStrike(r *request, n *node) bool {
	m := r.mishaps[n.Node]
	if m == nil || c.now() <= m.StruckAt+atOnce {
		return false
	}
	for a := range n.allocations {
		if a.request == r && a.started >= m.StruckAt && c.now() > a.started+atOnce {
			return true
		}
	}
	return false
}

// mishapOn returns the record of a node. The rules leave open which node a full request forgets, so from then on none is kept.
func (r *request) mishapOn(node string) *Mishap {
	if m := r.mishaps[node]; m != nil {
		return m
	}
	if r.forgetful || len(r.mishaps) == mostMishaps {
		r.forgetful, r.mishaps = true, nil
		return &Mishap{}
	}
	if r.mishaps == nil {
		r.mishaps = map[string]*Mishap{}
	}
	r.mishaps[node] = &Mishap{}
	return r.mishaps[node]
}

func (c *Checker) keepOff(r *request, f *events.KeptOff) error {
	m, until := r.mishaps[f.Node], c.now()+atOnce
	switch {
	case r.forgetful:
		return nil
	case m == nil || m.Strikes < strikesToKeepOff:
		return fmt.Errorf("%s has too few strikes on %s", r.Request, f.Node)
	case f.Trial && (m.KeptOff == 0 || c.now() < m.Until):
		return fmt.Errorf("%s is not on trial for %s", f.Node, r.Request)
	case f.Trial:
	case r.failsEverywhere():
		return fmt.Errorf("%s seems to fail everywhere", r.Request)
	case !c.mayHaveOtherNode(r, c.nodes[f.Node]):
		return fmt.Errorf("there is no other node for %s", r.Request)
	default:
		until = c.now() + keptOffFor(m.KeptOff)
		m.KeptOff++
	}
	if m.Until = until; f.Until != until {
		return fmt.Errorf("it should last until %d", until)
	}
	return nil
}

func keptOffFor(timesBefore int) events.Time {
	length := events.Time(firstKeptOffFor)
	for range timesBefore {
		length = min(4*length, longestKeptOffFor)
	}
	return length
}

func (r *request) failsEverywhere() bool {
	if len(r.mishaps) < 3 || r.done > 0 {
		return false
	}
	if r.running == 0 {
		return true
	}
	m := r.mishaps[r.oldestFirst()[0].node.Node]
	return m != nil && m.Strikes > 0
}

func (r *request) oldestFirst() []*allocation {
	return slices.SortedFunc(maps.Keys(r.allocations), func(x, y *allocation) int { return cmp.Compare(x.number, y.number) })
}

func (c *Checker) isKeptOff(r *request, n *node) bool {
	m := r.mishaps[n.Node]
	return m != nil && c.now() < m.Until
}

func (c *Checker) checkNotKeptOff(r *request, n *node) error {
	if c.isKeptOff(r, n) && c.surelyHasOtherNodes(r, nil) {
		return fmt.Errorf("%s is kept off %s until %d", r.Request, n.Node, r.mishaps[n.Node].Until)
	}
	return nil
}

// checkSetAside fails unless a node has failed to start a request, and there is a sign that the fault was its own.
func (c *Checker) checkSetAside(n *node, aside *events.SetAside) error {
	switch r := c.requests[aside.Request]; {
	case r == nil || !r.forgetful && !cmp.Or(r.mishaps[n.Node], &Mishap{}).FailedToStart:
		return fmt.Errorf("%s has not failed to start %s", n.Node, aside.Request)
	case !c.hasStarted(r):
		return fmt.Errorf("%s has run nowhere", r.Request)
	case aside.Until != c.now()+setAsideFor:
		return fmt.Errorf("%s should be set aside until %d", n.Node, c.now()+setAsideFor)
	}
	return nil
}

func (c *Checker) hasStarted(r *request) bool {
	r.hasRun = r.hasRun || r.running > 0 && r.oldestFirst()[0].started+hasStartedAfter <= c.now()
	return r.hasRun
}
