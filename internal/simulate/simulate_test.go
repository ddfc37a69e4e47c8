package simulate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace"
)

const (
	strict = `{"queues": [{"name": "default", "ordering": "strict"}]}`
	easy   = `{"reserve_after": 0}`
	short  = `{"reserve_after": 0, "queues": [{"name": "default", "ordering": "short"}]}`
	defrag = `{"placement": "defrag"}`
	teams  = `"mappings": [{"user": "u1", "queue": "a"}, {"user": "u2", "queue": "b"}], "queues": [{"name": "a"}, {"name": "b"}]`
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-6)); diff != "" {
		t.Errorf("%s: %s", what, diff)
	}
}

// under runs a trace under a config or, if that is empty, under its own.
func under(t testing.TB, read *trace.Trace, config string) *Result {
	t.Helper()
	return compare(t, read, nil, config)[0]
}

// compare is like under, for some configs and some named requests.
func compare(t testing.TB, read *trace.Trace, named []events.RequestID, configs ...string) []*Result {
	t.Helper()
	var runs []*Run
	for _, config := range configs {
		run, err := Play(read, Options{User: "joe", Config: decode(t, config), Requests: named})
		check(t, err)
		runs = append(runs, run)
	}
	return Compare(runs...)
}

func decode(t testing.TB, config string) *events.Config {
	t.Helper()
	if config == "" {
		return nil
	}
	decoded, err := events.DecodeConfig([]byte(config))
	check(t, err)
	return decoded
}

func play(t testing.TB, read *trace.Trace, options Options) *Result {
	t.Helper()
	run, err := Play(read, options)
	check(t, err)
	return Compare(run)[0]
}

func parse(t *testing.T, text string) *trace.Trace {
	t.Helper()
	read, err := trace.Read("-", strings.NewReader(text), nil, trace.Period{})
	check(t, err)
	return read
}

type swfJob struct{ user, submit, size, run, estimate int }

func onFourProcessors(t *testing.T, jobs ...swfJob) *trace.Trace {
	text := "; MaxProcs: 4\n"
	for i, j := range jobs {
		text += fmt.Sprintf("%d %d -1 %d -1 -1 -1 %d %d -1 1 %d -1 -1 -1 -1 -1 -1\n", i, j.submit, j.run, j.size, j.estimate, j.user)
	}
	return parse(t, text)
}

// logOf takes lines of the form "SECONDS KIND.SENDER BODY".
func logOf(t *testing.T, lines ...string) *trace.Trace { return logOver(t, trace.Period{}, lines...) }

func logOver(t *testing.T, period trace.Period, lines ...string) *trace.Trace {
	var text strings.Builder
	for _, line := range lines {
		parts := strings.SplitN(line, " ", 3)
		fmt.Fprintf(&text, `{"time": %se3, "subject": "allot.in.%s", "body": %s}`+"\n", parts[0], parts[1], parts[2])
	}
	read, err := trace.Read("-", strings.NewReader(text.String()), nil, period)
	check(t, err)
	return read
}

func TestBackfillAgainstStrictOrder(t *testing.T) {
	jobs := onFourProcessors(t, swfJob{1, 0, 2, 100, 100}, swfJob{1, 10, 4, 100, 100}, swfJob{1, 20, 2, 5, 50}, swfJob{1, 20, 9, 5, 5})
	want(t, "strict", under(t, jobs, strict).Figures, Figures{
		Jobs: 3, Dropped: 1, MeanWait: (0 + 90 + 180) / 3, MaxWait: 180, MeanBoundedSlowdown: (1 + 1.9 + 18.5) / 3,
		Utilisation: map[string]float64{"cpu": 610.0 / (4 * 205)}, Allocated: map[string]float64{"cpu": 1},
	})
	want(t, "mean wait with backfill", under(t, jobs, easy).MeanWait, 90/3)
}

func TestCompletionsComeBeforeArrivals(t *testing.T) {
	// If the last job arrived first, the order short would put it ahead of the second.
	r := under(t, onFourProcessors(t, swfJob{1, 0, 4, 100, 100}, swfJob{1, 50, 4, 1000, 1000}, swfJob{1, 100, 4, 1, 1}), short)
	want(t, "longest wait", r.MaxWait, 1000)
}

func TestPreemptedWorkRunsAgainFromTheStart(t *testing.T) {
	jobs := onFourProcessors(t, swfJob{1, 0, 4, 1000, -1}, swfJob{2, 100, 2, 200, -1}, swfJob{3, 100, 1, 1, -1})
	r := under(t, jobs, `{"preemption": {"enabled": true, "after": 30, "grace": 15}, `+teams+`}`)
	a, b := r.Queues[0], r.Queues[1]
	want(t, "waits", []float64{a.MaxWait, b.MaxWait}, []float64{200, 30 + 15})
	want(t, "preemptions", []int{r.Preemptions, a.Preemptions, b.Preemptions}, []int{1, 1, 0})
	want(t, "duration, and slowdown with the lost work", []float64{r.Duration, a.MeanBoundedSlowdown}, []float64{1345, 1.345})
	want(t, "the user with no queue", r.DroppedByReason, trace.Drops{"rejected as not_found": 1})
	want(t, "wait without preemption", under(t, jobs, "{"+teams+"}").MaxWait, 900)
}

