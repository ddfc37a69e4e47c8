package trace

import "github.com/allot/allot/events"

// Job is a live request, in a log or in a simulation.
type Job struct {
	Request *events.Accepted
	Runs    *Runs
	// Course is as far as it has come. Real, if it is known, is as far as it really came by the end of the period.
	Course Course
	Real   *Course
	// Progress has each index that has been stopped, or told to stop.
	Progress map[int]Progress
	// Longest is its longest run that has ended and need not run again, in milliseconds.
	Longest events.Time
}

// Warn notes that an index has been told to stop.
func (j *Job) Warn(index int, reason events.StopReason, now events.Time) {
	p := j.Progress[index]
	p.Stopping, p.Warned = reason, now
	j.setProgress(index, p)
}

// Release notes that an index's allocation has ended.
func (j *Job) Release(index int, f *events.Released, now events.Time) {
	p := j.Progress[index]
	if !f.Requeued {
		j.Longest = max(j.Longest, (now - f.Started).Add(p.saved))
	}
	j.setProgress(index, p.after(f, j.Request, now))
}

func (j *Job) setProgress(index int, p Progress) {
	if j.Progress == nil {
		j.Progress = map[int]Progress{}
	}
	j.Progress[index] = p
}
