package trace

import (
	"maps"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Opening is the real state at the moment from which a log is simulated.
type Opening struct {
	At    events.Time
	Image *state.Image
	Jobs  map[events.RequestID]Job
	// Indexes has that of each allocation that runs.
	Indexes map[events.AllocationID]int
	// Earlier has the requests that were rejected, or had finished, by then.
	Earlier map[events.RequestID]*Course
	// IsTrimmed is true if the log opens with a checkpoint. Earlier then goes back only to that.
	IsTrimmed bool
}

// opening returns the present state. The recorder goes on to learn how the work that it holds will run.
func (c *recorder) opening(at events.Time, image *state.Image, courses map[events.RequestID]*Course) *Opening {
	o := &Opening{At: at, Image: image, Jobs: map[events.RequestID]Job{}, Indexes: maps.Clone(c.indexes), Earlier: maps.Clone(courses)}
	for id, r := range c.live {
		job := r.Job
		job.Course, job.Progress = *r.Real, maps.Clone(r.Progress)
		o.Jobs[id] = job
		delete(o.Earlier, id)
	}
	return o
}

// restore takes up the work of a checkpoint.
func (c *recorder) restore(image *state.Image) {
	now := image.Header.Now
	running := map[events.RequestID][]state.AllocationImage{}
	for _, a := range image.Allocations {
		running[a.Request] = append(running[a.Request], a)
	}
	for i := range image.Requests {
		request := &image.Requests[i]
		allocations := running[request.Accepted.Request]
		r := c.accept(&request.Accepted, c.newRuns(request.Accepted.Estimate), restoredCourse(request, allocations, now))
		r.numbered = int(request.Progress.Ended)
		for _, a := range allocations {
			id, index := a.Request.Allocation(a.K), &a.Index
			if image.Header.Rules == 1 {
				index = nil
			}
			c.start(r, id, index)
			if a.Stopping != "" {
				c.warn(r, id, a.Stopping, now)
			}
		}
	}
}

// restoredCourse counts only a job's latest wait, since a checkpoint knows of no other. The allocations are those that run, the oldest first.
func restoredCourse(r *state.RequestImage, allocations []state.AllocationImage, now events.Time) *Course {
	c := NewCourse(&r.Accepted, now)
	c.Arrived, c.Running, c.Ended, c.Started = r.Progress.Submitted, len(allocations), int(r.Progress.Ended), r.Progress.Granted > 0
	if len(r.Accepted.After) > 0 || r.Accepted.NotBefore > 0 {
		c.Arrived = max(c.Arrived, r.Progress.Joined)
	}
	if r.Progress.Cancelling {
		c.Count = c.Running + c.Ended
	}
	switch since := r.Progress.WaitingSince; {
	case !c.Started && c.Waits():
		c.waited = now - c.Arrived
	case c.maxRunning > 0: // it may have waited only for itself
	case c.Waits():
		c.waited = now - since
	case c.Running > 0:
		c.waited = max(0, allocations[c.Running-1].Started-since)
	}
	return &c
}
