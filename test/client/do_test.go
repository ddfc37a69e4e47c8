package clienttest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/topic"
)

func (c *cluster) do(conn *nats.Conn, subject, body string) (reply events.DoReply) {
	c.t.Helper()
	msg, err := conn.RequestWithContext(c.ctx, "allot.do."+subject, []byte(body))
	check(c.t, err)
	check(c.t, json.Unmarshal(msg.Data, &reply))
	return reply
}

func summary(reply events.DoReply) string {
	var parts []string
	for _, d := range reply.Decisions {
		parts = append(parts, strings.TrimSpace(fmt.Sprint(d.Fact.Kind(), " ", topic.NamesOf(d.Fact).Request)))
	}
	return strings.Join(parts, ", ")
}

func TestDoRepliesWithTheDecisionsAboutItsInput(t *testing.T) {
	c, conn := busy(t)
	for _, step := range []struct{ subject, body, want string }{
		{"request.jane.doe", `{"id": "a", "resources": {"cpu": 1}}`, "accepted jane.doe/a, allocated jane.doe/a"},
		{"request.jane.doe", `{"id": "a", "resources": {"cpu": 1}}`, "duplicate jane.doe/a"},
		{"request.jane.doe", `{"id": "b", "resources": {"cpu": 1}}`, "accepted jane.doe/b, vetoed jane.doe/b"},
		{"request.jane.doe", `{"id": "c", "resorces": {}}`, "rejected jane.doe/c"},
		{"request.jane.doe", `not JSON`, "rejected"},
		{"update.jane.doe", `{"request": "jane.doe/b", "priority": 2}`, "updated jane.doe/b"},
		{"cancel.ann", `{"request": "jane.doe/a"}`, "rejected jane.doe/a"},
		// This starts jane.doe/b, which is another request.
		{"release.jane.doe", `{"allocation": "jane.doe/a/0"}`, "released jane.doe/a, finished jane.doe/a"},
		{"admin_cancel.root", `{"request": "jane.doe/b"}`, "released jane.doe/b, finished jane.doe/b"},
		{"maintenance.root", `{"node": "n1.example", "mode": "cordon"}`, "node_changed"},
		{"config.root", `{"node_timeout": "1w"}`, "configured"},
	} {
		reply := c.do(conn, step.subject, step.body)
		if got := summary(reply); got != step.want || reply.Error != nil || reply.More {
			t.Fatalf("%s %s: got %s (%v), want %s", step.subject, step.body, got, reply.Error, step.want)
		}
		if last := reply.Decisions[len(reply.Decisions)-1]; last.Cause != reply.Seq || reply.N < last.N {
			t.Errorf("%s: the reply is at input %d and decision %d, and ends with %+v", step.subject, reply.Seq, reply.N, last)
		}
	}
}

func TestDoTakesOnlyTheInputsOfUsers(t *testing.T) {
	c, conn := busy(t)
	for subject, want := range map[string]string{
		"tick": "not a user's input", "heartbeat.n2": `send it on "allot.in.heartbeat.n2"`, "complete.n1": "not a user's input",
		"requests.joe": `did you mean "request"`, "request": "sender's name",
	} {
		reply := c.do(conn, subject, `{"resources": {"cpu": 1}}`)
		if reply.Seq != 0 || reply.Error == nil || reply.Error.Code != events.CodeBadSubject || !strings.Contains(reply.Error.Message, want) {
			t.Errorf("%s: got %+v and %v, want %q", subject, reply, reply.Error, want)
		}
	}
}

func TestDoKeepsTheOrderOfOneConnection(t *testing.T) {
	c, conn := busy(t)
	replies, err := conn.SubscribeSync(nats.NewInbox())
	check(t, err)
	const pairs = 100
	for i := range pairs {
		check(t, conn.PublishRequest("allot.do.request.ann", replies.Subject, fmt.Appendf(nil, `{"id": "%d", "resources": {"cpu": 1}}`, i)))
		check(t, conn.PublishRequest("allot.do.cancel.ann", replies.Subject, fmt.Appendf(nil, `{"request": "ann/%d"}`, i)))
	}
	finished := 0
	for range 2 * pairs {
		msg, err := replies.NextMsgWithContext(c.ctx)
		check(t, err)
		finished += strings.Count(string(msg.Data), `"outcome":"cancelled"`)
	}
	if finished != pairs {
		t.Errorf("%d of %d cancels found their request", finished, pairs)
	}
}

func TestDoSaysWhereToGoOnAfterAFullReply(t *testing.T) {
	c, conn := busy(t)
	const count = 8
	reply := c.do(conn, "request.ann", fmt.Sprintf(`{"id": "a", "count": %d, "resources": {"cpu": 0.1}, "payload": %q}`, count, strings.Repeat("x", 200<<10)))
	rest := collect(t, c.connect("ann").Decisions(c.ctx, events.DecisionsQuery{After: reply.N, Cause: reply.Seq}))
	all := slices.Concat([]events.Decision(reply.Decisions), rest)
	if !reply.More || len(rest) == 0 || len(all) != 1+count {
		t.Errorf("got %d decisions (more: %t) and then %d, want %d in all", len(reply.Decisions), reply.More, len(rest), 1+count)
	}
}
