package batch

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allot/allot/events"
)

const (
	nodeTimeout = 5 * second
	// moment is how long it takes to fail at once.
	moment = second / 20
)

// fault is what a node, or a job, does to an allocation.
type fault int

const (
	sound fault = iota
	cannotStart
	exitsAtOnce
	exitsLate
	crashesNode
)

// node is a simulated machine.
type node struct {
	name  string
	beat  events.Heartbeat
	fault fault
	down  bool
	tasks map[events.AllocationID]*task
}

// task is an allocation as its node sees it.
type task struct {
	job     *job
	index   int
	started events.Time
}

// job is a request, and what its program does.
type job struct {
	events.Request
	user string
	// run is the work in each index. The program saves its progress when it is told to stop, which takes stopsAfter.
	run, stopsAfter events.Time
	saved           map[int]events.Time
	// faultOf may be nil, for a sound program.
	faultOf func(index, attempt int) fault
	record
}

func (j *job) id() events.RequestID { return events.NewRequestID(j.user, j.ID) }

func always(f fault) func(int, int) fault { return func(int, int) fault { return f } }

func (w *world) addNodes(count, gpusEach int) {
	for range count {
		n := &node{name: fmt.Sprint("n", len(w.nodes)), beat: events.Heartbeat{Resources: gpus(gpusEach)}, tasks: map[events.AllocationID]*task{}}
		w.nodes = append(w.nodes, n)
		w.describe(n)
	}
}

func (w *world) describe(n *node) {
	if !n.down {
		w.send(n.name, &n.beat)
	}
}

func (w *world) node(name string) *node {
	return w.nodes[slices.IndexFunc(w.nodes, func(n *node) bool { return n.name == name })]
}

// obey does what a decision asks of a node.
func (w *world) obey(fact events.Fact) {
	switch f := fact.(type) {
	case *events.Allocated:
		w.start(w.node(f.Node), f)
	case *events.Preempting:
		w.stop(w.node(f.Node), f)
	case *events.Released:
		delete(w.node(f.Node).tasks, f.Allocation)
	}
}

func (w *world) start(n *node, f *events.Allocated) {
	if n.down {
		return
	}
	j := w.jobs[f.Request]
	n.tasks[f.Allocation] = &task{j, *f.Index, w.now}
	left, outcome := max(second, j.run-j.saved[*f.Index]), n.fault
	if j.faultOf != nil {
		outcome = cmp.Or(outcome, j.faultOf(*f.Index, f.Attempt))
	}
	switch outcome {
	case sound:
		w.report(left, n, events.Complete{Allocation: f.Allocation})
	case cannotStart:
		w.report(moment, n, events.Complete{Allocation: f.Allocation, FailedToStart: true, Reason: "no such file"})
	case exitsAtOnce:
		w.report(moment, n, events.Complete{Allocation: f.Allocation, ExitCode: 1})
	case exitsLate:
		w.report(left, n, events.Complete{Allocation: f.Allocation, ExitCode: 2})
	case crashesNode:
		w.after(moment, func() { w.crash(n, minute) })
	}
}

func (w *world) stop(n *node, f *events.Preempting) {
	t := n.tasks[f.Allocation]
	if t == nil {
		return
	}
	if t.job.saved == nil {
		t.job.saved = map[int]events.Time{}
	}
	t.job.saved[t.index] += w.now - t.started
	w.report(t.job.stopsAfter, n, events.Complete{Allocation: f.Allocation, Stopped: true, ExitCode: 143})
}

// report says after some time that a task has ended, unless it has gone by then.
func (w *world) report(wait events.Time, n *node, end events.Complete) {
	w.after(wait, func() {
		if n.tasks[end.Allocation] != nil {
			w.send(n.name, &end)
		}
	})
}

// crash silences a node. It is found lost after the timeout, and joins again some time later.
func (w *world) crash(n *node, downFor events.Time) {
	if n.down {
		return
	}
	n.down = true
	clear(n.tasks)
	w.after(nodeTimeout, func() {
		for _, other := range w.nodes {
			w.describe(other)
		}
		w.send("", &events.Tick{})
	})
	w.after(nodeTimeout+downFor, func() {
		n.down = false
		w.describe(n)
	})
}
