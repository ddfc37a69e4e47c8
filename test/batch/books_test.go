package batch

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot/allot/events"
)

// books follow each job through the decisions, and judge them by what the job asked for.
type books struct {
	jobs map[events.RequestID]*job
	// live has the oldest first.
	live []*job
	// seen counts cases by name, so that a test can tell that they came up.
	seen   map[string]int
	broken func(format string, args ...any)
}

// record is what has become of a job.
type record struct {
	indexes map[int]*history
	running int
	// freed is true once an update has dropped its after and not_before.
	blocked, freed, cancelled, dropped bool
	// settled is true once a member of a gang has settled whether it runs again.
	settled bool
	// failures counts the allocations that could not start, or exited with an error.
	failures   int
	finished   *events.Finished
	finishedAt events.Time
}

// history is what has become of an index. The members of a gang count their reruns together, in its first index.
type history struct {
	runs, retried, restarted int
	running, ended           bool
	done, failed             bool
}

func newBooks(broken func(string, ...any)) *books {
	return &books{jobs: map[events.RequestID]*job{}, seen: map[string]int{}, broken: broken}
}

func (b *books) record(fact events.Fact, now events.Time) {
	b.seen[string(fact.Kind())]++
	switch f := fact.(type) {
	case *events.Accepted:
		b.accept(b.jobs[f.Request], f)
	case *events.Unblocked:
		b.jobs[f.Request].blocked = false
	case *events.Dropped:
		b.jobs[f.Request].dropped = true
	case *events.Allocated:
		b.checkMayStart(b.jobs[f.Request], now)
		b.start(b.jobs[f.Request], f)
	case *events.Preempting:
		b.seen["stopped for "+string(f.Reason)]++
	case *events.Released:
		b.end(b.jobs[f.Request], f)
	case *events.Finished:
		b.conclude(b.jobs[f.Request], f, now)
	case *events.NodeChanged:
		if f.SetAside != nil {
			b.seen["set aside"]++
		}
	}
}

func (b *books) accept(j *job, f *events.Accepted) {
	j.indexes, j.blocked = map[int]*history{}, f.Blocked
	listed, _ := events.ParseIndexes(j.Indexes)
	for i := range j.Size() {
		if j.Indexes != "" {
			i = listed.At(i)
		}
		j.indexes[i] = &history{}
	}
	b.live = append(b.live, j)
}

func (b *books) checkMayStart(j *job, now events.Time) {
	switch {
	case !b.isReady(j, now):
		b.broken("%s starts before its dependencies or its not_before", j.id())
	case j.cancelled:
		b.broken("%s starts after it was cancelled", j.id())
	case j.MaxRunning > 0 && j.running >= j.MaxRunning:
		b.broken("%s runs more than its max_running of %d", j.id(), j.MaxRunning)
	case j.running+1 == j.MaxRunning:
		b.seen["at max_running"]++
	}
}

func (b *books) start(j *job, f *events.Allocated) {
	h := j.indexes[*f.Index]
	if h == nil || h.running || h.ended || f.Attempt != h.runs {
		b.broken("%s is attempt %d of index %d, which has the history %+v", f.Allocation, f.Attempt, *f.Index, h)
	}
	h.running, j.settled = true, false
	h.runs++
	j.running++
}

func (b *books) end(j *job, f *events.Released) {
	h := j.indexes[*f.Index]
	if h == nil || !h.running {
		b.broken("%s ends index %d, which does not run", f.Allocation, *f.Index)
	}
	interrupted := f.Reason == events.ReleaseLost || f.Reason == events.ReleasePreempted
	failed := f.Overran || f.Reason == events.ReleaseCompleted && f.ExitCode != 0
	if failed {
		j.failures++
	}
	if !j.settled && !j.cancelled && (failed || interrupted) {
		b.checkRerun(j, f, failed)
		j.settled = j.Gang
	}
	j.running--
	h.running, h.ended = false, !f.Requeued
	h.done = h.ended && f.Reason == events.ReleaseCompleted && !failed
	h.failed = h.ended && (failed || interrupted)
	if j.Gang && f.Requeued {
		for _, member := range j.indexes {
			member.ended, member.done = false, false
		}
	}
}

