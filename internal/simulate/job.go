package simulate

import (
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace"
)

// job is a live request.
type job struct {
	request *events.Request
	ask     events.Resources
	runs    *trace.Runs
	// resumes has how far each index has got that has run before.
	resumes map[int]progress
	started bool

	// tallies are the three that the job counts in: the whole run's, its queue's and its GPU size's.
	tallies                           [3]*tally
	count, running, ended, maxRunning int
	blocked                           bool

	// arrived is when it was submitted or, if it was blocked, unblocked.
	arrived, lastStart events.Time
	waits              bool
	waitingSince       events.Time
	// waited is the total time that any of its allocations was waiting. longest is its longest run. Both are in milliseconds.
	waited, longest events.Time
	// expectedStart is the forecast that was taken when it was submitted, until it starts.
	expectedStart events.Time
}

// waitsForRoom leaves out the waits that the job itself has asked for.
func (j *job) waitsForRoom() bool {
	atMaxRunning := j.maxRunning > 0 && j.running >= j.maxRunning
	return j.count > j.running+j.ended && (!j.request.Gang || j.running == 0) && !j.blocked && !atMaxRunning
}

// progress is how far an index is through what the trace says of it.
type progress struct {
	// runs counts those that have ended, and interruptions those of the present one. Stops counts the times that it was told to stop.
	runs, interruptions, stops int
	// saved is how much of the present run it need not do again.
	saved events.Duration
}

// task is an allocation that runs.
type task struct {
	id    events.AllocationID
	node  string
	job   *job
	index int
	progress
	stopping events.StopReason

	// end is the input that it will cause. ends is when.
	end   ending
	ends  events.Time
	order int // of starting
}

// ending is a way in which a task ends.
type ending int

const (
	exits ending = iota
	stops
	// isReleased ends endless work that would be requeued at its time limit for ever.
	isReleased
)

// endsFirst orders tasks by when they end, and then by when they started.
func endsFirst(a, b *task) bool { return a.ends < b.ends || a.ends == b.ends && a.order < b.order }

func (t *task) run() trace.Run { return t.job.runs.Run(t.index, t.runs) }

// lasts returns how long the task runs if nothing stops it.
func (t *task) lasts() events.Duration {
	run := t.run()
	if run.Lasts == trace.Forever {
		return trace.Forever
	}
	if t.interruptions < len(run.Interrupted) {
		run.Lasts = max(run.Lasts, run.Interrupted[t.interruptions])
	}
	return max(0, run.Lasts-t.saved)
}

// after returns the progress of the task's index, once it has been released after running for some time.
func (t *task) after(f *events.Released, ran events.Duration) progress {
	p := t.progress
	switch {
	case trace.EndsRun(f):
		p = progress{runs: p.runs + 1, stops: p.stops}
	case trace.KeepsProgress(t.job.request, t.stopping):
		p.saved += ran
	default:
		p.interruptions++
	}
	return p
}
