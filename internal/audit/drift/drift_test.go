package drift_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/audit/drift"
	"github.com/allot/allot/internal/journal/logfile"
	"github.com/allot/allot/test/workload"
)

// script reads lines of the form "SECONDS KIND.SENDER BODY", after the nodes n1 and n2 have joined with 2 cpu each.
func script(lines ...string) (log []events.Message) {
	for i, line := range append([]string{`0 heartbeat.n1 {"resources":{"cpu":2}}`, `0 heartbeat.n2 {"resources":{"cpu":2}}`}, lines...) {
		fields := strings.SplitN(line, " ", 3)
		seconds, _ := strconv.Atoi(fields[0])
		log = append(log, events.Message{Seq: uint64(i + 1), Time: events.Time(1000 * seconds), Subject: "allot.in." + fields[1], Data: []byte(fields[2])})
	}
	return log
}

// watch runs a log under its own configs and under another, from the state after the first skip inputs.
func watch(t *testing.T, log []events.Message, config *events.Config, skip int) *drift.Watch {
	w, own, other := drift.NewWatch(), allocator.New(), allocator.NewWithConfig(config)
	for _, m := range log[:skip] {
		own.Step(m.Decode())
	}
	if skip > 0 {
		image := own.Image()
		image.Header.Config = config
		w.Open(image)
		var err error
		if other, err = allocator.Restore(image); err != nil {
			t.Fatal(err)
		}
	}
	for _, m := range log[skip:] {
		in := m.Decode()
		logged := own.Step(in)
		if in.Kind == events.InputConfig {
			in.Body = config
		}
		decisions := other.Step(in)
		w.Step(logfile.Place{Name: "log", Line: int(m.Seq)}, in, other.Position().Time, logged, decisions)
	}
	return w
}

func TestWhatEachReportMeans(t *testing.T) {
	const (
		packed  = `{"placement":"pack"}`
		one     = `{"placement":"pack","queues":[{"name":"default","max":{"cpu":1}}]}`
		brief   = `{"placement":"pack","preemption":{"grace":"1s"},"queues":[{"name":"default","max_run":"5s"}]}`
		a       = `0 request.joe {"id":"a","resources":{"cpu":1}}`
		b       = `0 request.joe {"id":"b","resources":{"cpu":1}}`
		again   = `0 request.joe {"id":"a","resources":{"cpu":1},"requeue_at_max_run":true}`
		aEnds   = `10 complete.n1 {"allocation":"joe/a/0"}`
		bEnds   = `20 complete.n1 {"allocation":"joe/b/0"}`
		bothRun = `15 heartbeat.n1 {"running":["joe/a/0","joe/b/0"]}`
	)
	under := func(config string, lines ...string) []events.Message {
		return script(append([]string{"0 config.root " + config}, lines...)...)
	}
	for name, c := range map[string]struct {
		log    []events.Message
		config string
		skip   int
		want   string
	}{
		"the same":            {under(packed, a, b, aEnds, bEnds), packed, 0, ""},
		"later":               {under(packed, a, b, aEnds, bEnds), one, 0, "log:7: .. joe/b/0 .. starts 10s later"},
		"earlier":             {under(one, a, b, aEnds, bEnds), packed, 0, "log:7: .. joe/b/0 .. starts 10s earlier"},
		"elsewhere":           {under(packed, a, b, aEnds, bEnds), `{"placement":"spread"}`, 0, "log:7: .. runs on n2, not on n1"},
		"released":            {under(packed, a, b, `5 release.joe {"allocation":"joe/b/0"}`), one, 0, "log:6: .. does not run then"},
		"never ran":           {under(one, a, b, bEnds), packed, 0, "log:6: .. which it did not in the log"},
		"a stray report":      {under(packed, a, b, `5 complete.n2 {"allocation":"joe/b/0"}`), one, 0, ""},
		"listed, and delayed": {under(packed, a, b, bothRun), one, 0, ""},
		"listed, and earlier": {under(one, a, b, aEnds, bothRun), packed, 0, "log:7: .. joe/b/0 .. earlier"},
		"not listed":          {under(one, a, b, `70 heartbeat.n1 {"running":["joe/a/0"]}`), packed, 0, "log:6: .. joe/b/0 .. did not in the log"},
		"killed":              {under(packed, a, "5 tick {}", "7 tick {}", aEnds), brief, 0, ""},
		"killed and requeued": {under(packed, again, "5 tick {}", "7 tick {}", aEnds), brief, 0, "log:7: .. to run again"},
		"not told to stop":    {under(brief, a, "5 tick {}", `5 complete.n1 {"allocation":"joe/a/0","stopped":true}`), packed, 0, "log:6: .. not told to stop"},
		"from a checkpoint":   {under(packed, a, b, aEnds, bEnds), one, 5, ""},
		"after a checkpoint":  {under(packed, a, b, aEnds, bEnds), one, 4, "log:7: .. 10s later"},
		"written for it":      {script(a, b, aEnds, bEnds), packed, 0, ""},
		"by a server":         {script(`0 tick {"open":true}`, a, b, aEnds, bEnds), packed, 0, "log:7: .. runs on n1, not on n2"},
		"config comes last":   {script(a, b, aEnds, bEnds, "30 config.root {}"), packed, 0, "log:6: .. runs on n1, not on n2"},
		"written for either":  {script(`0 maintenance.root {"node":"n2","mode":"cordon"}`, a, b, aEnds, bEnds), one, 0, "log:7: .. 10s later"},
	} {
		config := events.Message{Subject: "allot.in.config.root", Data: []byte(c.config)}.Decode().Body.(*events.Config)
		got := ""
		if d := watch(t, c.log, config, c.skip).End(); d != nil {
			got = d.Error()
		}
		for part := range strings.SplitSeq(c.want, " .. ") {
			if !strings.Contains(got, part) || (got == "") != (c.want == "") {
				t.Errorf("%s: got %q, want %q", name, got, c.want)
			}
		}
	}
}

func TestNoLogDriftsUnderItsOwnConfig(t *testing.T) {
	for seed := range uint64(10) {
		var log []events.Message
		config := &events.Config{}
		for _, m := range workload.Generate(seed, allocator.New().Step) {
			if body, ok := m.Decode().Body.(*events.Config); ok && len(log) == 0 {
				config = body
			} else if m.Header().Kind == events.InputConfig {
				break
			}
			log = append(log, m)
		}
		for _, skip := range []int{0, len(log) / 2} {
			if w := watch(t, log, config, skip); w.End() != nil || len(w.Outrun()) > 0 {
				t.Errorf("seed %d, from input %d: %s", seed, skip, fmt.Sprint(w.End(), w.Outrun()))
			}
		}
	}
}
