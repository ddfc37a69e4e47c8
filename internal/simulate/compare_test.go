package simulate

import (
	"testing"

	"github.com/allot/allot/events"
)

const capped = `{"queues": [{"name": "default", "max": {"cpu": 1}}]}`

func waitsOf(f Figures) []float64 { return []float64{float64(f.NeverStarted), f.MeanWait, f.MaxWait} }

func TestAJobThatNeverStartsWaitsUntilTheLastInput(t *testing.T) {
	r := under(t, logOf(t,
		`0 heartbeat.n1 {"resources": {"cpu": 4, "gpu": 2}}`,
		`0 request.joe {"id": "small", "resources": {"cpu": 1}}`,
		`0 request.joe {"id": "large", "resources": {"cpu": 2, "gpu": 2}}`,
		`10 complete.n1 {"allocation": "joe/small/0"}`,
		`20 complete.n1 {"allocation": "joe/large/0"}`,
		`36000 heartbeat.n1 {}`), capped)
	want(t, "in all", waitsOf(r.Figures), []float64{1, 18_000, 36_000})
	want(t, "in its queue", waitsOf(r.Queues[0].Figures), []float64{1, 18_000, 36_000})
	want(t, "by GPUs", waitsOf(r.ByGPUs[1].Figures), []float64{1, 36_000, 36_000})
	want(t, "slowdown", r.MeanBoundedSlowdown, (1+3601)/2)
	want(t, "beside the real waits", r.Real, &RealWaits{Jobs: 2, SimulatedMeanWait: 18_000, SimulatedMaxWait: 36_000})
}

func TestWaitsThatEndWithoutAStart(t *testing.T) {
	log := logOf(t,
		`0 heartbeat.n1 {"resources": {"cpu": 2}}`,
		`0 request.joe {"id": "part", "count": 3, "resources": {"cpu": 1}}`,
		`0 request.joe {"id": "brief", "resources": {"cpu": 1}, "max_wait": 30}`,
		`0 request.joe {"id": "gone", "resources": {"cpu": 1}}`,
		`0 request.joe {"id": "later", "resources": {"cpu": 1}, "after": [{"request": "part"}]}`,
		`0 request.joe {"id": "typo", "resources": {"cpu": 1}, "queue": "nowhere"}`,
		`30 tick {"spare_nodes": true}`,
		`50 cancel.joe {"request": "joe/gone"}`,
		`100 heartbeat.n1 {}`)
	r := compare(t, log, []events.RequestID{"joe/part", "joe/brief", "joe/gone", "joe/later", "joe/typo"}, "")[0]
	want(t, "waits", waitsOf(r.Figures), []float64{2, (100 + 30 + 50) / 3, 100})
	want(t, "counts", []int{r.Jobs, r.Dropped, r.StillWaiting}, []int{1, 4, 1})
	same := func(id events.RequestID, wait float64, outcome events.Outcome) RequestFigures {
		return RequestFigures{id, wait, outcome, &wait, outcome}
	}
	want(t, "requests", r.Requests, []RequestFigures{
		same("joe/part", 100, "waiting"), same("joe/brief", 30, "timed_out"), same("joe/gone", 50, "cancelled"),
		same("joe/later", 0, "blocked"), same("joe/typo", 0, "rejected"),
	})
}

func TestADistantMaxWaitDoesNotPutOffTheEnd(t *testing.T) {
	r := under(t, logOf(t,
		`0 heartbeat.n1 {"resources": {"cpu": 1}}`,
		`0 request.joe {"id": "patient", "resources": {"cpu": 2}, "max_wait": "365d"}`,
		`0 request.joe {"id": "endless", "resources": {"cpu": 2}}`,
		`100 heartbeat.n1 {}`), "")
	want(t, "waits", waitsOf(r.Figures), []float64{2, 100, 100})
}

func TestNoConfigLooksBetterForStarvingOrRejecting(t *testing.T) {
	// Under the first config, the large job starts long after the others have run out of things to do.
	jobs := onFourProcessors(t, swfJob{1, 0, 1, 100, -1}, swfJob{1, 0, 4, 1000, -1}, swfJob{1, 0, 4, 10, -1})
	results := compare(t, jobs, nil, "{}", capped, `{"queues": [{"name": "default", "max_allocation": {"cpu": 1}}]}`)
	want(t, "served", waitsOf(results[0].Figures), []float64{0, 400, 1100})
	for _, r := range results[1:] {
		want(t, "not served", waitsOf(r.Figures), []float64{2, 740, 1110})
		want(t, "by queue", waitsOf(r.Queues[0].Figures), []float64{2, 740, 1110})
		if r.MeanBoundedSlowdown <= results[0].MeanBoundedSlowdown {
			t.Errorf("the slowdown is %v, against %v", r.MeanBoundedSlowdown, results[0].MeanBoundedSlowdown)
		}
	}
}

func TestDependentsOfStarvedWorkCountUnlessTheyAreNotNeeded(t *testing.T) {
	log := logOf(t,
		`0 heartbeat.n1 {"resources": {"cpu": 2}}`,
		`0 request.joe {"id": "first", "resources": {"cpu": 2}}`,
		`0 request.joe {"id": "else", "resources": {"cpu": 1}, "after": [{"request": "first", "on": "failure"}]}`,
		`4 complete.n1 {"allocation": "joe/first/0"}`,
		`100 heartbeat.n1 {}`)
	results := compare(t, log, []events.RequestID{"joe/else"}, "", capped, `{"queues": [{"name": "default", "max_run": 1}], "preemption": {"grace": 1}}`)
	for i, expected := range []RequestFigures{{Wait: 0, Outcome: "skipped"}, {Wait: 98, Outcome: "blocked"}, {Wait: 0, Outcome: "failed"}} {
		got := results[i].Requests[0]
		want(t, "else", RequestFigures{Wait: got.Wait, Outcome: got.Outcome}, expected)
	}
}

func TestARequestThatIsSentAgainCountsOnce(t *testing.T) {
	log := logOf(t,
		`0 config.ops {"queues": [{"name": "default", "state": "stopped"}]}`,
		`0 heartbeat.n1 {"resources": {"cpu": 1}}`,
		`0 request.joe {"id": "a", "resources": {"cpu": 1}}`,
		`10 config.ops {}`,
		`20 request.joe {"id": "a", "resources": {"cpu": 1}}`,
		`100 complete.n1 {"allocation": "joe/a/0"}`)
	for _, r := range compare(t, log, nil, "", "{}") {
		want(t, "waits", waitsOf(r.Figures), []float64{0, 0, 0})
	}
}
