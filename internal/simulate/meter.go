package simulate

import (
	"math"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace"
)

// slowdownFloor is the least run time, in milliseconds, that a slowdown is divided by. It keeps very short jobs from dominating the mean.
const slowdownFloor = 10_000

// Why a job that was accepted is left out of the figures.
const (
	didNotFit    trace.Reason = "no room within its max_wait"
	withdrawn    trace.Reason = "cancelled before it started"
	skipped      trace.Reason = "skipped"
	neverStarted trace.Reason = "still waiting at the end"
)

func unstartedReason(outcome events.Outcome) trace.Reason {
	switch outcome {
	case events.OutcomeTimedOut:
		return didNotFit
	case events.OutcomeSkipped:
		return skipped
	}
	return withdrawn
}

// tally accumulates the figures of a set of jobs.
type tally struct {
	jobs, dropped, preemptions, overruns int
	waits, longestWait                   events.Time
	// slowdowns is a sum of whole millionths, so that it does not depend on the order of addition.
	slowdowns float64
	used      gauges
	// lost is the use of each resource by allocations that were then preempted, in the units of a gauge's area.
	lost map[string]float64
}

// tallies has a tally for each key that has been asked for.
type tallies[K comparable] map[K]*tally

func (t tallies[K]) of(key K) *tally {
	if t[key] == nil {
		t[key] = &tally{used: gauges{}, lost: map[string]float64{}}
	}
	return t[key]
}

// meter measures a run, from the first request to the last change.
type meter struct {
	now    events.Time
	starts int

	whole   tally
	byQueue tallies[string]
	byGPUs  tallies[GPUAsk]
	dropped trace.Drops
	// firstRejection is an example of why the config rejects the trace's requests.
	firstRejection string

	nodes    map[string]events.Resources
	capacity gauges
	waiting  gauge
	readings readings
}

func newMeter() *meter {
	return &meter{
		whole: tally{used: gauges{}, lost: map[string]float64{}}, byQueue: tallies[string]{}, byGPUs: tallies[GPUAsk]{}, dropped: trace.Drops{},
		nodes: map[string]events.Resources{}, capacity: gauges{},
	}
}

// at advances the meter to a time, unless it is already past it.
func (m *meter) at(now events.Time) *meter {
	for len(m.readings.all) > 0 && m.readings.next() <= now {
		m.readings.add(m.read(m.readings.next()))
	}
	m.now = max(m.now, now)
	return m
}

func (m *meter) read(at events.Time) reading {
	return reading{at, m.whole.used.areasAt(at), m.capacity.areasAt(at), m.waiting.areaAt(at)}
}

func (m *meter) resize(node string, resources events.Resources) {
	m.capacity.add(m.now, m.nodes[node], -1)
	m.capacity.add(m.now, resources, 1)
	m.nodes[node] = resources
}

func (m *meter) remove(node string) {
	m.resize(node, nil)
	delete(m.nodes, node)
}

// drop counts a request that was never accepted.
func (m *meter) drop(r *events.Request, why trace.Reason) {
	m.whole.dropped++
	m.byGPUs.of(gpuAskOf(r.Resources)).dropped++
	m.dropped[why]++
}

func (m *meter) reject(r *events.Request, rejected *events.Rejected) {
	m.drop(r, "rejected as "+trace.Reason(rejected.Code))
	if m.firstRejection == "" {
		m.firstRejection = string(rejected.Request) + ": " + rejected.Message
	}
}

func (m *meter) accept(f *events.Accepted, e *trace.Entry) *job {
	if len(m.readings.all) == 0 {
		m.readings = readings{all: []reading{m.read(m.now)}, gap: 1}
	}
	j := &job{request: e.Body.(*events.Request), ask: f.Resources, runs: e.Runs, maxRunning: f.MaxRunning, blocked: f.Blocked, arrived: m.now}
	j.tallies = [...]*tally{&m.whole, m.byQueue.of(f.Queue), m.byGPUs.of(gpuAskOf(f.Resources))}
	m.recount(j, f.Count)
	return j
}

func (m *meter) unblock(j *job) {
	j.blocked, j.arrived = false, m.now
	m.recount(j, j.count)
}

// recount sets how many allocations a job wants, and notes whether any of them waits.
func (m *meter) recount(j *job, count int) {
	j.count = count
	waits := j.waitsForRoom()
	switch {
	case waits && !j.waits:
		j.waitingSince = m.now
		m.waiting.add(m.now, 1)
	case j.waits && !waits:
		j.waited += m.now - j.waitingSince
		m.waiting.add(m.now, -1)
	}
	j.waits = waits
}

func (m *meter) start(j *job) {
	m.starts++
	j.running, j.lastStart, j.started = j.running+1, m.now, true
	m.recount(j, j.count)
	for _, t := range j.tallies {
		t.used.add(m.now, j.ask, 1)
	}
}

func (m *meter) stop(ended *task, f *events.Released) {
	j := ended.job
	j.running--
	if !f.Requeued {
		j.ended, j.longest = j.ended+1, max(j.longest, (m.now-f.Started).Add(ended.saved))
	} else if j.request.Gang {
		j.ended = 0 // the members that were done run again with the rest
	}
	m.recount(j, j.count)
	for _, t := range j.tallies {
		t.used.add(m.now, j.ask, -1)
		if f.Overran || f.Requeued && trace.KeepsProgress(j.request, ended.stopping) {
			t.overruns++
		} else if f.Reason == events.ReleasePreempted {
			t.preemptions++
			for name, amount := range j.ask {
				t.lost[name] += float64(amount) * float64(m.now-f.Started)
			}
		}
	}
}

// finish counts a job that has ended, or is still live when the run ends. A job that never started is dropped for the given reason.
func (m *meter) finish(j *job, unstarted trace.Reason) {
	m.recount(j, 0)
	if !j.started {
		m.dropped[unstarted]++
		for _, t := range j.tallies {
			t.dropped++
		}
		return
	}
	if j.running > 0 {
		j.longest = max(j.longest, m.now-j.lastStart)
	}
	slowdown := max(1, float64(m.now-j.arrived)/float64(max(j.longest, slowdownFloor)))
	for _, t := range j.tallies {
		t.jobs++
		t.waits, t.longestWait = t.waits+j.waited, max(t.longestWait, j.waited)
		t.slowdowns += math.Round(slowdown * 1e6)
	}
}
