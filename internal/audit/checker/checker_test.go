package checker

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/allot/allot/events"
)

// soundLog has a decision on each line. A line that ends in a comma is not the last of its step.
const soundLog = `configured "config":{"queues":[{"name":"p","max":"75%","max_running_apps":1,"queues":[{"name":"a"}]},{"name":"b"}]}
node_joined "node":"n1","partition":"default","resources":{"cpu":4,"gpu":2},"attributes":{"rack":["r1"]},"maintenance":"none"
node_joined "node":"n2","partition":"default","resources":{"cpu":12,"gpu":2},"attributes":{"rack":["r2"]},"maintenance":"none"
accepted "request":"ann/a",ASK,"count":3,"max_wait":"5s","constraints":[{"attribute":"rack","limit":1},{"attribute":"rack","in":["r1","r2"]}],
allocated "allocation":"ann/a/0","index":0,"request":"ann/a",ASK,"node":"n1","gpus":[0],
allocated "allocation":"ann/a/1","index":1,"request":"ann/a",ASK,"node":"n2","gpus":[0],
vetoed "request":"ann/a","pending":1
accepted "request":"bob/b","queue":"root.b","partition":"default","resources":{"gpu":0.5},"count":1,
allocated "allocation":"bob/b/0","index":0,"request":"bob/b","queue":"root.b","partition":"default","resources":{"gpu":0.5},"node":"n1","gpus":[1]
dropped "time":5000,"request":"ann/a","count":1,
veto_cleared "request":"ann/a"
released "allocation":"bob/b/0","index":0,"request":"bob/b","queue":"root.b","partition":"default","resources":{"gpu":0.5},"node":"n1",
finished "request":"bob/b","outcome":"completed"
released "allocation":"ann/a/1","index":1,"request":"ann/a",ASK,"node":"n2",
node_lost "node":"n2"
released "allocation":"ann/a/0","index":0,"request":"ann/a",ASK,"node":"n1",
finished "request":"ann/a","outcome":"timed_out","tally":{"count":3,"done":2}`

const ask = `"queue":"root.p.a","partition":"default","resources":{"cpu":3,"gpu":0.6}`

// underFirstRules begins a log of rules version 1.
const underFirstRules = "rules 1\n"

// checkLog runs the checker over a log. It numbers the decisions correctly, unless a line gives its own numbers.
func checkLog(t *testing.T, log string) (*thorough, error) {
	c, before := &thorough{Checker: New()}, events.Decision{Last: true}
	log, c.firstRules = strings.CutPrefix(log, underFirstRules)
	for line := range strings.SplitSeq(expand(strings.ReplaceAll(log, "ASK", ask)), "\n") {
		line, more := strings.CutSuffix(line, ",")
		kind, keys, _ := strings.Cut(line, " ")
		if before.Last {
			before.Cause++
		}
		text := fmt.Sprintf(`{"n":%d,"cause":%d,"time":%d,"kind":%q,"last":%t,%s}`, before.N+1, before.Cause, before.Time, kind, !more, keys)
		if err := json.Unmarshal([]byte(text), &before); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if err := c.Check(before); err != nil {
			return c, err
		}
	}
	return c, nil
}

func TestSoundLogsPassAndLeaveNothingBehind(t *testing.T) {
	for _, log := range []string{soundLog, contendedLog, firstRulesLog, upgradedLog, sharedLog,
		arrayLog, upgradedArrayLog, pipelineLog, limitsLog, strikesLog, failedStartLog, serviceLog} {
		c, err := checkLog(t, log+"\n"+`node_lost "node":"n1"`)
		if err != nil {
			t.Fatal(err)
		}
		if kept := len(c.nodes) + len(c.requests) + len(c.allocations) + len(c.apps) + len(c.touched) +
			len(c.installed) + len(c.idle) + len(c.used) + len(c.stopping) + len(c.cleared) + len(c.runningApps) + len(c.deadlines.times) +
			len(c.unblockings.times) + len(c.serviceChanges.times) + len(c.bookingChanges.times) + len(c.bookings) + len(c.bookingsOn) + len(c.changed) + len(c.beingLost) +
			len(c.claims) + len(c.reservations) + len(c.headroomClaims) + len(c.turns) + len(c.busyLeaves) + len(c.madeLeaves); kept > 0 {
			t.Errorf("it keeps %d records of an empty cluster: %+v", kept, c)
		}
	}
}

// tampering replaces the first occurrence of some text in a log. The checker must then report the wanted error.
type tampering struct{ old, doctored, want string }

func checkTampered(t *testing.T, log string, cases []tampering) {
	t.Helper()
	for _, c := range cases {
		if _, err := checkLog(t, strings.Replace(log, c.old, c.doctored, 1)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s in place of %s: got %v, want %q", c.doctored, c.old, err, c.want)
		}
	}
}

