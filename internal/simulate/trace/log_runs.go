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
	live map[events.RequestID]*liveRequest
	// indexes has that of each allocation that runs.
	indexes map[events.AllocationID]int
	// ended has the length of each run that ended. latest has that of each request's last run that started.
	ended  []events.Duration
	latest map[*Runs]events.Duration
	// estimates has every request.
	estimates map[*Runs]events.Duration
}

type liveRequest struct {
	Job
	newest events.AllocationID
	// putBack and numbered give indexes to the allocations of rules version 1, which has none.
	putBack  []int
	numbered int
}

func newRecorder() *recorder {
	return &recorder{
		live: map[events.RequestID]*liveRequest{}, indexes: map[events.AllocationID]int{},
		latest: map[*Runs]events.Duration{}, estimates: map[*Runs]events.Duration{},
	}
}

func (c *recorder) newRuns(estimate events.Duration) *Runs {
	runs := &Runs{ByIndex: map[int]*Record{}}
	c.estimates[runs] = estimate
	return runs
}

func (c *recorder) accept(f *events.Accepted, runs *Runs, real *Course) *liveRequest {
	c.live[f.Request] = &liveRequest{Job: Job{Request: f, Runs: runs, Real: real}}
	return c.live[f.Request]
}

// follow takes each decision other than an acceptance, with its input.
func (c *recorder) follow(d *events.Decision, in *events.Input) {
	switch f := d.Fact.(type) {
	case *events.Allocated:
		c.start(c.live[f.Request], f.Allocation, f.Index)
	case *events.Preempting:
		c.warn(c.live[f.Request], f.Allocation, f.Reason, d.Time)
	case *events.Released:
		c.end(c.live[f.Request], f, d.Time, in)
	case *events.Finished:
		delete(c.live, f.Request)
	}
}

func (c *recorder) start(r *liveRequest, id events.AllocationID, index *int) {
	if index == nil {
		index = new(r.number())
	}
	record := cmp.Or(r.Runs.ByIndex[*index], &Record{})
	if r.Progress[*index].runs == len(record.Runs) {
		record.Runs = append(record.Runs, Run{Lasts: Forever})
	}
	r.Runs.ByIndex[*index], r.newest = record, id
	c.indexes[id], c.latest[r.Runs] = *index, Forever
}

func (r *liveRequest) number() (index int) {
	if len(r.putBack) > 0 {
		slices.Sort(r.putBack)
		index, r.putBack = r.putBack[0], r.putBack[1:]
		return index
	}
	r.numbered++
	return r.numbered - 1
}

func (c *recorder) warn(r *liveRequest, id events.AllocationID, reason events.StopReason, now events.Time) {
	index := c.indexes[id]
	r.Warn(index, reason, now)
	record := r.Runs.ByIndex[index]
	record.Stops = append(record.Stops, Run{Lasts: Forever})
}

func (c *recorder) end(r *liveRequest, f *events.Released, now events.Time, in *events.Input) {
	index := c.indexes[f.Allocation]
	delete(c.indexes, f.Allocation)
	p, record := r.Progress[index], r.Runs.ByIndex[index]
	r.Release(index, f, now)
	run, endsRun := &record.Runs[len(record.Runs)-1], r.Progress[index].runs > p.runs
	if f.Index == nil && f.Requeued {
		r.putBack = append(r.putBack, index)
	}
	reached := p.saved + Between(f.Started, now)
	end, isOwn := ownEnd(f, in)
	end.Lasts, end.Recorded = reached, Moment{now, in.Seq}
	if p.Stopping != "" {
		stop, took := end, Between(p.Warned, now)
		// A member of a gang that completes as the gang stops must run again too.
		if isOwn && (end.isLoss() || !endsRun) {
			stop.Lasts, isOwn = took, false
		} else {
			stop = leastStop(f, took)
		}
		record.Stops[len(record.Stops)-1] = stop
	}
	if !isOwn {
		end = cutShort(f, reached)
	}
	switch {
	case in.Kind == events.InputUpdate && f.Reason == events.ReleaseReleased:
		// Leave it running for ever, since the update will release it again. If it had already ended, the update would release another allocation.
	case endsRun:
		end.Interrupted = run.Interrupted
		*run = end
		c.noteLength(r, f, reached)
	default:
		run.Interrupted = append(run.Interrupted, end)
	}
}

// ownEnd returns how an allocation ended, if the input reported that. Otherwise the allocator ended it, and will decide that again.
func ownEnd(f *events.Released, in *events.Input) (end Run, isOwn bool) {
	switch body := in.Body.(type) {
	case *events.Release:
		return Run{Ending: IsReleased}, body.Allocation == f.Allocation
	case *events.Heartbeat:
		return Run{Ending: Vanishes}, f.Reason == events.ReleaseLost && f.Node == in.Sender && !slices.Contains(body.Running, f.Allocation)
	case *events.Complete:
		end.ExitCode, isOwn = f.ExitCode, body.Allocation == f.Allocation
		if body.FailedToStart {
			end.Ending = FailsToStart
		} else if body.Stopped {
			end.Ending = Stops
		}
	}
	return end, isOwn
}

// leastStop is for work that was told to stop, and ended in another way some time later.
func leastStop(f *events.Released, took events.Duration) Run {
	if f.Reason == events.ReleasePreempted || f.Reason == events.ReleaseCancelled {
		return Run{Lasts: Forever}
	}
	return Run{Lasts: took + instant, Ending: Stops}
}

// cutShort returns the least that work would have done, had nothing stopped it.
func cutShort(f *events.Released, reached events.Duration) Run {
	run := Run{Lasts: reached + instant, ExitCode: f.ExitCode}
	if f.Overran {
		run.ExitCode = cmp.Or(run.ExitCode, 1)
	}
	if f.Reason == events.ReleaseCancelled {
		run.Ending = IsCancelled
	}
	return run
}

func (c *recorder) noteLength(r *liveRequest, f *events.Released, length events.Duration) {
	switch {
	case f.FailedToStart && f.Allocation == r.newest:
		delete(c.latest, r.Runs)
	case f.FailedToStart:
	case f.Allocation == r.newest:
		c.latest[r.Runs] = length
		fallthrough
	default:
		c.ended = append(c.ended, length)
	}
}

// guessRuns gives each request a run for its indexes that never started.
func (c *recorder) guessRuns() {
	median := Forever
	slices.Sort(c.ended)
	if len(c.ended) > 0 {
		median = c.ended[len(c.ended)/2]
	}
	for runs, estimate := range c.estimates {
		guess, started := c.latest[runs]
		if !started {
			guess = cmp.Or(estimate, median)
		}
		runs.Other = Run{Lasts: guess}
	}
}
