package trace

import (
	"cmp"

	"github.com/allot/allot/events"
)

// Outcomes of a job, beside those of a request that has finished.
const (
	Rejected     events.Outcome = "rejected"
	StillBlocked events.Outcome = "blocked"
	StillWaiting events.Outcome = "waiting" // in whole or in part
	StillRunning events.Outcome = "running"
)

// Course follows the decisions about one job, real or simulated, and adds up its wait.
type Course struct {
	Queue string
	// Arrived is when it was submitted or, if it was blocked, unblocked. Changed is the time of the last decision.
	Arrived, Changed      events.Time
	Count, Running, Ended int
	// Blocked is true if it has never come to wait for room: it was rejected or skipped, or its block has not ended.
	Blocked, Started bool

	gang       bool
	maxRunning int
	waited     events.Time // up to Changed
	outcome    events.Outcome
}

// NewCourse begins the course of a request that has been accepted.
func NewCourse(f *events.Accepted, now events.Time) Course {
	return Course{Queue: f.Queue, Arrived: now, Changed: now, Count: f.Count, Blocked: f.Blocked, gang: f.Gang, maxRunning: f.MaxRunning}
}

// Refusal is the whole course of a request that was not accepted.
func Refusal(outcome events.Outcome, now events.Time) Course {
	return Course{Arrived: now, Changed: now, Blocked: true, outcome: outcome}
}

// Subject returns the request whose course a fact changes, or "".
func Subject(fact events.Fact) events.RequestID {
	switch f := fact.(type) {
	case *events.Unblocked:
		return f.Request
	case *events.Updated:
		return f.Request
	case *events.Cancelling:
		return f.Request
	case *events.Dropped:
		return f.Request
	case *events.Allocated:
		return f.Request
	case *events.Released:
		return f.Request
	case *events.Finished:
		return f.Request
	}
	return ""
}

// Follow takes a fact whose [Subject] is the job.
func (c *Course) Follow(fact events.Fact, now events.Time) {
	c.waited, c.Changed = c.Wait(now), now
	switch f := fact.(type) {
	case *events.Unblocked:
		c.Blocked, c.Arrived = false, now
	case *events.Updated:
		c.Count, c.maxRunning = f.Count, *cmp.Or(f.MaxRunning, &c.maxRunning)
	case *events.Cancelling:
		c.Count = c.Running + c.Ended
	case *events.Dropped:
		c.Count -= f.Count
	case *events.Allocated:
		c.Running, c.Started = c.Running+1, true
	case *events.Released:
		isSurplus := c.Ended+c.Running > c.Count // it runs again if the count is raised
		c.Running--
		if !f.Requeued && !isSurplus {
			c.Ended++
		} else if f.Requeued && c.gang {
			c.Ended = 0 // the members that were done run again with the rest
		}
	case *events.Finished:
		c.Count, c.outcome = 0, f.Outcome
	}
}

// Waits reports whether any part of the job waits for room. That leaves out the waits that the job itself has asked for.
func (c *Course) Waits() bool {
	atMaxRunning := c.maxRunning > 0 && c.Running >= c.maxRunning
	return c.Count > c.Running+c.Ended && (!c.gang || c.Running == 0) && !c.Blocked && !atMaxRunning
}

// Wait returns how long the job has waited by some time, in milliseconds. None of it may have started or stopped since then.
func (c *Course) Wait(by events.Time) events.Time {
	if c.Waits() || by < c.Changed {
		return max(0, c.waited+by-c.Changed)
	}
	return c.waited
}

// Outcome says how the job ended, or else what it is doing.
func (c *Course) Outcome() events.Outcome {
	switch {
	case c.outcome != "":
		return c.outcome
	case c.Blocked:
		return StillBlocked
	case c.Waits():
		return StillWaiting
	}
	return StillRunning
}
