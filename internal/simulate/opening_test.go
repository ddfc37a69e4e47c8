package simulate

import (
	"strings"
	"testing"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace"
)

// morning has a queue that is held to half of the node.
var morning = []string{
	`0 config.ops {"node_timeout": 0, "queues": [{"name": "default", "max": {"cpu": 2}}]}`,
	`0 heartbeat.n1 {"resources": {"cpu": 4}}`,
	`0 request.joe {"id": "early", "resources": {"cpu": 2}}`,
	`0 request.joe {"id": "long", "resources": {"cpu": 2}}`,
	`10 complete.n1 {"allocation": "joe/early/0"}`,
	`20 request.joe {"id": "a", "resources": {"cpu": 2}}`,
	`30 request.joe {"id": "b", "resources": {"cpu": 2}}`,
	`1010 complete.n1 {"allocation": "joe/long/0"}`,
	`3010 complete.n1 {"allocation": "joe/a/0"}`,
	`3020 complete.n1 {"allocation": "joe/b/0"}`,
}

func TestAConfigTakesEffectOnTheRealState(t *testing.T) {
	named := []events.RequestID{"joe/early", "joe/long", "joe/a", "joe/b"}
	r := compare(t, logOver(t, trace.Period{From: 100_000}, morning...), named, "{}")[0]
	done := func(id events.RequestID, wait, real float64) RequestFigures {
		return RequestFigures{id, wait, "completed", &real, "completed"}
	}
	want(t, "requests", r.Requests, []RequestFigures{done("joe/early", 0, 0), done("joe/long", 10, 10), done("joe/a", 80, 990), done("joe/b", 980, 2980)})
	want(t, "jobs, duration and use", []float64{float64(r.Jobs), r.Duration, r.Utilisation["cpu"]}, []float64{3, 2920, 2.0 * (910 + 2000 + 10) / (4 * 2920)})
}

func TestThePeriodsEndStopsBothWaits(t *testing.T) {
	r := compare(t, logOver(t, trace.Period{From: 100_000, To: 500_000}, morning...), []events.RequestID{"joe/a", "joe/b"}, "{}")[0]
	want(t, "requests", r.Requests, []RequestFigures{{"joe/a", 80, "running", new(480.0), "waiting"}, {"joe/b", 470, "waiting", new(470.0), "waiting"}})
	want(t, "duration", r.Duration, 400)
}

func TestWhatAPeriodRefuses(t *testing.T) {
	log := logOver(t, trace.Period{From: 15_000, To: 25_000}, morning...)
	for message, options := range map[string]Options{
		"root.default would be removed, but it holds work": {Config: decode(t, `{"queues": [{"name": "other"}]}`)},
		"there is no request joe/c in":                     {Requests: []events.RequestID{"joe/c"}},
		"did you mean joe/a?":                              {Requests: []events.RequestID{"ann/a"}},
		"after the period's end":                           {Requests: []events.RequestID{"joe/b"}},
	} {
		if _, err := Play(log, options); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
}

func TestEarlierJobsOfATableOnlyWarmTheClusterUp(t *testing.T) {
	jobs := onFourProcessors(t, swfJob{1, 0, 4, 10, -1}, swfJob{1, 0, 4, 100, -1}, swfJob{1, 60, 2, 50, -1})
	jobs.Period.From = 50_000
	r := under(t, jobs, "")
	want(t, "jobs, waits, duration and use", []float64{float64(r.Jobs), r.MeanWait, r.Duration, r.Utilisation["cpu"]}, []float64{2, (10 + 50) / 2, 110, (240 + 100) / 440.0})
}