func TestMaxRunAndWorkThatNeverFits(t *testing.T) {
	r := under(t, onFourProcessors(t, swfJob{1, 0, 2, 1000, -1}, swfJob{1, 0, 3, 10, -1}),
		`{"queues": [{"name": "default", "max": "50%", "max_run": 100}]}`)
	want(t, "overruns, preemptions and duration", []int{r.Overruns, r.Preemptions, int(r.Duration)}, []int{1, 0, 115})
	want(t, "dropped", r.DroppedByReason, trace.Drops{neverStarted: 1})
}

func TestALogRepeatsItsPastAndTriesOtherConfigs(t *testing.T) {
	log := logOf(t,
		`0 config.ops {"queues": [{"name": "default", "max": "50%"}]}`,
		`0 heartbeat.n1 {"resources": {"cpu": 4}}`,
		`0 request.joe {"id": "a", "count": 2, "resources": {"cpu": 2}}`,
		`10 request.ann {"id": "a", "resources": {"cpu": 4}}`,
		`20 request.ann {"id": "broken"}`,
		`100 complete.n1 {"allocation": "joe/a/0"}`,
		`400 complete.n1 {"allocation": "joe/a/1"}`,
		`500 cancel.ann {"request": "ann/a"}`)
	own := under(t, log, "")
	want(t, "own waits and peak", []float64{own.MeanWait, own.MaxWait, own.Allocated["cpu"]}, []float64{(100 + 490) / 2, 490, 0.5})
	want(t, "own drops", own.DroppedByReason, trace.Drops{withdrawn: 1, "not a valid request": 1})
	wider := under(t, log, "{}")
	want(t, "jobs, and the wait behind the longer run", []float64{float64(wider.Jobs), wider.MaxWait}, []float64{2, 290})
}

func TestANodeLeavesOnlyIfItDidInTheLog(t *testing.T) {
	r := under(t, logOf(t,
		`0 heartbeat.n1 {"resources": {"cpu": 1}}`,
		`0 request.joe {"id": "a", "resources": {"cpu": 1}}`,
		`70 tick {}`,
		`100 heartbeat.n2 {"resources": {"cpu": 1}}`,
		`1100 complete.n2 {"allocation": "joe/a/1"}`), `{"node_timeout": 1}`)
	want(t, "wait, duration and use", []float64{r.MaxWait, r.Duration, r.Utilisation["cpu"]}, []float64{30, 1100, 1})
}

func TestALowerCountEndsNoMoreThanItDid(t *testing.T) {
	r := under(t, logOf(t,
		`0 heartbeat.n1 {"resources": {"cpu": 2}}`,
		`0 request.joe {"id": "a", "count": 2, "resources": {"cpu": 1}}`,
		`50 update.joe {"request": "joe/a", "count": 1}`,
		`100 heartbeat.n1 {}`), "")
	want(t, "use", r.Utilisation["cpu"], 0.75)
}

func TestWorkThatALowerCountEndedWaitsAgainAtAHigherOne(t *testing.T) {
	r := under(t, logOf(t,
		`0 heartbeat.n1 {"resources": {"cpu": 2}}`,
		`0 request.joe {"id": "a", "count": 2, "resources": {"cpu": 1}}`,
		`10 update.joe {"request": "joe/a", "count": 1}`,
		`20 request.joe {"id": "b", "resources": {"cpu": 1}}`,
		`30 update.joe {"request": "joe/a", "count": 2}`,
		`100 complete.n1 {"allocation": "joe/b/0"}`), "")
	want(t, "wait", r.MaxWait, 70)
}

func TestATimelineIsBoundedAndKeepsTheMeans(t *testing.T) {
	r := under(t, onFourProcessors(t, swfJob{1, 0, 1, 3_000_000, -1}, swfJob{1, 0, 4, 1_000_000, -1}), strict)
	var from, use, backlog float64
	for _, s := range r.Timeline {
		use, backlog, from = use+s.Use["cpu"]*(s.Until-from), backlog+s.Backlog*(s.Until-from), s.Until
	}
	want(t, "end and means", []float64{from, use / from, backlog / from}, []float64{4e6, 7.0 / 16, 0.75})
	if n := len(r.Timeline); n < maxSamples/2 || n > maxSamples {
		t.Errorf("there are %d samples", n)
	}
}
