package fix_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/projector/fix"
)

const (
	oneNode  = `heartbeat.a {"resources": {"cpu": 4, "gpu": 2}}` + "\n"
	twoNodes = oneNode + `heartbeat.b {"resources": {"cpu": 4}}` + "\n"
	small    = `request.joe {"id": "x", "resources": {"cpu": 1}}`
	place    = "--queue root.default --app x --partition default"
	// failedOnA leaves joe/x to be retried, and b, which it would rather use, full.
	failedOnA = oneNode + `request.joe {"id": "x", "resources": {"cpu": 4}, "retries": 1}
		heartbeat.b {"resources": {"cpu": 4}}
		request.bob {"id": "full", "resources": {"cpu": 3}}
		complete.a {"allocation": "joe/x/0", "exit_code": 1}`
)

func fixesOf(a *allocator.Allocator) []events.Fix {
	return fix.Find(a, "joe/x", fix.Asker{Cluster: events.DefaultCluster, Name: "joe"}).Fixes.Fixes
}

// starts sends a fix's inputs, and counts the allocations of its request that start.
func starts(a *allocator.Allocator, f events.Fix) (count int) {
	for _, in := range f.Inputs {
		for _, d := range a.Step(events.Message{Seq: a.Position().Seq + 1, Subject: in.Subject, Data: in.Body}.Decode()) {
			if allocated, ok := d.Fact.(*events.Allocated); ok && allocated.Request == f.Request {
				count++
			}
		}
	}
	return count
}

func TestEachReasonToWaitHasItsFix(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		log, text string
		commands  []string
	}{
		{oneNode + `request.joe {"id": "first", "resources": {"cpu": 1}}
			request.joe {"id": "x", "resources": {"cpu": 1}, "after": [{"request": "first"}], "not_before": 5000}`,
			"stop waiting for joe/first, and for its start time", []string{"allot update joe/x --unblock"}},

		{oneNode + `maintenance.ann {"node": "a", "mode": "cordon"}
			request.bob {"id": "first", "resources": {"cpu": 1}}
			request.joe {"id": "second", "resources": {"cpu": 1}, "after": [{"request": "bob/first"}]}
			request.joe {"id": "x", "resources": {"cpu": 1}, "after": [{"request": "second"}]}`,
			"to start bob/first, which it waits for: end the maintenance of a", []string{"allot maintenance a none"}},

		{oneNode + `request.joe {"id": "x", "resources": {"cpu": 1}, "count": 9, "max_running": 2}`,
			"raise its max_running from 2 to 4 (starts 2 of 7)", []string{"allot update joe/x --max-running 4"}},

		{oneNode + `maintenance.ann {"node": "a", "mode": "drain", "from": 3600000, "until": 4000000}
			maintenance.ann {"node": "a", "mode": "drain", "from": 7200000, "until": 8000000}
			maintenance.ann {"node": "a", "mode": "drain", "from": "1970-02-01T00:00:00Z"}
			` + small, "cancel the 2 maintenance windows of a",
			[]string{"allot maintenance a none --from 1970-01-01T01:00:00Z", "allot maintenance a none --from 1970-01-01T02:00:00Z"}},

		{oneNode + `maintenance.ann {"node": "a", "mode": "drain", "from": 3600000}
			` + small, "give it an estimate of 57m, if it can finish in that time, so that it is gone before a node closes",
			[]string{"allot cancel joe/x", "allot submit --id x-2 --cpu 1 " + place + " --estimate 57m"}},

		{oneNode + `booking.ann {"id": "course", "nodes": ["a"], "users": ["eve"], "from": 3600000, "until": 7200000}
			request.joe {"id": "x", "resources": {"cpu": 1}, "max_run": "2h", "requeue_at_max_run": true, "grace": "1m"}`,
			"give it a max_run of 56m, so that it is gone before a node closes",
			[]string{"allot cancel joe/x", "allot submit --id x-2 --cpu 1 " + place + " --time 56m --requeue-at-time --grace 1m"}},

		{oneNode + `booking.ann {"id": "course", "nodes": ["a"], "users": ["eve"], "until": 7200000}
			` + small, "cancel the booking course", []string{"allot book course --cancel"}},

		{oneNode + `maintenance.ann {"node": "a", "mode": "cordon", "gpus": [1]}
			request.joe {"id": "x", "resources": {"gpu": 1}, "count": 2}`,
			"end the maintenance of GPU 1 of a", []string{"allot maintenance a none --gpus 1"}},

		{oneNode + `request.ann {"id": "p", "resources": {"cpu": 0.5}}
			heartbeat.b {"resources": {"cpu": 0.5}}
			complete.a {"allocation": "ann/p/0", "failed_to_start": true}
			complete.b {"allocation": "ann/p/1"}
			` + small, "put a back in service after failing to start work", []string{"allot maintenance a none"}},

		{oneNode + `heartbeat.a {"unhealthy": {"reason": "disk full"}}
			` + small, "repair a, which is unhealthy", []string{"# only a itself can clear this, with a heartbeat that no longer says unhealthy"}},

		{failedOnA, "submit it again, so that it may use a, where it has failed",
			[]string{"allot cancel joe/x", "allot submit --id x-2 --cpu 4 " + place + " --retries 1"}},

		// Index 0 is done, 4 runs, and 2 was stopped.
		{oneNode + `request.joe {"id": "x", "resources": {"cpu": 1}, "indexes": "0-12:2", "labels": {"team": "it's us"}, "max_running": 2}
			complete.a {"allocation": "joe/x/0"}
			heartbeat.a {"resources": {"cpu": 1.5}}
			complete.a {"allocation": "joe/x/1", "stopped": true}
			request.joe {"id": "next", "resources": {"cpu": 1}, "after": [{"request": "x"}], "not_before": 1000}`,
			"ask for 0.5 cpu instead of 1 (starts 1 of 5); joe/next, which waits for it, is submitted again too, " +
				"and the work that runs now would not count towards the new request's max_running",
			[]string{
				"allot cancel joe/next", "allot update joe/x --count 2",
				"allot submit --id x-2 --cpu 0.5 " + place + ` --array 2,6-12:2 --max-running 2 --label 'team=it'\''s us'`,
				"allot submit --id next-2 --cpu 1 --queue root.default --app next --partition default " +
					"--after joe/x:success --after joe/x-2:success --begin 1970-01-01T00:00:01Z",
			}},

		{oneNode + `request.joe {"id": "x", "resources": {"cpu": 5}}
			request.bob {"id": "next", "resources": {"cpu": 1}, "after": [{"request": "joe/x"}]}`,
			"ask for 4 cpu instead of 5; bob/next, which waits for it, would be skipped",
			[]string{"allot cancel joe/x", "allot submit --id x-2 --cpu 4 " + place}},
	} {
		a := stateAfter(c.log)
		fixes := fixesOf(a)
		at := slices.IndexFunc(fixes, func(f events.Fix) bool { return f.Text == c.text })
		if at < 0 {
			t.Errorf("there is no fix %q among %s", c.text, textsOf(fixes))
			continue
		}
		if diff := cmp.Diff(c.commands, withoutGuards(fixes[at].Commands)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.text, diff)
		}
		if got := starts(a, fixes[at]); got == 0 || got != fixes[at].Starts {
			t.Errorf("%s: it starts %d, and says %d", c.text, got, fixes[at].Starts)
		}
	}
}

