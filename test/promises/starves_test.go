package promises

import (
	"slices"
	"testing"

	"github.com/allot/allot/events"
)

// Each job that fits the empty cluster and has some guarantee finishes, while streams of other work go on.
func TestNothingStarves(t *testing.T) {
	besiegedOrOversized := func(seed uint64) *story { return []func(uint64) *story{besieged, oversized}[seed%2](seed) }
	check(t, besiegedOrOversized, allFinish, "finished", "finished after waiting ten minutes", "finished though larger than its guarantee")
}

func allFinish(w *world) judge {
	deadline := epoch + w.patience()
	covered := func(r *request) bool { return r.stream == nil && r.leaf.guarantee != amounts{} && w.fitsEmpty(r) }
	return judge{
		before: func(step []events.Decision) {
			if f, ends := step[0].Fact.(*events.Finished); ends && covered(w.request(f.Request)) {
				w.countFinished(w.request(f.Request))
			}
		},
		done: func() bool {
			i := slices.IndexFunc(w.requests, covered)
			if i >= 0 && w.now > deadline {
				w.fail("a request starves", "%s has not finished", w.requests[i].id())
			}
			return i < 0 && w.arrived == len(w.jobs)
		},
	}
}

func (w *world) countFinished(r *request) {
	w.judged["finished"]++
	if w.now > epoch+r.at+r.run+10*minute {
		w.judged["finished after waiting ten minutes"]++
	}
	if w.preempts && w.timesGuarantee(&r.job) > 1 {
		w.judged["finished though larger than its guarantee"]++
	}
}

// timesGuarantee is a job's size over its leaf's guarantee, rounded up. With no guarantee of what it asks for, it is that of the whole cluster.
func (w *world) timesGuarantee(j *job) events.Time {
	for _, size := range []amounts{j.size(), w.total} {
		var times int64
		for i, guarantee := range w.leaves[j.queue].guarantee {
			if guarantee > 0 {
				times = max(times, (size[i]+guarantee-1)/guarantee)
			}
		}
		if times > 0 {
			return events.Time(times)
		}
	}
	return 1
}

// patience is several times what it would take to run, one at a time and at the rate of their guarantees,
// all the jobs and all the streams' work that can be ahead of them.
func (w *world) patience() events.Time {
	all, longest := slices.Clone(w.jobs), events.Time(0)
	for _, st := range w.streams {
		all = append(all, slices.Repeat([]job{st.job}, st.backlog+1)...)
	}
	for _, j := range all {
		longest = max(longest, j.run, j.estimate)
	}
	patience := 12 * hour
	if slices.ContainsFunc(w.jobs, func(j job) bool { return w.leaves[j.queue].ordering == events.OrderingShort }) {
		patience += 2 * day // for so long, later work may rank ahead
	}
	for _, j := range all {
		patience += 4 * longest * events.Time(j.count/j.members()) * w.timesGuarantee(&j)
	}
	return patience
}
