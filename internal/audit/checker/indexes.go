package checker

import (
	"fmt"
	"iter"
	"slices"

	"github.com/allot/allot/events"
)

// mostCandidates is how many waiting indexes a node chooses among.
const mostCandidates = 16

// Task is an index, and what has happened to its earlier allocations. The members of a gang share that of the first.
type Task struct {
	Index, Attempts int
	// Retries counts those that it has used. FailedStarts counts the times that it ran again without using one.
	Retries, FailedStarts int
	// Losses counts how many times running its node was lost soon after its start.
	Losses int
	// FailedOn has the last few nodes on which it failed. It keeps off them until AvoidUntil.
	FailedOn   []string
	AvoidUntil events.Time
}

func (t Task) avoids(n *node, now events.Time) bool {
	return now < t.AvoidUntil && slices.Contains(t.FailedOn, n.Node)
}

// indexAt returns a request's i-th lowest index.
func (r *request) indexAt(i int) int {
	if r.Indexes == "" {
		return i
	}
	return r.listed.At(i)
}

// setCount fails if a request would have more allocations than it lists indexes.
func (r *request) setCount(count int) (err error) {
	if r.Indexes != "" && r.listed.Len() == 0 {
		r.listed, err = events.ParseIndexes(r.Indexes)
	}
	r.dropped = max(0, r.dropped-max(0, count-r.Count))
	if r.Count = count; err == nil && r.Indexes != "" && count > r.listed.Len() {
		return fmt.Errorf("%s has a count of %d, and only %d indexes", r.Request, count, r.listed.Len())
	}
	return err
}

// candidates yields the first few tasks that wait. Those that were put back are lower than any that has never started.
func (r *request) candidates() iter.Seq[Task] {
	return func(yield func(Task) bool) {
		left := min(mostCandidates, r.missing()/r.unit())
		for it := r.putBack.Iter(); left > 0 && it.Next(); left-- {
			if !yield(it.Value()) {
				return
			}
		}
		if left > 0 && (r.Indexes == "" || r.started < r.listed.Len()) {
			yield(Task{Index: r.indexAt(r.started)})
		}
	}
}

// taskFor returns the lowest task that waits and does not keep off a node, or else the lowest.
func (r *request) taskFor(n *node, now events.Time) Task {
	tasks := slices.Collect(r.candidates())
	if len(tasks) == 0 {
		return Task{Index: -1} // only a forged checkpoint has work that waits with no index
	}
	return tasks[max(0, slices.IndexFunc(tasks, func(t Task) bool { return !t.avoids(n, now) }))]
}

// takeIndex gives a new allocation the index that is next, and checks that the decision agrees.
func (c *Checker) takeIndex(a *allocation, f *events.Allocated) error {
	r := a.request
	switch {
	case c.firstRules:
		a.index = r.running // which is its rank, if it is in a gang
		return c.checkIndex(a, f.Index)
	case !r.Gang:
		a.task = r.taskFor(a.node, c.now())
		if _, ranBefore := r.putBack.Delete(a.task.Index); !ranBefore {
			r.started++
		}
		a.index = a.task.Index
	default:
		if r.running == 0 {
			r.gangsTask, _ = r.putBack.Delete(r.indexAt(0))
		}
		a.task, a.index = r.gangsTask, r.indexAt(r.running)
	}
	if err := c.checkIndex(a, f.Index); err != nil {
		return err
	}
	if f.Attempt != a.task.Attempts {
		return fmt.Errorf("index %d has had %d allocations before, not %d", a.index, a.task.Attempts, f.Attempt)
	}
	if a.task.avoids(a.node, c.now()) && c.surelyHasOtherNodes(r, a.task.FailedOn) {
		return fmt.Errorf("index %d has failed on %s, and there is another node for it", a.index, a.node.Node)
	}
	return nil
}

func (c *Checker) checkIndex(a *allocation, index *int) error {
	switch {
	case c.firstRules && index != nil:
		return fmt.Errorf("it has the index %d, and rules version 1 has none", *index)
	case !c.firstRules && (index == nil || *index != a.index):
		return fmt.Errorf("it should have the index %d", a.index)
	}
	return nil
}

// settleIndex ends the index of an allocation that is being released, or puts it back to run again.
func (c *Checker) settleIndex(a *allocation, f *events.Released) {
	r := a.request
	if f.Requeued || r.hasSurplus() {
		if !c.firstRules {
			r.putTaskBack(a.task, f)
		}
		return
	}
	r.ended++
	switch {
	case f.Reason == events.ReleaseCancelled:
		r.spoilt = true
	case interrupted(f) || f.ExitCode != 0:
		r.failed = append(r.failed, a.index)
		r.spoilt = true
	case f.Reason == events.ReleaseCompleted || !r.broken:
		r.done++
	}
}

func (c *Checker) checkTally(r *request, tally *events.Tally) error {
	count := max(r.Count+r.dropped, r.ended)
	if isArray := (count > 1 || r.Indexes != "") && !c.firstRules; isArray != (tally != nil) {
		return fmt.Errorf("%s should have a tally if it is an array, and only then", r.Request)
	}
	if tally == nil {
		return nil
	}
	var failed events.Indexes
	for _, index := range slices.Sorted(slices.Values(r.failed)) {
		failed.Append(index)
	}
	if want := (events.Tally{Count: count, Done: r.done, Failed: len(r.failed), FailedIndexes: failed.String()}); *tally != want {
		return fmt.Errorf("the tally should be %+v", want)
	}
	return nil
}

// numberAllocations gives indexes to the work that rules 1 started, which did not say which of the ended ones had failed.
func (r *request) numberAllocations() {
	r.failed, r.done, r.dropped = nil, 0, 0
	if !r.spoilt {
		r.done = r.ended
	}
	if r.Gang {
		return
	}
	r.started = r.ended
	for _, a := range r.oldestFirst() {
		a.index, a.task.Index = r.started, r.started
		r.started++
	}
}
