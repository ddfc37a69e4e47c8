package naive

import (
	"cmp"
	"slices"

	"github.com/allot/allot/events"
)

// task is an index that has started at least once.
type task struct {
	index int
	// runs has the release of each of its allocations, the oldest first.
	runs  []*events.Released
	state taskState
}

type taskState int

const (
	waiting taskState = iota
	running
	done
	failed
	abandoned // it was cancelled, or went with its gang
)

func (r *request) tasksIn(state taskState) []*task {
	return filter(r.tasks, func(t *task) bool { return t.state == state })
}

// indexAt returns the i-th lowest.
func (r *request) indexAt(i int) int {
	if r.Indexes == "" {
		return i
	}
	return r.listed()[i]
}

func (r *request) listed() []int {
	indexes, _ := events.ParseIndexes(r.Indexes)
	return slices.Collect(indexes.All())
}

// nextTasks returns the first 16 that wait. One that has never started stands for all the others.
func (r *request) nextTasks() []*task {
	next := r.tasksIn(waiting)
	if len(next) < r.missing() {
		next = append(next, &task{index: r.indexAt(len(r.tasks))})
	}
	return next[:min(len(next), r.missing(), 16)]
}

// startTask takes the lowest index that has not failed on a node, or else the lowest. A gang takes them in order.
func (a *Allocator) startTask(r *request, n *node) *task {
	next := r.nextTasks()
	t := cmp.Or(first(filter(next, func(t *task) bool { return !r.Gang && !a.avoids(r, t, n.Node) })), next[0])
	if !slices.Contains(r.tasks, t) {
		r.tasks = append(r.tasks, t)
	}
	t.state = running
	return t
}

// history returns the releases after which an index was to run again. For a gang, those are the first of each run.
func (r *request) history(t *task) []*events.Released {
	if r.Gang {
		return r.restarts
	}
	return t.runs
}

// failedOn returns the last three nodes on which an index has failed.
func (r *request) failedOn(t *task) (nodes []string) {
	for _, run := range r.history(t) {
		if run.AvoidUntil != 0 && !slices.Contains(nodes, run.Node) {
			nodes = append(nodes[max(0, len(nodes)-2):], run.Node)
		}
	}
	return nodes
}

// avoids reports whether an index would rather wait for another node.
func (a *Allocator) avoids(r *request, t *task, node string) bool {
	failures := filter(r.history(t), func(run *events.Released) bool { return run.AvoidUntil != 0 })
	return slices.Contains(r.failedOn(t), node) && a.now < failures[len(failures)-1].AvoidUntil
}

// settleTask follows a release. Surplus is true if a lower count has no place for the index.
func (x *allocation) settleTask(fact *events.Released, surplus bool) {
	if fact.Requeued && x.Gang {
		x.restartGang(fact)
	}
	switch outcome := outcomeOf(fact); {
	case fact.Requeued || surplus:
		x.task.state, x.task.runs = waiting, append(x.task.runs, fact)
	case outcome == events.OutcomeCancelled || x.Gang && fact.Reason == events.ReleaseReleased && x.outcome != events.OutcomeCompleted:
		x.task.state = abandoned
	case outcome == events.OutcomeCompleted:
		x.task.state = done
	default:
		x.task.state = failed
	}
}

// restartGang has the members that were done run again with the rest.
func (r *request) restartGang(fact *events.Released) {
	if !r.isRestarting() {
		r.restarts = append(r.restarts, fact)
	}
	for _, t := range r.tasksIn(done) {
		t.state = waiting
	}
}

func (r *request) isRestarting() bool { return r.Gang && len(r.tasksIn(waiting)) > 0 }

// ended counts the indexes that will not run again.
func (r *request) ended() (count int) {
	for _, t := range r.tasks {
		count += one(t.state >= done)
	}
	return count
}

func (r *request) tally() *events.Tally {
	count := max(r.Count+r.dropped, r.ended())
	if count <= 1 && r.Indexes == "" {
		return nil
	}
	var indexes events.Indexes
	for _, t := range r.tasksIn(failed) {
		indexes.Append(t.index)
	}
	return &events.Tally{Count: count, Done: len(r.tasksIn(done)), Failed: indexes.Len(), FailedIndexes: indexes.String()}
}

// decideRerun says in a release whether its index runs again, and whether that takes a retry.
func (a *Allocator) decideRerun(x *allocation, fact *events.Released) {
	history := x.history(x.task)
	retries := len(filter(history, func(run *events.Released) bool { return run.Retry > 0 }))
	freeTries := len(filter(history, func(run *events.Released) bool { return run.FailedToStart && run.Retry == 0 }))
	avoidUntil := a.now + 10*minute
	arranged := slices.ContainsFunc(x.Constraints, func(c events.Constraint) bool { return c.Limit > 0 || c.Same })
	if !arranged && a.queue(x.Queue).ordering() != events.OrderingStrict && a.failedAtOnce(fact) && !slices.Contains(x.failedOn(x.task), x.node.Node) && !x.failsEverywhere() {
		avoidUntil = a.now + day
	}
	switch {
	case x.cancelling || fact.Reason == events.ReleaseCancelled || x.Gang && x.outcome != events.OutcomeCompleted:
	case x.isRestarting():
		fact.Requeued = true
	case fact.FailedToStart && freeTries < 2 && a.hasNodeBeside(x.request, append(x.failedOn(x.task), x.node.Node)):
		fact.Requeued, fact.AvoidUntil = true, avoidUntil
	case outcomeOf(fact) == events.OutcomeFailed && retries < x.Retries:
		fact.Requeued, fact.Retry, fact.AvoidUntil = true, retries+1, avoidUntil
	case interrupts(fact.Reason) && !fact.Overran:
		fact.Requeued = x.Requeue && (*a.config.MaxLosses == 0 || fact.Losses < *a.config.MaxLosses)
	}
}

// lossesRunning counts how many of an index's last allocations lost their nodes soon after they started.
func (x *allocation) lossesRunning() (losses int) {
	history := x.history(x.task)
	for _, run := range history[:len(history)-one(x.isRestarting())] { // the last is then of this same run
		losses = (losses + 1) * one(run.Losses > 0)
	}
	return losses
}
