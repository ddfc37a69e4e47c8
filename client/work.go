package client

import (
	"context"
	"slices"
	"sync"

	"github.com/allot/allot/events"
)

// work is what a node runs.
type work struct {
	run    func(context.Context, events.Allocated) int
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
	// settled is true once the node has no more to do or say about it.
	settled bool
}

func newWork(run func(context.Context, events.Allocated) int, report func(context.Context, *events.Complete)) *work {
	return &work{run: run, report: report, tasks: map[events.AllocationID]*task{}, cleared: closed()}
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
		w.tasks[a.Allocation] = &task{kill: func() {}, ended: closed(), settled: true}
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
		if w.tasks[a.Allocation] == nil {
			w.tasks[a.Allocation] = w.start(ctx, a.Allocated)
		}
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

func (w *work) start(ctx context.Context, a events.Allocated) *task {
	ctx, kill := context.WithCancel(ctx)
	t, cleared := &task{kill: kill, ended: make(chan struct{})}, w.cleared
	w.active.Go(func() {
		<-cleared
		report := &events.Complete{Allocation: a.Allocation}
		if ctx.Err() == nil {
			report.ExitCode = w.run(ctx, a)
		}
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
