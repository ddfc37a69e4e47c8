package simulate

import (
	"maps"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace"
)

// Why a job did not start.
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

// meter measures a run, from the first request to the last change.
type meter struct {
	now events.Time

	whole   *tally
	byQueue tallies[string]
	byGPUs  tallies[GPUAsk]
	dropped trace.Drops
	// firstRejection is an example of why the config rejects the trace's requests.
	firstRejection string
	// ended has the jobs that have. What some of them waited depends on the runs that this one is compared with.
	ended []*job

	nodes    map[string]events.Resources
	capacity gauges
	waiting  gauge
	readings readings
}

func newMeter() *meter {
	return &meter{
		whole: newTally(), byQueue: tallies[string]{}, byGPUs: tallies[GPUAsk]{}, dropped: trace.Drops{},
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

// begin takes the first reading, unless that is done.
func (m *meter) begin() {
	if len(m.readings.all) == 0 {
		m.readings = readings{all: []reading{m.read(m.now)}, gap: 1}
	}
}

func (m *meter) read(at events.Time) reading {
	return reading{at, m.whole.used.areasAt(at), m.capacity.areasAt(at), m.waiting.areaAt(at)}
}

// isResized is false for a lost node, whose windows still begin and end.
func (m *meter) isResized(n *events.NodeDescription) bool {
	before, live := m.nodes[n.Node]
	return live && !maps.Equal(before, n.Resources)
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

// talliesOf returns those that a job counts in: the whole run's, its GPU size's, and its queue's if it has one.
func (m *meter) talliesOf(queue string, gpus GPUAsk) []*tally {
	if queue == "" {
		return []*tally{m.whole, m.byGPUs.of(gpus)}
	}
	return []*tally{m.whole, m.byGPUs.of(gpus), m.byQueue.of(queue)}
}

// add takes a live job.
func (m *meter) add(j *job) {
	m.begin()
	m.change(j, &trace.Course{})
}

// follow takes a fact whose [trace.Subject] is the job.
func (m *meter) follow(j *job, fact events.Fact) {
	before := j.Course
	j.Course.Follow(fact, m.now)
	m.change(j, &before)
}

// change brings the gauges up to date with a job's course.
func (m *meter) change(j *job, before *trace.Course) {
	if waits := oneIf(j.Course.Waits()) - oneIf(before.Waits()); waits != 0 {
		m.waiting.add(m.now, int64(waits))
	}
	if started := j.Course.Running - before.Running; started != 0 {
		for _, t := range m.talliesOf(j.Course.Queue, j.gpus) {
			t.used.add(m.now, j.Request.Resources, int64(started))
		}
	}
}

// stop notes how a task has ended.
func (m *meter) stop(ended *task, f *events.Released) {
	j := ended.job
	for _, t := range m.talliesOf(j.Course.Queue, j.gpus) {
		if f.Overran || f.Requeued && j.Progress[ended.index].IsKept(j.Request) {
			t.overruns++
		} else if f.Reason == events.ReleasePreempted {
			t.preemptions++
			for name, amount := range j.Request.Resources {
				t.lost[name] += float64(amount) * float64(m.now-max(f.Started, m.readings.all[0].at))
			}
		}
	}
}

// finish takes a job that has ended, and why it never started, if it did not.
func (m *meter) finish(j *job, unstarted trace.Reason) {
	if !j.Course.Started {
		m.dropped[unstarted]++
	}
	j.Request, j.Progress = nil, nil // which may be large
	m.ended = append(m.ended, j)
}
