// Package drift tells whether a log still holds under a config that it was not recorded under.
//
// A log has no run times. It says that an allocation ended at some moment, which tells how long the work ran only if it started
// as it did in the log. So the log is decided twice, and each input that reports on an allocation must mean the same in both runs.
package drift

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal/logfile"
)

// Drift is the first input that means something else under the other config.
type Drift struct {
	Place      logfile.Place
	Allocation events.AllocationID
	// How says what the other config does to the allocation, as in "it starts 5s later".
	How string
}

func (d *Drift) Error() string {
	return fmt.Sprintf("%s: this line reports on %s, and under the other config %s", d.Place, d.Allocation, d.How)
}

// Watch compares the log's own run with its run under another config.
type Watch struct {
	// pairs has the allocations that run in either.
	pairs map[events.AllocationID]*pair
	now   events.Time
	first *Drift
	// recorded is true once the log is known to have a config of its own, if only a server's default.
	recorded bool
	// These are set by a report that makes more sense in one run than in the other.
	favoursOwn, favoursOther bool
}

// NewWatch returns a watch of two runs that have not begun.
func NewWatch() *Watch { return &Watch{pairs: map[events.AllocationID]*pair{}} }

// The two runs.
const (
	own = iota
	other
)

// Open starts both runs from a checkpoint.
func (w *Watch) Open(image *state.Image) {
	w.recorded, w.now = true, image.Header.Now
	for _, a := range image.Allocations {
		running := work{node: a.Node, index: &a.Index, started: a.Started, stopping: a.Stopping, running: true}
		*w.pair(a.Request.Allocation(a.K)) = pair{running, running}
	}
}

// Step takes an input, with its decisions in the log's own run and in the other.
func (w *Watch) Step(at logfile.Place, in events.Input, now events.Time, ownStep, otherStep []events.Decision) {
	w.now, w.recorded = now, w.recorded || in.Kind == events.InputConfig && !has(ownStep, isRejection)
	steps := [2][]events.Decision{own: ownStep, other: otherStep}
	if id, how := w.compare(in.Body, steps); how != "" {
		w.first = cmp.Or(w.first, &Drift{Place: at, Allocation: id, How: how})
		w.favoursOwn = w.favoursOwn || misfit(otherStep) > misfit(ownStep)
		w.favoursOther = w.favoursOther || misfit(ownStep) > misfit(otherStep)
	}
	for run, step := range steps {
		for _, d := range step {
			w.follow(run, d)
		}
	}
}

// Found returns the drift, if the inputs so far prove one.
func (w *Watch) Found() *Drift {
	if w.recorded || w.favoursOwn {
		return w.first
	}
	return nil
}

// End returns the drift, if any, once the log has ended. There is none in a log without a
// config whose reports make sense only under the other config, since it was written for that one.
func (w *Watch) End() *Drift {
	if !w.recorded && w.favoursOther && !w.favoursOwn {
		return nil
	}
	return w.first
}

// Recorded reports whether the log has a config of its own. One that has none may have been written for the other config.
func (w *Watch) Recorded() bool { return w.recorded }

// Outrun lists the allocations that have run for longer under the other config than the log shows them to. They might have ended by now.
func (w *Watch) Outrun() (ids []events.AllocationID) {
	for id, p := range w.pairs {
		if w.recorded && p[other].running && p[other].started < w.now && (!p[own].running || p[other].started < p[own].started) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// compare returns an allocation that an input reports on, and how it differs between the runs. how is empty if none differs.
func (w *Watch) compare(body events.Body, steps [2][]events.Decision) (id events.AllocationID, how string) {
	if has(steps[own], isRejection) && has(steps[other], isRejection) {
		return "", ""
	}
	switch body := body.(type) {
	case *events.Complete:
		return body.Allocation, w.pairs[body.Allocation].difference(body.Stopped)
	case *events.Release:
		return body.Allocation, w.pairs[body.Allocation].difference(false)
	case *events.Heartbeat:
		return w.compareRunning(body.Running, steps)
	}
	return "", ""
}

// compareRunning looks at what a heartbeat says of each allocation: that it still runs or, by leaving it out, that it is lost.
// The first remains true of work that starts later, or has yet to.
func (w *Watch) compareRunning(listed []events.AllocationID, steps [2][]events.Decision) (events.AllocationID, string) {
	for _, id := range listed {
		if p := w.pairs[id]; p != nil && p[own].running && p[other].running && p[other].started < p[own].started {
			return id, p.difference(false)
		}
	}
	for _, step := range steps {
		for _, d := range step {
			if !isLoss(d.Fact) {
				continue
			}
			id := d.Fact.(*events.Released).Allocation
			if how := w.pairs[id].difference(false); how != "" {
				return id, how
			}
		}
	}
	return "", ""
}

// misfit grades how little sense a report made to the run that answered it with this step.
func misfit(step []events.Decision) int {
	switch {
	case has(step, isRejection):
		return 2
	case has(step, isLoss):
		return 1
	}
	return 0
}

func has(step []events.Decision, is func(events.Fact) bool) bool {
	return slices.ContainsFunc(step, func(d events.Decision) bool { return is(d.Fact) })
}

func isRejection(f events.Fact) bool { return f.Kind() == events.KindRejected }

func isLoss(f events.Fact) bool {
	released, ok := f.(*events.Released)
	return ok && released.Reason == events.ReleaseLost
}

func (w *Watch) follow(run int, d events.Decision) {
	switch f := d.Fact.(type) {
	case *events.Opened, *events.Upgraded:
		w.recorded = w.recorded || run == own
	case *events.Allocated:
		w.pair(f.Allocation)[run] = work{node: f.Node, index: f.Index, started: d.Time, running: true}
	case *events.Preempting:
		a := &w.pair(f.Allocation)[run]
		a.stopping, a.warned = f.Reason, d.Time
	case *events.Released:
		p := w.pair(f.Allocation)
		p[run].running, p[run].requeued = false, f.Requeued
		if !p[own].running && !p[other].running {
			delete(w.pairs, f.Allocation)
		}
	}
}

func (w *Watch) pair(id events.AllocationID) *pair {
	if w.pairs[id] == nil {
		w.pairs[id] = &pair{}
	}
	return w.pairs[id]
}