// checkRerun holds a run that has ended badly to the job's retries and requeue.
func (b *books) checkRerun(j *job, f *events.Released, failed bool) {
	h := j.indexes[*f.Index]
	if j.Gang {
		h = j.indexes[slices.Min(slices.Collect(maps.Keys(j.indexes)))]
	}
	switch requeues := *cmp.Or(j.Requeue, new(true)); {
	case !failed && f.Losses > 0 && requeues && !f.Requeued:
		b.seen["lost too often"]++
	case !failed && f.Requeued != requeues:
		b.broken("%s is interrupted, and requeued is %t", f.Allocation, f.Requeued)
	case !failed:
	case f.Overran && j.RequeueAtMaxRun:
		b.broken("%s fails by its time limit, though it asked to wait again", f.Allocation)
	case f.Requeued && f.FailedToStart && h.restarted < 2:
		h.restarted++
		b.seen["started elsewhere"]++
	case f.Requeued && h.retried < j.Retries:
		h.retried++
		b.seen["retried"]++
	case f.Requeued:
		b.broken("%s is run again, and has had its %d retries", f.Allocation, j.Retries)
	case h.retried+h.restarted < j.Retries:
		b.broken("%s is not run again, and has had only %d of its %d retries", f.Allocation, h.retried+h.restarted, j.Retries)
	}
}

func (b *books) conclude(j *job, f *events.Finished, now events.Time) {
	b.seen[string(f.Outcome)]++
	done, failed, ended := j.tally()
	switch skipped := f.Outcome == events.OutcomeSkipped; {
	case j.cancelled != (f.Outcome == events.OutcomeCancelled):
		b.broken("%s ends as %s, and cancelled is %t", j.id(), f.Outcome, j.cancelled)
	case skipped && !b.isDoomed(j):
		b.broken("%s is skipped, and its dependencies could still come true", j.id())
	case !skipped && !j.cancelled && !j.dropped && ended < j.Size():
		b.broken("%s has finished, and only %d of its %d indexes have ended", j.id(), ended, j.Size())
	case !j.cancelled && (f.Outcome == events.OutcomeCompleted) != (done == j.Size()):
		b.broken("%s ends as %s, with %d of %d done", j.id(), f.Outcome, done, j.Size())
	case j.Size() > 1 && !j.dropped && f.Tally == nil:
		b.broken("the array %s has no tally", j.id())
	case f.Tally != nil && (f.Tally.Done != done || f.Tally.Failed != failed.Len() || f.Tally.FailedIndexes != failed.String()):
		b.broken("%s has the tally %+v, but %d are done and these have failed: %s", j.id(), *f.Tally, done, failed)
	}
	j.finished, j.finishedAt = f, now
	b.live = slices.DeleteFunc(b.live, func(other *job) bool { return other == j })
}

func (j *job) tally() (done int, failed events.Indexes, ended int) {
	for _, index := range slices.Sorted(maps.Keys(j.indexes)) {
		switch h := j.indexes[index]; {
		case h.done:
			done++
		case h.failed:
			failed.Append(index)
		case !h.ended:
			continue
		}
		ended++
	}
	return done, failed, ended
}

func (b *books) isReady(j *job, now events.Time) bool {
	return j.freed || now >= j.NotBefore && !slices.ContainsFunc(j.After, func(d events.Dependency) bool {
		other := b.jobs[d.Of(j.user)]
		return other.finished == nil || !meets(d.On, other.finished.Outcome)
	})
}

func meets(on events.Condition, outcome events.Outcome) bool {
	switch on {
	case events.OnAny:
		return true
	case events.OnFailure:
		return outcome != events.OutcomeCompleted
	}
	return outcome == events.OutcomeCompleted
}

// isDoomed reports whether a job's dependencies can no longer come true.
func (b *books) isDoomed(j *job) bool {
	return !j.freed && slices.ContainsFunc(j.After, func(d events.Dependency) bool {
		other := b.jobs[d.Of(j.user)]
		return other.finished != nil && !meets(d.On, other.finished.Outcome)
	})
}

// checkBlocked is called after each step. Ticks come when they are due, so no block may outlast its cause.
func (b *books) checkBlocked(now events.Time) {
	for _, j := range b.live {
		switch {
		case j.blocked && b.isDoomed(j):
			b.broken("%s stays blocked, and can no longer start", j.id())
		case j.blocked == b.isReady(j, now):
			b.broken("blocked is %t of %s, and should not be", j.blocked, j.id())
		}
	}
}
