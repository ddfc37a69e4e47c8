package simulate

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace"
)

// lab records a log of random batch work, in which ticks come on time, and keeps its own count of what happened.
type lab struct {
	*rand.Rand
	cluster *allocator.Allocator
	log     strings.Builder
	now     events.Time
	agenda  []plannedInput

	cpuSeconds map[string]float64 // by queue
	kinds      map[string]int
}

type plannedInput struct {
	at     events.Time
	sender string
	body   events.Body
}

// within returns a span of up to some minutes. It is odd to the millisecond, so that few things happen at the same time.
func (l *lab) within(minutes int) events.Duration {
	return events.Duration(1+l.IntN(minutes*60_000)) * events.Duration(time.Millisecond)
}

func (l *lab) plan(at events.Time, sender string, body events.Body) {
	l.agenda = append(l.agenda, plannedInput{at, sender, body})
}

func (l *lab) planUser(user string) {
	var at events.Time
	for i := range 8 {
		at = at.Add(l.within(20))
		r := &events.Request{
			ID: fmt.Sprint(i), Resources: events.Resources{events.CPU: events.Unit, events.GPU: events.Unit * events.Quantity(l.IntN(2))},
			Indexes: fmt.Sprintf("3-%d:2", 3+l.IntN(8)), Retries: l.IntN(3), Gang: l.IntN(5) == 0, Grace: new(l.within(2)), Estimate: l.within(30),
		}
		id := events.NewRequestID(user, r.ID)
		switch l.IntN(6) {
		case 0:
			r.MaxRun, r.RequeueAtMaxRun = l.within(10), l.IntN(2) == 0
		case 1:
			r.NotBefore = at.Add(l.within(20))
			l.plan(at.Add(l.within(40)), user, &events.Update{Request: id, Unblock: true})
		case 2:
			l.plan(at.Add(l.within(10)), user, &events.Cancel{Request: id, Graceful: l.IntN(3) > 0})
		case 3:
			r.Gang, r.MaxRunning = false, 1
		}
		if i > 0 && l.IntN(2) == 0 {
			r.After = []events.Dependency{{Request: fmt.Sprint(i - 1), On: []events.Condition{events.OnSuccess, events.OnFailure, events.OnAny}[l.IntN(3)]}}
		}
		l.plan(at, user, r)
	}
}

func (l *lab) planNode(node string) {
	size := events.Resources{events.CPU: 3 * events.Unit, events.GPU: 2 * events.Unit}
	l.plan(0, node, &events.Heartbeat{Resources: size})
	at := events.Time(0).Add(l.within(60))
	from := at.Add(l.within(20))
	until := from.Add(l.within(30))
	switch gpus := [][]int{nil, {1}}[l.IntN(2)]; l.IntN(3) {
	case 0:
		l.plan(at, "ops", &events.Maintenance{Node: node, Mode: events.ModeDrain, GPUs: gpus, From: from, Until: until})
	case 1:
		l.plan(at, "ops", &events.Booking{ID: node, Nodes: []string{node}, Users: []string{"ann"}, From: from, Until: until})
	case 2:
		l.plan(from, node, &events.Heartbeat{Unhealthy: &events.Unhealthy{GPUs: gpus}})
		l.plan(until, node, &events.Heartbeat{Resources: size})
	}
}

func (l *lab) send(sender string, body events.Body) {
	m := events.Message{Seq: l.cluster.Position().Seq + 1, Time: l.now, Subject: events.DefaultCluster.InputSubject(body.Kind(), sender), Data: events.Encode(body)}
	text, _ := json.Marshal(body)
	fmt.Fprintf(&l.log, `{"time": %d, "subject": %q, "body": %s}`+"\n", m.Time, m.Subject, text)
	for _, d := range l.cluster.Step(m.Decode()) {
		l.kinds[string(d.Fact.Kind())]++
		switch f := d.Fact.(type) {
		case *events.Allocated:
			end := &events.Complete{Allocation: f.Allocation, ExitCode: l.IntN(6) / 5, FailedToStart: l.IntN(15) == 0}
			l.plan(l.now.Add(l.within(12)), f.Node, end)
		case *events.Preempting:
			l.kinds[string(f.Reason)]++
			l.plan(l.now.Add(l.within(2)), f.Node, &events.Complete{Allocation: f.Allocation, Stopped: true})
		case *events.Released:
			l.cpuSeconds[f.Queue] += seconds(l.now - f.Started)
			l.agenda = slices.DeleteFunc(l.agenda, func(in plannedInput) bool {
				c, ok := in.body.(*events.Complete)
				return ok && c.Allocation == f.Allocation
			})
		case *events.Finished:
			l.kinds[string(f.Outcome)]++
		}
	}
}

const labRules = `"half_life": "1h", "reserve_after": "30d", "mappings": [{"user": "*", "queue": "%user"}], "queues": [{"name": "ann"}, {"name": "bob"}]}`

