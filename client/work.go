package client

import (
	"context"
	"slices"
	"sync"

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
	// session is the one in which the tasks last matched the server's view.
	session context.Context
}

// task is an allocation that the server lists, whether or not it still runs.
type task struct {
	kill  context.CancelFunc
	ended chan struct{}
	// warning carries the one warning to stop, and warned is true once that is sent.
	warning chan events.AllocationView
	warned  bool
	// settled is true once the node has no more to do or say about it.
	settled bool
}

func newWork(node Node, report func(context.Context, *events.Complete)) *work {
	return &work{node: node, report: report, tasks: map[events.AllocationID]*task{}, cleared: closed()}
}

func closed() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}

// ignore keeps allocations from being started, or listed as running.
func (w *work) ignore(allocations []events.AllocationView) {
	w.mu.Lock()
	defer w.mu.Unlock()
	clear(w.tasks)
	for _, a := range allocations {
		w.tasks[a.Allocation] = &task{kill: func() {}, ended: closed(), warned: true, settled: true}
	}
}

// match kills what is not among the allocations, and starts those that are new once the killed have ended.
func (w *work) match(ctx, session context.Context, allocations []events.AllocationView) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.session = session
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
	ctx, kill := context.WithCancel(ctx)
	t, cleared := &task{kill: kill, ended: make(chan struct{}), warning: make(chan events.AllocationView, 1)}, w.cleared
	t.warn(a)
	w.active.Go(func() {
		<-cleared
		report := w.perform(ctx, a.Allocated, t.warning)
		close(t.ended)
		if ctx.Err() == nil {
			w.report(ctx, report)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		t.settled = ctx.Err() == nil
	})
	return t
}

// perform runs an allocation, unless it has been killed or warned already, and returns the report of its end.
func (w *work) perform(ctx context.Context, a events.Allocated, warning <-chan events.AllocationView) *events.Complete {
	if ctx.Err() != nil || len(warning) > 0 {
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
	report.ExitCode = w.node.Run(ctx, a)
	ended()
	windingUp.Wait()
	return report
}

// running returns the list for a heartbeat. After a reconnection it is nil, which
// says nothing, until the node has learned what was allocated while it was away.
func (w *work) running() []events.AllocationID {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.session == nil || w.session.Err() != nil {
		return nil
	}
	ids := make([]events.AllocationID, 0, len(w.tasks))
	for id, t := range w.tasks {
		if !t.settled {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func (w *work) wait() { w.active.Wait() }
