package trace

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot/allot/events"
)

// instant is added to work that was stopped, since it would have gone on, and at equal times work ends before anything stops it.
const instant = events.Duration(time.Millisecond)

// recorder learns from a log's decisions how the work of each request ran.
type recorder struct {
	live    map[events.RequestID]*liveRequest
	running map[events.AllocationID]*attempt
	// ended has the length of each run that ended. latest has that of each request's last run that started.
	ended  []events.Duration
	latest map[*Runs]events.Duration
}

type liveRequest struct {
	body *events.Request
	runs *Runs
	// replaced has the progress that each index has saved, while it waits to take up its run again.
	replaced map[int]events.Duration
	newest   events.AllocationID
}

// attempt is an allocation that runs.
type attempt struct {
	saved            events.Duration
	stopping         events.StopReason
	warned, deadline events.Time
}

func newRecorder() *recorder {
	return &recorder{live: map[events.RequestID]*liveRequest{}, running: map[events.AllocationID]*attempt{}, latest: map[*Runs]events.Duration{}}
}

// follow takes each decision, with the kind of its input and the trace's newest entry.
func (c *recorder) follow(d *events.Decision, cause events.InputKind, newest *Entry) {
	switch f := d.Fact.(type) {
	case *events.Accepted:
		c.live[f.Request] = &liveRequest{body: newest.Body.(*events.Request), runs: newest.Runs, replaced: map[int]events.Duration{}}
	case *events.Allocated:
		c.start(c.live[f.Request], f)
	case *events.Preempting:
		a := c.running[f.Allocation]
		a.stopping, a.warned, a.deadline = f.Reason, d.Time, f.Deadline
	case *events.Released:
		c.end(c.live[f.Request], f, d.Time, cause)
		delete(c.running, f.Allocation)
	case *events.Finished:
		delete(c.live, f.Request)
	}
}

func (c *recorder) start(r *liveRequest, f *events.Allocated) {
	if r.runs.ByIndex == nil {
		r.runs.ByIndex = map[int]*Record{}
	}
	record := cmp.Or(r.runs.ByIndex[*f.Index], &Record{})
	saved, resumes := r.replaced[*f.Index]
	if !resumes {
		record.Runs = append(record.Runs, Run{Lasts: Forever})
	}
	delete(r.replaced, *f.Index)
	r.runs.ByIndex[*f.Index], r.newest = record, f.Allocation
	c.running[f.Allocation], c.latest[r.runs] = &attempt{saved: saved}, Forever
}

func (c *recorder) end(r *liveRequest, f *events.Released, now events.Time, cause events.InputKind) {
	a, record := c.running[f.Allocation], r.runs.ByIndex[*f.Index]
	run, reached := &record.Runs[len(record.Runs)-1], a.saved+Between(f.Started, now)
	if a.stopping != "" {
		record.Stops = append(record.Stops, a.tookToStop(now))
	}
	switch {
	case cause == events.InputUpdate && f.Reason == events.ReleaseReleased:
		// Leave it running for ever, since the update will release it again. If it had already ended, the update would release another allocation.
		r.replaced[*f.Index] = a.saved
	case EndsRun(f):
		run.end(f, reached, cause)
		c.noteLength(r, f, reached)
	case KeepsProgress(r.body, a.stopping):
		r.replaced[*f.Index] = reached
	default:
		r.replaced[*f.Index], run.Interrupted = a.saved, append(run.Interrupted, reached+instant)
	}
}

func (a *attempt) tookToStop(now events.Time) events.Duration {
	if now >= a.deadline {
		return Forever
	}
	return Between(a.warned, now)
}

func (r *Run) end(f *events.Released, reached events.Duration, cause events.InputKind) {
	r.Lasts, r.ExitCode, r.FailedToStart, r.Cancelled = reached, f.ExitCode, f.FailedToStart, f.Reason == events.ReleaseCancelled
	if f.Overran {
		r.ExitCode = cmp.Or(r.ExitCode, 1)
	}
	if f.Reason != events.ReleaseCompleted && cause != events.InputRelease {
		r.Lasts += instant
	}
}

func (c *recorder) noteLength(r *liveRequest, f *events.Released, length events.Duration) {
	switch {
	case f.FailedToStart && f.Allocation == r.newest:
		delete(c.latest, r.runs)
	case f.FailedToStart:
	case f.Allocation == r.newest:
		c.latest[r.runs] = length
		fallthrough
	default:
		c.ended = append(c.ended, length)
	}
}

// guessRuns gives each request a run for its indexes that never started. It reports whether there are any requests.
func (c *recorder) guessRuns(entries []Entry) (found bool) {
	median := Forever
	slices.Sort(c.ended)
	if len(c.ended) > 0 {
		median = c.ended[len(c.ended)/2]
	}
	for _, e := range entries {
		if request, ok := e.Body.(*events.Request); ok {
			guess, started := c.latest[e.Runs]
			if !started {
				guess = cmp.Or(request.Estimate, median)
			}
			e.Runs.Other, found = Run{Lasts: guess}, true
		}
	}
	return found
}

// Between returns the time from one moment to a later one.
func Between(from, to events.Time) events.Duration { return events.Duration(to-from) * instant }
