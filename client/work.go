package client

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/allot/allot/events"
)

// work is what a node runs.
type work struct {
	node   Node
	report func(context.Context, *events.Complete)
	active sync.WaitGroup

	mu    sync.Mutex
	tasks map[events.AllocationID]*task
	// cleared is closed once all that has been killed so far has ended.
	cleared chan struct{}
	// covered is a time before which the view that the tasks last matched takes in every input.
	covered time.Time
}

// task is an allocation that the server lists, whether or not it still runs.
type task struct {
	kill  context.CancelFunc
	ended chan struct{}
	// warning carries the one warning to stop, and warned is true once that is sent.
	warning chan events.AllocationView
	warned  bool
	// settled is when the node had no more to do or say about it, and is zero until then.
	settled time.Time
}

func newWork(node Node, report func(context.Context, *events.Complete)) *work {
	return &work{node: node, report: report, tasks: map[events.AllocationID]*task{}, cleared: closed()}
}

func closed() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}

// inherit takes over the allocations of an earlier run. Those that it leaves alone are started again.
func (w *work) inherit(ctx context.Context, allocations []events.AllocationView) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, a := range allocations {
		if w.node.Abandoned != nil {
			w.tasks[a.Allocation] = w.launch(ctx, func(context.Context, *task) *events.Complete { return w.abandon(a) })
		} else if a.AtMostOnce {
			w.tasks[a.Allocation] = &task{kill: func() {}, ended: closed(), warned: true, settled: time.Now()}
		}
	}
}

// abandon returns the report of an allocation that this run will not carry on.
func (w *work) abandon(a events.AllocationView) *events.Complete {
	if exitCode, completed := w.node.Abandoned(a); completed {
		return &events.Complete{Allocation: a.Allocation, ExitCode: exitCode}
	}
	return &events.Complete{Allocation: a.Allocation, Stopped: true}
}

// match kills what is not among the allocations, and starts those that are new once the killed have ended.
func (w *work) match(ctx context.Context, covered time.Time, allocations []events.AllocationView) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.covered = covered
	wanted := make(map[events.AllocationID]bool, len(allocations))
	for _, a := range allocations {
		wanted[a.Allocation] = true
	}
	var dying []chan struct{}
	for id, t := range w.tasks {
		if !wanted[id] {
			t.kill()
			dying = append(dying, t.ended)
			delete(w.tasks, id)
		}
	}
	if len(dying) > 0 {
		w.cleared = w.afterAll(append(dying, w.cleared))
	}
	for _, a := range allocations {
		if t := w.tasks[a.Allocation]; t != nil {
			t.warn(a)
		} else {
			w.tasks[a.Allocation] = w.start(ctx, a)
		}
	}
}

// warn passes on that the allocation has been told to stop, if that is news.
func (t *task) warn(a events.AllocationView) {
	if a.Stopping != "" && !t.warned {
		t.warned = true
		t.warning <- a
	}
}

func (w *work) afterAll(ends []chan struct{}) chan struct{} {
	all := make(chan struct{})
	w.active.Go(func() {
		for _, ended := range ends {
			<-ended
		}
		close(all)
	})
	return all
}

func (w *work) start(ctx context.Context, a events.AllocationView) *task {
	t := w.launch(ctx, func(ctx context.Context, t *task) *events.Complete { return w.perform(ctx, a, t.warning) })
	t.warn(a)
	return t
}

// launch does a task's work once the killed have ended, and reports its end.
func (w *work) launch(ctx context.Context, do func(context.Context, *task) *events.Complete) *task {
	ctx, kill := context.WithCancel(ctx)
	t, cleared := &task{kill: kill, ended: make(chan struct{}), warning: make(chan events.AllocationView, 1)}, w.cleared
	w.active.Go(func() {
		<-cleared
		report := do(ctx, t)
		close(t.ended)
		if ctx.Err() == nil {
			w.report(ctx, report)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		if ctx.Err() == nil {
			t.settled = time.Now()
		}
	})
	return t
}

// perform runs an allocation, unless it has been killed or warned already, and returns the report of its end.
func (w *work) perform(ctx context.Context, a events.AllocationView, warning <-chan events.AllocationView) *events.Complete {
	if ctx.Err() != nil || a.Stopping != "" || len(warning) > 0 {
		return &events.Complete{Allocation: a.Allocation, Stopped: true}
	}
	report := &events.Complete{Allocation: a.Allocation}
	running, ended := context.WithCancel(ctx)
	var windingUp sync.WaitGroup
	windingUp.Go(func() {
		select {
		case view := <-warning:
			report.Stopped = w.node.Preempting != nil && running.Err() == nil && w.node.Preempting(running, view)
		case <-running.Done():
		}
	})
	report.ExitCode = w.node.RunView(ctx, a)
	ended()
	windingUp.Wait()
	return report
}

// running returns the list for a heartbeat, or nil, which says nothing.
//
// A list loses whatever old allocation it lacks, and the node may not have
// heard of one yet: the processor may be behind, or a broker that hangs may
// store the heartbeat long after it was sent. So there is a list only if the
// view is younger than maxAge, and shows something that the node will not run.
func (w *work) running(maxAge time.Duration) []events.AllocationID {
	w.mu.Lock()
	defer w.mu.Unlock()
	ids, disowns := make([]events.AllocationID, 0, len(w.tasks)), false
	for id, t := range w.tasks {
		if t.settled.IsZero() {
			ids = append(ids, id)
		} else if t.settled.Before(w.covered) {
			disowns = true
		}
	}
	if !disowns || time.Since(w.covered) >= maxAge {
		return nil
	}
	slices.Sort(ids)
	return ids
}

func (w *work) wait() { w.active.Wait() }