func recordLab(t *testing.T, seed uint64, kinds map[string]int) *lab {
	l := &lab{Rand: rand.New(rand.NewPCG(seed, 0)), cluster: allocator.New(), cpuSeconds: map[string]float64{}, kinds: kinds}
	config, err := events.DecodeConfig([]byte(`{"node_timeout": 0, ` + labRules))
	check(t, err)
	l.send("ops", config)
	for _, node := range []string{"a", "b", "c"} {
		l.planNode(node)
	}
	l.planUser("ann")
	l.planUser("bob")
	for {
		slices.SortStableFunc(l.agenda, func(a, b plannedInput) int { return int(a.at - b.at) })
		switch due := l.cluster.Due().Wait; {
		case due != 0 && (len(l.agenda) == 0 || due < l.agenda[0].at):
			l.now = max(l.now, due)
			l.send("", &events.Tick{})
		case len(l.agenda) == 0:
			return l
		default:
			next := l.agenda[0]
			l.now, l.agenda = next.at, l.agenda[1:]
			l.send(next.sender, next.body)
		}
	}
}

func TestALogOfBatchWorkRepeatsItself(t *testing.T) {
	kinds := map[string]int{}
	for seed := range uint64(40) {
		l := recordLab(t, seed, kinds)
		log := parse(t, l.log.String())
		r := under(t, log, `{"node_timeout": 1, `+labRules) // which is not the log's own, so the simulation sends its own ticks
		got := map[string]float64{}
		for _, q := range r.Queues {
			if used := q.Utilisation["cpu"] * 9 * r.Duration; used > 0 {
				got[q.Queue] = used
			}
		}
		want(t, fmt.Sprint("seed ", seed, ": cpu-seconds"), got, l.cpuSeconds)
		if other := under(t, log, `{"queues": [{"name": "default", "max": {"cpu": 5}}]}`); other.Jobs+other.Dropped != 16 {
			t.Errorf("seed %d: another config has %d jobs and drops %v", seed, other.Jobs, other.DroppedByReason)
		}
	}
	for _, kind := range []string{"unblocked", "cancelling", "booking", "drain", "max_run", "skipped", "failed"} {
		if kinds[kind] == 0 {
			t.Errorf("no log had %s", kind)
		}
	}
}

func TestADependencyOutlivesTheAllocatorsMemory(t *testing.T) {
	// In the log, the first request waits two hours for a queue's max. Without that, it is long forgotten when the others come.
	log := logOf(t,
		`0 config.ops {"queues": [{"name": "default", "max": {"cpu": 1}}]}`,
		`0 heartbeat.n1 {"resources": {"cpu": 4}}`,
		`0 request.ann {"id": "long", "resources": {"cpu": 1}}`,
		`0 request.joe {"id": "first", "resources": {"cpu": 1}}`,
		`7000 request.joe {"id": "then", "resources": {"cpu": 1}, "after": [{"request": "first"}]}`,
		`7000 request.joe {"id": "else", "resources": {"cpu": 1}, "after": [{"request": "first", "on": "failure"}]}`,
		`7000 request.joe {"id": "typo", "resources": {"cpu": 1}, "after": [{"request": "frist"}]}`,
		`7200 complete.n1 {"allocation": "ann/long/0"}`,
		`7210 complete.n1 {"allocation": "joe/first/0"}`,
		`7220 complete.n1 {"allocation": "joe/then/0"}`)
	own, wider := under(t, log, ""), under(t, log, "{}")
	want(t, "waits, without the time spent blocked", []float64{own.MeanWait, wider.MeanWait}, []float64{7200 / 3, 0})
	for _, r := range []*Result{own, wider} {
		want(t, "dropped", r.DroppedByReason, trace.Drops{skipped: 1, "its after named an unknown request": 1})
	}
}

func TestWorkThatIsRequeuedAtItsTimeLimitGoesOnFromThere(t *testing.T) {
	log := logOf(t,
		`0 config.ops {"queues": [{"name": "default", "max_run": 100}]}`,
		`0 heartbeat.n1 {"resources": {"cpu": 2}}`,
		`0 request.joe {"id": "a", "resources": {"cpu": 1}, "requeue_at_max_run": true}`,
		`100 tick {"spare_nodes": true}`,
		`102 complete.n1 {"allocation": "joe/a/0", "stopped": true}`,
		`152 complete.n1 {"allocation": "joe/a/1"}`)
	for config, overruns := range map[string]float64{"": 1, "{}": 0, `{"queues": [{"name": "default", "max_run": 40}]}`: 3} {
		r := under(t, log, config)
		want(t, config, []float64{r.Duration, float64(r.Overruns), float64(r.Preemptions)}, []float64{152, overruns, 0})
	}
}

func TestEndlessWorkIsNotRequeuedForEver(t *testing.T) {
	r := under(t, logOf(t,
		`0 heartbeat.n1 {"resources": {"cpu": 1}}`,
		`0 request.joe {"id": "a", "resources": {"cpu": 1}, "max_run": 100, "requeue_at_max_run": true}`), "")
	want(t, "duration", r.Duration, 100)
}

func TestALostNodeCountsTowardsMaxLosses(t *testing.T) {
	log := logOf(t,
		`0 heartbeat.n1 {"resources": {"cpu": 1}}`,
		`0 request.joe {"id": "a", "resources": {"cpu": 1}}`,
		`60 heartbeat.n2 {"resources": {"cpu": 1}}`,
		`70 tick {}`,
		`100 complete.n2 {"allocation": "joe/a/1"}`)
	used := func(config string) float64 { return under(t, log, config).Utilisation["cpu"] * (70 + 40) }
	want(t, "cpu-seconds", []float64{used(""), used(`{"max_losses": 1}`)}, []float64{70 + 30, 70})
}
