package events

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/vmihailenco/msgpack/v5"
)

type failer interface{ Fatal(...any) }

func toJSON(t failer, v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// toMsgpack translates JSON as a program in another language might: every number becomes a float.
func toMsgpack(t failer, text string) []byte {
	var v any
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatal(text, err)
	}
	data, err := msgpack.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decode(subject string, data []byte) Body {
	return Message{Subject: "allot.in." + subject, Data: data}.Decode().Body
}

func diff(want, got any) string { return cmp.Diff(want, got, cmp.AllowUnexported(Number{})) }

var goodInputs = []struct {
	subject, body string
	want          Body
}{
	{"tick", `{}`, &Tick{}},
	{"tick", ` {"mark": true, "spare_nodes": null}`, &Tick{Mark: true}},
	{"heartbeat.n1", `{"running": []}`, &Heartbeat{Running: []AllocationID{}}},
	{"heartbeat.n1", `{"resources": {"cpu": 0.5, "memory": "4Gi", "gpu": 0}, "partition": "x", "attributes": {"rack": "r1", "zone": ["a", "b"]}}`,
		&Heartbeat{Resources: Resources{CPU: 500, Memory: 4 * GiB}, Partition: "x", Attributes: Map[Values]{"rack": {"r1"}, "zone": {"a", "b"}}}},
	{"complete.n1", `{"allocation": "ann/a/0", "exit_code": -9, "stopped": true}`, &Complete{Allocation: "ann/a/0", ExitCode: -9, Stopped: true}},
	{"update.ann", `{"request": "ann/a", "count": 0}`, &Update{Request: "ann/a", Count: new(0)}},
	{"release.ann", `{"allocation": "ann/a/10"}`, &Release{"ann/a/10"}},
	{"cancel.ann", `{"request": "ann/a"}`, &Cancel{Request: "ann/a"}},
	{"maintenance.root", `{"node": "n1", "mode": "cordon"}`, &Maintenance{Node: "n1", Mode: ModeCordon}},
	{"request.ann", `{"id": "a", "resources": {"gpu": "250m"}, "count": 100000, "queue": "ml.train", "app": "b", "priority": -2.0, "partition": "x",
		"constraints": [{"attribute": "rack", "limit": 1}, {"attribute": "os", "not_in": "plan9"}], "prefer": {"hosts": ["n1"]},
		"estimate": 1.5, "max_wait": 0, "requeue": false, "payload": "é\"\n"}`,
		&Request{
			ID: "a", Resources: Resources{GPU: 250}, Count: MaxCount, Queue: "ml.train", App: "b", Priority: -2, Partition: "x",
			Constraints: []Constraint{{Attribute: "rack", Limit: 1}, {Attribute: "os", NotIn: Values{"plan9"}}}, Prefer: &Preference{Hosts: Values{"n1"}},
			Estimate: 1_500_000_000, MaxWait: new(Duration), Requeue: new(false), Payload: "é\"\n",
		}},
	{"request.ann", requestWith(`"indexes": "1,5, 10-20", "max_running": 4, "after": [{"request": "b"}, {"request": "bob/c", "on": "any"}],
		"not_before": "1970-01-01T01:00:01.5+01:00", "retries": 100, "max_run": "2h", "requeue_at_max_run": true, "grace": 0, "labels": {"lab/team": "é =,", "x": ""}`),
		&Request{
			ID: "a", Resources: Resources{CPU: Unit}, Indexes: "1,5, 10-20", MaxRunning: 4, After: []Dependency{{Request: "b"}, {"bob/c", OnAny}},
			NotBefore: 1500, Retries: 100, MaxRun: Duration(2 * time.Hour), RequeueAtMaxRun: true, Grace: new(Duration), Labels: Map[string]{"lab/team": "é =,", "x": ""},
		}},
	{"update.ann", `{"request": "ann/a", "max_running": 0, "unblock": true}`, &Update{Request: "ann/a", MaxRunning: new(0), Unblock: true}},
	{"cancel.ann", `{"request": "ann/a", "graceful": true}`, &Cancel{Request: "ann/a", Graceful: true}},
	{"complete.n1", `{"allocation": "ann/a/0", "failed_to_start": true, "reason": "no\ndisk"}`, &Complete{Allocation: "ann/a/0", FailedToStart: true, Reason: "no\ndisk"}},
	{"heartbeat.n1", `{"unhealthy": {"reason": "ECC", "gpus": [0, 1023]}}`, &Heartbeat{Unhealthy: &Unhealthy{Reason: "ECC", GPUs: []int{0, 1023}}}},
	{"heartbeat.n1", `{"unhealthy": {}}`, &Heartbeat{Unhealthy: &Unhealthy{}}},
	{"maintenance.root", `{"node": "n1", "mode": "drain", "reason": "new fans", "gpus": [2], "from": 1800000000000, "until": "2027-01-15T08:00:01Z"}`,
		&Maintenance{Node: "n1", Mode: ModeDrain, Reason: "new fans", GPUs: []int{2}, From: 1_800_000_000_000, Until: 1_800_000_001_000}},
	{"booking.root", `{"id": "b", "nodes": ["n1"], "users": ["ann", "@ml"], "until": 5}`, &Booking{ID: "b", Nodes: []string{"n1"}, Users: []string{"ann", "@ml"}, Until: 5}},
	{"booking.root", `{"id": "b", "cancel": true}`, &Booking{ID: "b", Cancel: true}},
	{"config.root", `{"Half-Life": "7d", "max_losses": 0, "queues": [{"name": "u", "half_life": 0, "max_leaves": 5, "template": {"allow": "%user", "max_grace": 60}}]}`,
		&Config{HalfLife: new(Duration(7 * 24 * time.Hour)), MaxLosses: new(0), Queues: []Queue{{
			Name: "u", HalfLife: new(Duration), MaxLeaves: new(5), Template: &Queue{Allow: &[]string{LeafUser}, MaxGrace: new(Duration(time.Minute))},
		}}}},
	{"config.root", `{"Node-Timeout": 0, "placement": "Pack", "admins": "root", "queues": [{"name": 7, "capacity": "12.5%", "max": {"GPU": 0}, "allow": []}]}`,
		&Config{NodeTimeout: new(Duration), Placement: PlacementPack, Admins: []string{"root"}, Queues: []Queue{{
			Name: "7", Capacity: &Share{All: Portion{Percent, Number{12, 500_000}}}, Max: &Share{Each: map[string]Portion{GPU: {}}}, Allow: &[]string{},
		}}}},
}

func TestInputsReadAlikeInEveryEncoding(t *testing.T) {
	for _, c := range goodInputs {
		for _, data := range [][]byte{[]byte(c.body), toMsgpack(t, c.body), Encode(c.want), toJSON(t, c.want)} {
			if d := diff(c.want, decode(c.subject, data)); d != "" {
				t.Errorf("%q:\n%s", data, d)
			}
		}
	}
}

func requestWith(keys string) string { return `{"id": "a", "resources": {"cpu": 1}, ` + keys + `}` }

func repeated(format string, times int) string {
	items := make([]string, times)
	for i := range items {
		items[i] = fmt.Sprintf(format, i+1)
	}
	return strings.Join(items, ",")
}

var badInputs = []struct {
	subject, body string
	code          Code
	want          string
}{
	{"request.ann", requestWith(`"cuont": 2`), CodeUnknownKey, `cuont: unknown key; did you mean "count"?`},
	{"request.ann", requestWith(`"Count": 2`), CodeUnknownKey, "Count"},
	{"request.ann", requestWith(`"\u001b[2J": 2`), CodeUnknownKey, `\x1b[2J`},
	{"request.ann", requestWith(`"constraints": [{"attribute": "a", "limit": 1}, {"is": 1}]`), CodeUnknownKey, "constraints[1].is"},
	{"request.ann", requestWith(`"constraints": [{"attribute": "a", "in": "x", "limit": 1}]`), CodeInvalid, "just one of"},
	{"request.ann", requestWith(`"constraints": [{"attribute": "a", "in": []}]`), CodeInvalid, "constraints[0]"},
	{"request.ann", requestWith(`"constraints": [` + repeated(`{"attribute": "a", "limit": %d}`, 65) + `]`), CodeTooLarge, "limit of 64"},
	{"request.ann", requestWith(`"count": "2"`), CodeInvalid, "count: expected a whole number"},
	{"request.ann", requestWith(`"count": 1.5`), CodeInvalid, "count: expected a whole number"},
	{"request.ann", requestWith(`"count": 0`), CodeInvalid, "at least 1"},
	{"request.ann", requestWith(`"count": -1`), CodeInvalid, "negative"},
	{"request.ann", requestWith(`"count": 100001`), CodeTooLarge, "limit of 100000"},
	{"request.ann", requestWith(`"count": 4097, "gang": true`), CodeTooLarge, "limit of 4096"},
	{"request.ann", requestWith(`"priority": 2147483648`), CodeTooLarge, "32 bits"},
	{"request.ann", requestWith(`"count": 65537, "payload": "` + strings.Repeat("x", 1024) + `"`), CodeTooLarge, "64 MiB"},
	{"request.ann", requestWith(`"requeue": "no"`), CodeInvalid, "true or false"},
	{"request.ann", requestWith(`"queue": "a..b"`), CodeInvalid, "queue"},
	{"request.ann", `{"resources": {"cpu": 1}}`, CodeInvalid, "id: a name is required"},
	{"request.ann", `{"id": "a", "resources": {"cpu": 0}}`, CodeInvalid, "not all zero"},
	{"request.ann", `{"id": "a", "resources": {"gpu": 1.5}}`, CodeInvalid, "resources.gpu"},
	{"request.ann", `{"id": "a", "resources": {"memory": 4096}}`, CodeInvalid, "4096Mi"},
	{"request.ann", `{"id": "a", "resources": {` + repeated(`"r%d": 1`, 33) + `}}`, CodeTooLarge, "limit of 32"},
	{"request.ann", requestWith(`"indexes": "9-3"`), CodeInvalid, `indexes: the range "9-3" runs backward`},
	{"request.ann", requestWith(`"indexes": 5`), CodeInvalid, "indexes: expected a string"},
	{"request.ann", requestWith(`"indexes": "0-3", "count": 5`), CodeInvalid, "count: is 5, and there are 4 indexes"},
	{"request.ann", requestWith(`"indexes": "0-4096", "gang": true`), CodeTooLarge, "indexes: 4097 is more than the limit of 4096"},
	{"request.ann", requestWith(`"indexes": "0-65536", "payload": "` + strings.Repeat("x", 1024) + `"`), CodeTooLarge, "64 MiB"},
	{"request.ann", requestWith(`"count": 4, "gang": true, "max_running": 2`), CodeInvalid, "max_running: 2 is too few for a gang of 4"},
	{"request.ann", requestWith(`"max_running": -1`), CodeInvalid, "max_running: -1 is negative"},
	{"request.ann", requestWith(`"retries": 101`), CodeTooLarge, "retries: 101 is more than the limit of 100"},
	{"request.ann", requestWith(`"requeue": false, "requeue_at_max_run": true`), CodeInvalid, "requeue_at_max_run: contradicts"},
	{"request.ann", requestWith(`"after": ["b"]`), CodeInvalid, "after[0]: expected a map"},
	{"request.ann", requestWith(`"after": [{"request": "b"}, {"on": "any"}]`), CodeInvalid, "after[1].request: a name is required"},
	{"request.ann", requestWith(`"after": [{"request": "ann/b/0"}]`), CodeInvalid, "after[0].request: expected <user>/<id>"},
	{"request.ann", requestWith(`"after": [{"request": "b", "on": "fail"}]`), CodeInvalid, `after[0].on: there is no "fail"`},
	{"request.ann", requestWith(`"not_before": "2027-03-01"`), CodeInvalid, "not_before: expected Unix milliseconds, or a time such as"},
	{"request.ann", requestWith(`"not_before": "1969-12-31T00:00:00Z"`), CodeInvalid, "not_before: -86400000 is not a time from 1970"},
	{"request.ann", requestWith(`"not_before": 1800000000000000`), CodeInvalid, "to 9999"},
	{"request.ann", requestWith(`"grace": -1`), CodeInvalid, "grace"},
	{"request.ann", requestWith(`"labels": {"a b": "c"}`), CodeInvalid, "use only letters"},
	{"request.ann", requestWith(`"labels": {"a": "b\nc"}`), CodeInvalid, "control character"},
	{"request.ann", requestWith(`"labels": {"a": "` + strings.Repeat("x", 254) + `"}`), CodeTooLarge, "limit of 253 bytes"},
	{"request.ann", requestWith(`"labels": {` + repeated(`"k%d": ""`, 33) + `}`), CodeTooLarge, "33 labels"},
	{"update.ann", `{"request": "ann/a", "max_running": -1}`, CodeInvalid, "max_running"},
	{"complete.n1", `{"allocation": "ann/a/0", "stopped": true, "failed_to_start": true}`, CodeInvalid, "not both"},
	{"heartbeat.n1", `{"unhealthy": {"gpus": [0, 1024]}}`, CodeInvalid, "unhealthy.gpus[1]: 1024 is not the index of a device"},
	{"maintenance.root", `{"node": "n1", "mode": "drain", "gpus": []}`, CodeInvalid, "gpus: is empty"},
	{"maintenance.root", `{"node": "n1", "mode": "drain", "gpus": [-1]}`, CodeInvalid, "gpus[0]"},
	{"maintenance.root", `{"node": "n1", "mode": "drain", "from": 2000, "until": 2000}`, CodeInvalid, "until: 1970-01-01T00:00:02Z is not after from"},
	{"maintenance.root", `{"node": "n1", "mode": "drain", "reason": "a\u001b[2J"}`, CodeInvalid, "reason"},
	{"maintenance.root", `{"node": "n1", "mode": "remove", "from": 5}`, CodeInvalid, "whole node, now"},
	{"maintenance.root", `{"node": "n1", "mode": "none", "until": 5}`, CodeInvalid, "until: none takes effect now"},
	{"booking.root", `{"cancel": true}`, CodeInvalid, "id: a name is required"},
	{"booking.root", `{"id": "b", "users": ["ann"], "until": 5}`, CodeInvalid, "nodes: required"},
	{"booking.root", `{"id": "b", "nodes": ["n1"], "until": 5}`, CodeInvalid, "users: required"},
	{"booking.root", `{"id": "b", "nodes": ["n1"], "users": ["ann"]}`, CodeInvalid, "until: required"},
	{"booking.root", `{"id": "b", "nodes": ["n1,n2"], "users": ["ann"], "until": 5}`, CodeInvalid, "nodes[0]"},
	{"booking.root", `{"id": "b", "nodes": ["n1"], "users": ["ann"], "from": 9, "until": 5}`, CodeInvalid, "not after from"},
	{"config.root", `{"half_life": 0.5}`, CodeInvalid, "half_life: 500ms is less than a second"},
	{"config.root", `{"max_losses": -1}`, CodeInvalid, "max_losses: -1 is negative"},
	{"config.root", `{"queues": [{"name": "a", "allow": ["%user"]}]}`, CodeInvalid, "queues[0].allow[0]: %user is only for a template"},
	{"config.root", `{"queues": [{"name": "a", "max_leaves": 5}]}`, CodeInvalid, "queues[0].max_leaves: this is only for a queue with a template"},
	{"heartbeat.n1", `{"partition": "x"}`, CodeInvalid, "resources: required"},
	{"heartbeat.n1", `{"resources": {"gpu": 0.5}}`, CodeInvalid, "whole number of devices"},
	{"heartbeat.n1", `{"resources": {"gpu": 1025}}`, CodeTooLarge, "1024 devices"},
	{"heartbeat.n1", `{"resources": {"cpu": 1}, "attributes": {"host": "n2"}}`, CodeInvalid, "attributes.host"},
	{"heartbeat.n1", `{"running": ["ann/a/0", "ann/a"]}`, CodeInvalid, "running[1]"},
	{"cancel.ann", `{"request": "a"}`, CodeInvalid, "<user>/<id>"},
	{"maintenance.root", `{"node": "n1", "mode": "cordoned"}`, CodeInvalid, `did you mean "cordon"?`},
	{"maintenance.root", `{"node": "n1"}`, CodeInvalid, "mode: required"},
	{"tick", `{"mark": ` + strings.Repeat("[", 63) + strings.Repeat("]", 63) + `}`, CodeInvalid, "true or false"},
	{"tick", `{"mark": ` + strings.Repeat("[", 64) + strings.Repeat("]", 64) + `}`, CodeTooLarge, "64 deep"},
	{"tick", `[]`, CodeMalformed, "neither"},
	{"config.root", `{"queues": [{"name": "a"}, {"name": "a"}]}`, CodeInvalid, "queues[1].name"},
	{"config.root", `{"queues": [{"name": "a.b"}]}`, CodeInvalid, "queues[0].name"},
	{"config.root", `{"queues": [{"name": "a", "capacity": 60}]}`, CodeInvalid, "such as 60%"},
	{"config.root", `{"queues": [{"name": "a", "max": "2w"}]}`, CodeInvalid, "not a weight"},
	{"config.root", `{"queues": [{"name": "a", "capacity": "50%"}, {"name": "b", "capacity": {"cpu": "50.06%"}}]}`, CodeInvalid, "100.06%"},
	{"config.root", `{"queues": [{"name": "a", "partitions": [], "default_partition": "x"}]}`, CodeInvalid, "no access"},
	{"config.root", `{"node_timeout": 1, "node-timeout": 2}`, CodeInvalid, "given twice"},
}

func TestBadInputsAreRefusedAlikeInBothEncodings(t *testing.T) {
	for _, c := range badInputs {
		err, _ := decode(c.subject, []byte(c.body)).(error)
		wantError(t, c.body, err, c.code, c.want)
		if d := diff(err, decode(c.subject, toMsgpack(t, c.body))); d != "" {
			t.Errorf("%.200s differs as MessagePack:\n%s", c.body, d)
		}
	}
}

var malformedBodies = map[string]string{
	`{"mark": tr`:                       "cut short",
	`{"mark" true}`:                     "not valid after byte",
	`{} {}`:                             "goes on after its end",
	`{"mark": true, "mark": true}`:      "given twice",
	"{\"\xff\": 1}":                     "not UTF-8",
	"\x81\xa4mark":                      "cut short",
	"\x80\x80":                          "goes on after its end",
	"\x82\xa1a\x01\xa1a\x01":            "given twice",
	"\x81\xa1\xff\x01":                  "not UTF-8",
	"\x81\x01\x01":                      "not a string",
	"\x81\xa1a\xd4\x00\x00":             "which no input uses",
	"\x81\xa1a\xca\x7f\xc0\x00\x00":     "NaN",
	"\xdf\xff\xff\xff\xff":              "cut short", // a length of four billion, as are the next two
	"\x81\xa1a\xdd\xff\xff\xff\xff":     "cut short",
	"\x81\xa1a\xdb\xff\xff\xff\xffjunk": "cut short",
}

func TestMalformedBodies(t *testing.T) {
	for body, want := range malformedBodies {
		err, _ := decode("tick", []byte(body)).(error)
		wantError(t, fmt.Sprintf("%q", body), err, CodeMalformed, want)
	}
}

func TestBodyMayReachItsLimitAndNotPassIt(t *testing.T) {
	for subject, limit := range map[string]int{"heartbeat.n1": 256 << 10, "config.root": 768 << 10} {
		body := "{" + strings.Repeat(" ", limit-2) + "}"
		if err, refused := decode(subject, []byte(body)).(error); refused {
			t.Errorf("%s: %v", subject, err)
		}
		err, _ := decode(subject, []byte(body+" ")).(error)
		wantError(t, subject, err, CodeTooLarge, fmt.Sprint(limit))
	}
}

func TestBadInputNamesItsRequest(t *testing.T) {
	for _, c := range [][3]string{
		{"request.ann", `{"id": "a"}`, "ann/a"},
		{"request.ann", `{"id": "a b"}`, ""},
		{"update.root", `{"request": "ann/a", "count": -1}`, "ann/a"},
		{"complete.n1", `{"allocation": "ann/a/0", "code": 1}`, "ann/a"},
	} {
		if err, _ := decode(c[0], []byte(c[1])).(*Error); err == nil || err.Request != RequestID(c[2]) {
			t.Errorf("%s: got %#v, want the request %q", c[1], err, c[2])
		}
	}
}

func TestDigestTellsRequestsApartButNotSpellings(t *testing.T) {
	digest := func(keys string) string { return decode("request.ann", []byte(requestWith(keys))).(*Request).Digest() }
	plain := digest(`"count": null`)
	if spelled := digest(`"count": 1, "app": "a", "priority": 0, "requeue": true, "gang": false, "constraints": [], "prefer": {},
		"indexes": "", "max_running": 0, "after": [], "not_before": 0, "retries": 0, "max_run": 0, "requeue_at_max_run": false, "labels": {}`); spelled != plain {
		t.Error("spelling out the defaults changes the digest")
	}
	if digest(`"indexes": "0-2,7", "after": [{"request": "b"}], "not_before": 1000`) !=
		digest(`"indexes": "7, 0-1, 2", "count": 4, "after": [{"request": "b", "on": "success"}], "not_before": "1970-01-01T00:00:01Z"`) {
		t.Error("the spelling of indexes, a dependency or a time changes the digest")
	}
	seen := map[string]string{plain: "no keys"}
	for _, keys := range []string{
		`"count": 2`, `"queue": "x"`, `"app": "x"`, `"partition": "x"`, `"payload": "x"`, `"priority": 1`, `"gang": true`,
		`"estimate": 1`, `"max_wait": 0`, `"max_wait": 1`, `"requeue": false`, `"prefer": {"hosts": "x"}`, `"prefer": {"racks": "x"}`,
		`"constraints": [{"attribute": "a", "in": "x"}]`, `"constraints": [{"attribute": "a", "not_in": "x"}]`,
		`"constraints": [{"attribute": "a", "same": true}]`, `"constraints": [{"attribute": "a", "exists": true}]`,
		`"constraints": [{"attribute": "a", "exists": false}]`,
		`"indexes": "1"`, `"indexes": "2"`, `"max_running": 1`, `"not_before": 1`, `"retries": 1`, `"max_run": 1`, `"requeue_at_max_run": true`,
		`"grace": 0`, `"grace": 1`, `"after": [{"request": "b"}]`, `"after": [{"request": "c"}]`, `"after": [{"request": "b", "on": "any"}]`,
		`"labels": {"a": "bc"}`, `"labels": {"ab": "c"}`,
	} {
		if other, taken := seen[digest(keys)]; taken {
			t.Errorf("%s has the digest of %s", keys, other)
		}
		seen[digest(keys)] = keys
	}
}

// Logs hold digests, so a request that is sent again after an upgrade must still match its own.
func TestDigestsOfTheLastReleaseStand(t *testing.T) {
	for keys, want := range map[string]string{
		`"count": null`: "a38e8195f64e2d98d223fca955762f5f",
		`"count": 3, "gang": true, "max_wait": 5, "payload": "x", "constraints": [{"attribute": "a", "in": "x"}]`: "4debc8f4fd800c637ee7624fc420ea75",
	} {
		if got := decode("request.ann", []byte(requestWith(keys))).(*Request).Digest(); got != want {
			t.Errorf("%s: got %s, want %s", keys, got, want)
		}
	}
}

func TestConditionsAcceptOutcomes(t *testing.T) {
	for _, outcome := range []Outcome{OutcomeCompleted, OutcomeFailed, OutcomeCancelled, OutcomeSkipped, OutcomeTimedOut, OutcomeLost} {
		good := outcome == OutcomeCompleted
		for on, want := range map[Condition]bool{"": good, OnSuccess: good, OnFailure: !good, OnAny: true} {
			if on.Accepts(outcome) != want {
				t.Errorf("%q accepts %s: want %t", on, outcome, want)
			}
		}
	}
}

func TestANodesReasonBecomesOneShortLine(t *testing.T) {
	for reason, want := range map[string]string{
		" no\r\n\tdisk\x1b\n":          "no disk",
		"x" + strings.Repeat("é", 200): "x" + strings.Repeat("é", 127),
	} {
		if got := TidyReason(reason); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// FuzzDecode checks that any body reads as its canonical form does, that a good
// one survives being sent on, and that a bad one gets a short and printable answer.
func FuzzDecode(f *testing.F) {
	add := func(subject, body string) {
		f.Add(subject, []byte(body))
		f.Add(subject, toMsgpack(f, body))
	}
	for _, c := range goodInputs {
		add(c.subject, c.body)
	}
	for _, c := range badInputs {
		add(c.subject, c.body)
	}
	for body := range malformedBodies {
		f.Add("tick", []byte(body))
	}
	f.Fuzz(func(t *testing.T, subject string, data []byte) {
		m := Message{Subject: "allot.in." + subject, Data: data}
		body := m.Decode().Body
		if canonical, exists := m.Canonical(); exists {
			m.Data = canonical
			if again, _ := m.Canonical(); !bytes.Equal(again, canonical) || !json.Valid(canonical) {
				t.Errorf("the canonical form %q becomes %q", canonical, again)
			}
			if d := diff(body, m.Decode().Body); d != "" {
				t.Errorf("the canonical form %q reads differently:\n%s", canonical, d)
			}
		}
		if err, bad := body.(*Error); bad {
			if text := err.Error(); len(text) > 32<<10 || strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c > '~' }) {
				t.Errorf("the error is %q", text)
			}
		} else if again := decode(subject, Encode(body)); !bytes.Equal(Encode(again), Encode(body)) {
			t.Errorf("sent on, it reads differently:\n%s", diff(body, again))
		}
	})
}
