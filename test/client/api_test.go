package clienttest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/events"
	"github.com/allot/allot/test/brokertest"
)

func (c *cluster) get(path string) (int, string) {
	c.t.Helper()
	response, err := http.Get(c.HTTPURL() + path)
	check(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(c.t, err)
	return response.StatusCode, string(body)
}

func (c *cluster) request(conn *nats.Conn, subject, body string) string {
	c.t.Helper()
	reply, err := conn.RequestWithContext(c.ctx, "allot.api."+subject, []byte(body))
	check(c.t, err)
	return string(reply.Data)
}

// busy returns a cluster with one node, which runs half of a request of joe's.
func busy(t *testing.T) (*cluster, *nats.Conn) {
	t.Parallel()
	c := start(t, nil)
	c.join(4, "n1.example")
	c.submit(c.connect("joe"), events.Request{ID: "web", Resources: cpu(3), Count: 3, Payload: "s3cret"})
	return c, brokertest.Connect(t, c.ClientURL())
}

func TestEveryQueryIsServedOnNATSAndHTTP(t *testing.T) {
	c, conn := busy(t)
	for _, q := range []struct{ name, body, url, key string }{
		{"queues", ``, ``, "queues"},
		{"nodes", `{"all": true}`, `all`, "nodes"},
		{"node", `{"node": "n1.example"}`, `node=n1.example`, "allocations"},
		{"requests", `{"state": "waiting", "limit": 2.0}`, `state=waiting&limit=2`, "requests"},
		{"request", `{"request": "joe/web"}`, `request=joe/web`, "allocations"},
		{"decisions", `{"after": 1, "topic": "veto"}`, `after=1&topic=veto`, "decisions"},
		{"why", `{"request": "joe/web"}`, `request=joe%2Fweb`, "verdict"},
		{"config", `{}`, ``, "config"},
	} {
		var overNATS, overHTTP map[string]json.RawMessage
		_, body := c.get("/api/v1/" + q.name + "?" + q.url)
		check(t, json.Unmarshal([]byte(body), &overHTTP))
		check(t, json.Unmarshal([]byte(c.request(conn, q.name+".ann", q.body)), &overNATS))
		if overNATS["n"] == nil || overNATS["time"] == nil || len(overNATS[q.key]) <= len("null") ||
			string(overNATS[q.key]) != string(overHTTP[q.key]) {
			t.Errorf("%s: got %s on NATS, and %s on HTTP", q.name, overNATS, body)
		}
	}
}

func TestBadQueriesAreRefusedByName(t *testing.T) {
	c, conn := busy(t)
	wantRefusal := func(body string, code events.Code, words string) {
		t.Helper()
		var reply events.ErrorReply
		check(t, json.Unmarshal([]byte(body), &reply))
		if reply.Error.Code != code || !strings.Contains(reply.Error.Message, words) || reply.N == 0 {
			t.Errorf("got %s, want %s with %q", body, code, words)
		}
	}
	for _, bad := range []struct {
		path   string
		status int
		code   events.Code
		words  string
	}{
		{"queue", 404, events.CodeNotFound, `did you mean "queues"`},
		{"requests?usr=joe", 400, events.CodeUnknownKey, `usr: unknown parameter; did you mean "user"`},
		{"config?all", 400, events.CodeUnknownKey, "unknown parameter"},
		{"requests?user=a&user=b", 400, events.CodeInvalid, "user: give it just once"},
		{"requests?user=%zz", 400, events.CodeMalformed, "%zz"},
		{"requests?verdict=noroom", 400, events.CodeInvalid, `"no_room"`},
		{"requests?queue=nowhere", 404, events.CodeNotFound, "nowhere"},
		{"nodes?limit=-1", 400, events.CodeInvalid, "limit"},
		{"nodes?page=2", 400, events.CodeInvalid, "page"},
		{"node", 400, events.CodeInvalid, "node"},
		{"decisions?topic=vetos", 400, events.CodeInvalid, `"veto"`},
		{"decisions?topic=request.jane.doe", 400, events.CodeInvalid, `"request.jane~doe"`},
		{"decisions?topic=node.n1.example.com", 400, events.CodeInvalid, `"node.n1~example~com"`},
		{"decisions?topic=*.jane.doe", 400, events.CodeInvalid, `"*.jane~doe"`},
		{"decisions?topic=request.jane.doe.>", 400, events.CodeInvalid, `"request.jane~doe"`},
		{"usage?from=1798562620", 400, events.CodeInvalid, "in 1970"},
		{"allocations?to=20261229", 400, events.CodeInvalid, "in 1970"},
		{"decisions?topic=veto.joe.*", 400, events.CodeInvalid, `write "veto.joe"`},
		{"decisions?topic=cluster.joe", 400, events.CodeInvalid, `write "cluster"`},
		{"decisions?topic=node.a+b", 400, events.CodeInvalid, "topic"},
		{"why?request=web", 400, events.CodeInvalid, "<user>/<id>"},
		{"why?request=joe/db", 404, events.CodeNotFound, "joe/db"},
	} {
		status, body := c.get("/api/v1/" + bad.path)
		wantRefusal(body, bad.code, bad.words)
		if status != bad.status {
			t.Errorf("%s: got the status %d, want %d", bad.path, status, bad.status)
		}
	}
	wantRefusal(c.request(conn, "queues", ``), events.CodeBadSubject, "<user>")
	wantRefusal(c.request(conn, "queues.joe", `{"queue":`), events.CodeMalformed, "cut short")
	wantRefusal(c.request(conn, "nodes.joe", `{"limit": [1]}`), events.CodeInvalid, "limit")
}

func TestPayloadsGoOnlyToTheirOwnerAndTheirNode(t *testing.T) {
	c, conn := busy(t)
	const stranger, owner, node = "ann", "joe", "n1.example"
	for _, q := range []struct {
		name, body, url string
		shown           map[string]int
	}{
		{"node", `{"node": "n1.example"}`, "node=n1.example", map[string]int{owner: 1, node: 1}},
		{"request", `{"request": "joe/web"}`, "request=joe/web", map[string]int{owner: 1, node: 1}},
		{"decisions", ``, "", map[string]int{owner: 2, node: 1}},
		{"requests", ``, "", nil},
		{"why", `{"request": "joe/web"}`, "request=joe/web", nil},
	} {
		for _, asker := range []string{stranger, owner, node} {
			if got := strings.Count(c.request(conn, q.name+"."+asker, q.body), "s3cret"); got != q.shown[asker] {
				t.Errorf("%s shows %s the payload %d times, want %d", q.name, asker, got, q.shown[asker])
			}
		}
		if status, body := c.get("/api/v1/" + q.name + "?" + q.url); status != http.StatusOK || strings.Contains(body, "s3cret") {
			t.Errorf("%s on HTTP: %d %s", q.name, status, body)
		}
	}
}

func TestRepliesGoOnlyToInboxes(t *testing.T) {
	c, conn := busy(t)
	sub, err := conn.SubscribeSync("*.reply.>")
	check(t, err)
	// Refusals are sent in the order of the queries, so once the last arrives, no earlier one is still to come.
	for _, reply := range []string{"allot.reply.x", "_INBOX.reply." + strings.Repeat("x", 3000), "_INBOX.reply.x"} {
		check(t, conn.PublishRequest("allot.api.nothing.joe", reply, nil))
	}
	first, err := sub.NextMsgWithContext(c.ctx)
	check(t, err)
	if first.Subject != "_INBOX.reply.x" {
		t.Errorf("a reply went to %.40s", first.Subject)
	}
}

func TestQueriesThatWaitHoldUpNoOthers(t *testing.T) {
	c, conn := busy(t)
	sub, err := conn.SubscribeSync("_INBOX.test.*")
	check(t, err)
	for range 100 {
		check(t, conn.PublishRequest("allot.api.decisions.joe", "_INBOX.test.slow", []byte(`{"await": 1000000}`)))
	}
	check(t, conn.PublishRequest("allot.api.decisions.joe", "_INBOX.test.quick", nil))
	first, err := sub.NextMsgWithContext(c.ctx)
	check(t, err)
	if first.Subject != "_INBOX.test.quick" {
		t.Errorf("the first reply went to %s", first.Subject)
	}
}

func TestAQuerySeesWhatWasPublishedBeforeIt(t *testing.T) {
	c, conn := busy(t)
	sub, err := conn.SubscribeSync("allot.out.request.ann")
	check(t, err)
	for i := range 100 {
		_, err := conn.RequestWithContext(c.ctx, "allot.in.request.ann", fmt.Appendf(nil, `{"id": "j%d", "resources": {"cpu": 2}}`, i))
		check(t, err)
		_, err = sub.NextMsgWithContext(c.ctx)
		check(t, err)
		if reply := c.request(conn, "request.ann", fmt.Sprintf(`{"request": "ann/j%d"}`, i)); strings.Contains(reply, `"error"`) {
			t.Fatal(reply)
		}
	}
}

func TestRowsThatJSONSwellsPastAMessageStillArrive(t *testing.T) {
	t.Parallel()
	c := start(t, nil)
	c.join(3, "n1")
	joe, text := c.connect("joe"), strings.Repeat("\x01", 250<<10)
	answer := c.submit(joe, events.Request{ID: "big", Resources: cpu(1), Count: 3, Payload: text})
	node, err := joe.As("n1").Node(c.ctx, "")
	check(t, err)
	if len(answer.Allocations) != 3 || len(node.Allocations) != 3 || node.Allocations[2].Payload != text {
		t.Errorf("got %d and %d allocations, want 3 with their payloads whole", len(answer.Allocations), len(node.Allocations))
	}
	c.submit(joe, events.Request{ID: "picky", Resources: cpu(1), Constraints: []events.Constraint{{Attribute: "os", In: events.Values{text}}}})
	if why, err := joe.Why(c.ctx, "joe/picky"); err != nil || why.Verdict != events.VerdictNeverFits {
		t.Errorf("want never_fits; got the error %v", err)
	}
}

func TestHealthAndMetrics(t *testing.T) {
	c, _ := busy(t)
	for _, path := range []string{"/healthz", "/readyz"} {
		if status, body := c.get(path); status != http.StatusOK {
			t.Errorf("%s: %d %s", path, status, body)
		}
	}
	c.submit(c.connect("ann"), events.Request{ID: "odd", Resources: events.Resources{"unheard-of": events.Unit}})
	_, metrics := c.get("/metrics")
	for _, line := range []string{
		`allot_ready 1`,
		`allot_lag_inputs `,
		`allot_step_duration_seconds_count `,
		`allot_inputs_total{kind="request"} 2`,
		`allot_decisions_total{kind="allocated"} 1`,
		`allot_waiting_requests{verdict="no_room"} 1`,
		`allot_waiting_requests{verdict="limit"} 0`,
		`allot_queue_guarantee{partition="default",queue="root.default",resource="cpu"} 4`,
		`allot_queue_max{partition="default",queue="root.default",resource="cpu"} 4`,
		`allot_queue_used{partition="default",queue="root.default",resource="cpu"} 3`,
		`allot_queue_backlog{partition="default",queue="root",resource="cpu"} 6`,
		`allot_queue_pending_allocations{partition="default",queue="root.default"} 3`,
	} {
		if !strings.Contains(metrics, "\n"+line) {
			t.Errorf("the metrics lack %s", line)
		}
	}
	if strings.Contains(metrics, "unheard-of") {
		t.Error("a resource that only a request names has become a label")
	}
}
