package simulate

import (
	"cmp"
	"iter"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace"
)

// comparison judges runs of one trace alike, so that no config looks better for starving work, or for turning it away.
type comparison struct {
	// end is the latest of their ends. A distant max_wait does not put it off. recordedEnd is the end of what is known to have really happened.
	end, recordedEnd events.Time
	// turnedAway has the jobs that never came to wait for room in some run. Each has the earliest course on which it did, or nil.
	turnedAway map[events.RequestID]*trace.Course
}

// Compare returns the figures of some runs of one trace. A run can be compared only once.
func Compare(runs ...*Run) []*Result {
	c := comparison{turnedAway: map[events.RequestID]*trace.Course{}}
	for _, r := range runs {
		c.recordedEnd = min(r.trace.Last(), cmp.Or(r.trace.Period.To, never))
		c.end = max(c.end, c.recordedEnd, r.lastWork)
		for j := range r.allJobs() {
			if j.Course.Blocked {
				c.turnedAway[j.id] = nil
			}
		}
	}
	for _, r := range runs {
		for j := range r.allJobs() {
			c.noteArrival(j.id, &j.Course)
			if j.realStart != nil {
				c.noteArrival(j.id, &trace.Course{Arrived: j.submitted})
			} else if j.Real != nil {
				c.noteArrival(j.id, j.Real)
			}
		}
	}
	results := make([]*Result, len(runs))
	for i, r := range runs {
		results[i] = c.result(r)
	}
	return results
}

func (r *Run) allJobs() iter.Seq[*job] {
	return func(yield func(*job) bool) {
		for _, j := range r.meter.ended {
			if !yield(j) {
				return
			}
		}
		for _, j := range r.jobs {
			if !yield(j) {
				return
			}
		}
	}
}

func (c *comparison) noteArrival(id events.RequestID, course *trace.Course) {
	if earliest, matters := c.turnedAway[id]; matters && !course.Blocked && (earliest == nil || course.Arrived < earliest.Arrived) {
		c.turnedAway[id] = course
	}
}

// fate is what a job adds to the figures. Times are in milliseconds.
type fate struct {
	queue               string
	started, stillWaits bool
	// counts is false for a job that never came to wait for room, in any run or in reality.
	counts   bool
	wait     events.Time
	slowdown float64
	real     *events.Time
}

// judge counts the jobs of a run in its tallies, and returns the fates of those that were named.
func (c *comparison) judge(r *Run) map[*job]fate {
	// An id that was rejected may have been sent again, and counts once.
	counted := map[events.RequestID]bool{}
	for j := range r.allJobs() {
		if _, matters := c.turnedAway[j.id]; matters && !j.Course.Blocked {
			counted[j.id] = true
		}
	}
	named := map[*job]fate{}
	for j := range r.allJobs() {
		f := c.fateOf(j, r.trace.Period)
		if elsewhere := c.turnedAway[j.id]; elsewhere != nil && !counted[j.id] && !j.needless {
			c.charge(&f, j, elsewhere)
			counted[j.id] = true
		}
		for _, t := range r.meter.talliesOf(f.queue, j.gpus) {
			t.add(&f)
		}
		if r.named[j.id] == j {
			named[j] = f
		}
	}
	return named
}

func (c *comparison) fateOf(j *job, period trace.Period) fate {
	course := &j.Course
	f := fate{queue: course.Queue, started: course.Started, stillWaits: course.Waits(), counts: !course.Blocked, wait: course.Wait(c.end)}
	if j.realStart != nil {
		f.real = new(min(*j.realStart, cmp.Or(period.To, never)) - j.submitted)
	} else if j.Real != nil && !j.Real.Blocked {
		f.real = new(j.Real.Wait(c.recordedEnd))
	}
	end, longest := min(course.Changed, c.end), j.Longest
	if course.Running > 0 {
		end, longest = c.end, max(longest, c.end-j.lastStart)
	} else if course.Waits() {
		end = c.end
	}
	f.slowdown = max(1, float64(end-course.Arrived)/float64(max(longest, slowdownFloor)))
	if !course.Started {
		f.slowdown = worstSlowdown(f.wait)
	}
	return f
}

// charge has a job that a run turned away wait from when it arrived elsewhere, until the end or until its user gave up.
func (c *comparison) charge(f *fate, j *job, elsewhere *trace.Course) {
	until := c.end
	if j.Course.Outcome() == events.OutcomeCancelled {
		until = j.Course.Changed
	}
	f.queue, f.counts, f.wait = cmp.Or(f.queue, elsewhere.Queue), true, max(0, until-elsewhere.Arrived)
	f.slowdown = worstSlowdown(f.wait)
}

// worstSlowdown is the most that a job could have had, if it had started after some wait.
func worstSlowdown(wait events.Time) float64 { return 1 + float64(wait)/slowdownFloor }
