package naive

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/allot/allot/events"
)

// All in milliseconds. Never leaves room to add a duration.
const (
	second  events.Time = 1000
	minute              = 60 * second
	day                 = 24 * 60 * minute
	century             = 36_500 * day
	never   events.Time = 1 << 62
)

func millis(d events.Duration) events.Time { return events.Time(time.Duration(d).Milliseconds()) }

func duration(t events.Time) events.Duration {
	return events.Duration(time.Duration(min(t, century)) * time.Millisecond)
}

// completion is a run that exited with 0.
type completion struct {
	*request
	ran events.Time
}

func (r *request) namesApp() bool { return events.NewRequestID(r.user(), r.App) != r.Request }

// learnedRun is the median of the last three runs that are most like a request's, or 0.
func (a *Allocator) learnedRun(r *request) events.Time {
	ofUser := filter(a.completed, func(c completion) bool { return c.user() == r.user() })
	ofSize := filter(ofUser, func(c completion) bool { return maps.Equal(c.Resources, r.Resources) })
	ofApp := filter(ofSize, func(c completion) bool { return c.app() == r.app() && c.namesApp() && r.namesApp() })
	for _, group := range [][]completion{ofApp, ofSize, ofUser} {
		last := sorted(group[max(0, len(group)-3):], func(x, y completion) int { return cmp.Compare(x.ran, y.ran) })
		if len(last) > 0 {
			return (last[(len(last)-1)/2].ran + last[len(last)/2].ran) / 2
		}
	}
	return 0
}

// maxRun returns never if a request's queue has none, and it has none of its own.
func (a *Allocator) maxRun(r *request) events.Time {
	return min(a.queue(r.Queue).maxRun(), cmp.Or(millis(r.MaxRun), never))
}

func (q *queue) maxRun() events.Time {
	limit := inherited(q, func(q *queue) *events.Duration { return q.MaxRun })
	if limit == nil || *limit == 0 {
		return never
	}
	return millis(*limit)
}

func (a *Allocator) longestRun(r *request) events.Time { return min(never, a.maxRun(r)+a.graceOf(r)) }

func (a *Allocator) grace() events.Time { return millis(*a.config.Preemption.Grace) }

func (a *Allocator) graceOf(r *request) events.Time {
	return min(millis(*cmp.Or(r.Grace, a.config.Preemption.Grace)), a.queue(r.Queue).maxGrace())
}

func (q *queue) maxGrace() events.Time {
	return millis(*inherited(q, func(q *queue) *events.Duration { return q.MaxGrace }))
}

// knownRun returns a waiting request's expected run, or 0 if it has none.
func (a *Allocator) knownRun(r *request) events.Time {
	run := millis(r.Estimate)
	if run == 0 {
		run = a.learnedRun(r)
	}
	return min(max(run, r.leastRun), a.longestRun(r))
}

func (a *Allocator) expectedRun(r *request) events.Time {
	return cmp.Or(a.knownRun(r), min(day, a.longestRun(r)))
}

// window returns for how long a request with some expected run needs room. Without backfill, that is for ever.
func (a *Allocator) window(r *request, run events.Time) events.Time {
	if backfill := inherited(a.queue(r.Queue), func(q *queue) *bool { return q.Backfill }); backfill != nil && !*backfill {
		return never
	}
	return run
}

// endIfStarted returns when a request is taken to end if it starts now.
func (a *Allocator) endIfStarted(r *request) events.Time {
	return min(never, a.now+a.window(r, a.expectedRun(r)))
}

func (a *Allocator) hasOverrun(x *allocation) bool { return x.run == 0 || x.started+x.run < a.now }

// stretchedRun returns an allocation's expected run, doubled for as long as it has been outrun.
func (a *Allocator) stretchedRun(x *allocation) events.Time {
	run := cmp.Or(x.run, minute)
	for x.started+run < a.now {
		run = 2*run + minute
	}
	return run
}

// expectedEnd is in the past for work that is taken to be about to end.
func (a *Allocator) expectedEnd(x *allocation) events.Time {
	switch {
	case x.isStopping():
		return x.deadline
	case x.started+cmp.Or(x.run, minute) < a.now && a.now < x.dueUntil:
		return a.now - 1
	}
	return x.started + min(a.stretchedRun(x), a.longestRun(x.request))
}

// endsBy returns a test for the work that should have gone by some time.
func (a *Allocator) endsBy(at events.Time) func(*allocation) bool {
	return func(x *allocation) bool { return a.expectedEnd(x) <= at }
}

// surelyEndsBy is what lending counts on. Work that is about to end may run on, so none is gone by now.
func (a *Allocator) surelyEndsBy(x *allocation, at events.Time) bool {
	return max(a.expectedEnd(x), a.now+1) <= at
}

func (a *Allocator) endsOf(work []*allocation) (ends []events.Time) {
	for _, x := range work {
		ends = append(ends, a.expectedEnd(x))
	}
	return ends
}

// firstStretch returns the first time from now on after which something holds for a whole run, or never. It changes only at the given moments.
func (a *Allocator) firstStretch(moments []events.Time, run events.Time, holds func(events.Time) bool) events.Time {
	moments = distinct(append(filter(moments, func(at events.Time) bool { return at > a.now && at < never }), a.now))
	failing := slices.DeleteFunc(slices.Clone(moments), holds)
	for _, start := range moments {
		if !slices.ContainsFunc(failing, func(at events.Time) bool { return start <= at && at < start+run }) {
			return start
		}
	}
	return never
}