func TestTamperedLogsFail(t *testing.T) {
	const lost, cleared, finished = `node_lost "node":"n2"`, `veto_cleared "request":"ann/a"`, `finished "request":"bob/b","outcome":"completed"`
	checkTampered(t, soundLog, []tampering{
		{lost, lost + `,"n":99`, "n should be 15"},
		{`released "allocation":"bob`, `released "time":1,"allocation":"bob`, "time falls"},
		{`dropped `, `dropped "cause":2,`, "has ended"},
		{lost, lost + `,"cause":99`, "no last decision"},
		{lost, `rejected "code":"invalid"`, "yet has other decisions"},

		{`accepted "request":"bob/b"`, `accepted "request":"ann/a"`, "live already"},
		{`"queue":"root.b"`, `"queue":"root.p"`, "is no leaf"},
		{cleared, `veto_cleared "request":"cy/c"`, "cy/c is not live"},
		{cleared, `veto_cleared "request":"bob/b"`, "has no veto"},
		{",\n" + cleared, "", "keeps its veto"},
		{`vetoed "request":"ann/a","pending":1`, `marked "x":0`, "waits with no veto"},
		{`"pending":1`, `"pending":2`, "2 of ann/a wait, and 1 do"},
		{`"time":5000`, `"time":4999`, "not reached a max_wait"},
		{finished, `marked "x":0`, "has not finished"},
		{finished, `finished "request":"ann/a"`, "is not done"},
		{cleared, cleared + ",\n" + `updated "request":"ann/a","count":1`, "more than its count"},
		{`"count":3`, `"count":1`, "nothing of ann/a waits"},
		{`ann/a/1`, `ann/a/0`, "the next allocation is ann/a/1"},
		{`released "allocation":"ann/a/0"`, `released "allocation":"ann/a/1"`, "does not run"},
		{`released `, `released "started":7,`, "started at 0"},
		{`released `, `released "requeued":true,`, "requeued should be false"},
		{`{"gpu":0.5},"node":"n1","gpus"`, `{"gpu":0.4},"node":"n1","gpus"`, "the books have bob/b/0"},
		{`{"gpu":0.5},"node":"n1",` + "\n", `{"gpu":0.5},"node":"n2",` + "\n", "the books have bob/b/0"},
		{lost, `node_lost "node":"n1"`, "still has 1 allocations"},
		{`node_joined "node":"n2"`, `node_joined "node":"n1"`, "n1 is live already"},
		{lost, `configured "config":{}`, "no longer a leaf"},
		{lost, `configured "by":"root"`, "no config"},

		{`"node":"n2","gpus"`, `"node":"n3","gpus"`, "n3 is not live"},
		{`"cpu":4`, `"cpu":2`, "n1 has too little cpu"},
		{`"gpus":[1]`, `"gpus":[0]`, "device 0 of n1"},
		{`"gpus":[1]`, `"gpus":[2]`, "device 2 of n1"},
		{`"gpus":[1]`, `"gpus":[]`, "takes 1 different devices"},
		{`"gpus":[1]`, `"gpus":[1],"borrowed":true`, "borrowed is true"},
		{`"max":"75%"`, `"max":"35%"`, "root.p past its max of 5.6 cpu"},
		{`{"name":"a"}`, `{"name":"a","max":{"gpu":1}}`, "root.p.a past its max of 1 gpu"},
		{`"rack":["r2"]},"maintenance":"none"`, `"rack":["r2"]},"maintenance":"none"` + "\n" + `node_changed "by":"root","node":"n2","partition":"default",` +
			`"resources":{"cpu":12,"gpu":2},"maintenance":"cordon"` + "\n" + `configured "config":{"queues":[{"name":"p","max":"50%","queues":[{"name":"a"}]}]}`,
			"root.p past its max of 2 cpu"},
		{`"max_running_apps":1`, `"max_running_apps":0`, "max_running_apps"},
		{`"rack":["r2"]`, `"rack":["r1"]`, "n2 breaks the constraint on rack"},
		{`"rack":["r2"]`, `"rack":["r3"]`, "n2 breaks the constraint on rack"},
		{`"in":["r1","r2"]`, `"not_in":["r1"]`, "n1 breaks the constraint on rack"},
		{`"rack":["r2"]`, `"rack":["r2"],"dedicated":["cy"]`, "dedicated to others"},
		{`"maintenance":"none"`, `"maintenance":"cordon"`, "in maintenance"},
		{"\"count\":1,\nallocated ", `"count":1,"partition":"x",` + "\n" + `allocated "borrowed":true,`, "the request is for x"},

		{`"limit":1`, `"limit":2`, "ann/a is left waiting, and could be placed on n2"},
		{`dropped `, `marked "time":5000` + "\ndropped ", "waits past its max_wait"},
	})
}