func textsOf(fixes []events.Fix) (texts string) {
	for _, f := range fixes {
		texts += "\n  " + f.Text
	}
	return texts
}

func TestNoFixEscapesARestrictionWithoutSayingSo(t *testing.T) {
	t.Parallel()
	for _, log := range []string{
		strings.Replace(failedOnA, `"cpu": 4}, "retries": 1`, `"cpu": 4}, "retries": 1, "constraints": [{"attribute": "host", "in": ["a", "b"]}]`, 1) +
			"\n" + `heartbeat.c {"resources": {"cpu": 0.5}}`,
		twoNodes + `request.joe {"id": "x", "resources": {"cpu": 3}, "count": 3, "max_running": 1}`,
	} {
		fixes := fixesOf(stateAfter(log))
		if texts := textsOf(fixes); len(fixes) == 0 || strings.Contains(texts, "drop the constraint") || strings.Contains(texts, "ask for 3") {
			t.Errorf("the fixes are: %s", texts)
		}
	}
}

func TestAFixMovesAPipelineWithoutStartingItsCleanUp(t *testing.T) {
	t.Parallel()
	a := stateAfter(oneNode + `request.joe {"id": "first", "resources": {"cpu": 5}}
		request.joe {"id": "x", "resources": {"cpu": 1}, "after": [{"request": "first"}]}
		request.joe {"id": "clean", "resources": {"gpu": 1}, "after": [{"request": "x", "on": "failure"}]}`)
	fixes := fixesOf(a)
	starts(a, fixes[slices.IndexFunc(fixes, func(f events.Fix) bool { return f.Request == "joe/first-2" })])
	var got []string
	for _, r := range a.Requests(0) {
		got = append(got, string(r.Request)+" "+string(r.State))
	}
	why, _ := a.Why("joe/clean-2")
	if want := []string{"joe/first-2 running", "joe/x-2 waiting", "joe/clean-2 waiting"}; !slices.Equal(got, want) || why.Chain.End.Request != "joe/first-2" {
		t.Errorf("the requests are %q, and the last waits for %+v", got, why.Chain)
	}
}

func TestAWeightCanOutweighPastUse(t *testing.T) {
	t.Parallel()
	a := stateAfter(`config.ann {"half_life": "1h", "reserve_after": 0, "queues": [{"name": "default", "ordering": "fair"}]}
		` + oneNode + `request.joe {"id": "past", "resources": {"cpu": 4}}`)
	send := func(minutes events.Time, user string, body events.Body) { a.Try(minutes*60_000, user, body) }
	cpu := func(n events.Quantity) events.Resources { return events.Resources{events.CPU: n * events.Unit} }
	send(60, "joe", &events.Cancel{Request: "joe/past"})
	send(60, "bob", &events.Request{ID: "half", Resources: cpu(2), Estimate: events.Duration(time.Hour)})
	send(90, "bob", &events.Request{ID: "all", Resources: cpu(4)})
	send(90, "joe", &events.Request{ID: "x", Resources: cpu(1)})
	if texts, want := textsOf(fixesOf(a)), "raise the weight of joe in root.default from 1 to 4, to outweigh their past use"; !strings.Contains(texts, want) {
		t.Errorf("there is no fix %q among %s", want, texts)
	}
}

var guardFlag = regexp.MustCompile(` --if-unchanged \S+`)

func withoutGuards(commands []string) []string {
	return text.Mapped(commands, func(command string) string { return guardFlag.ReplaceAllString(command, "") })
}
