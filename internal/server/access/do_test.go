package access_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/events"
)

// The owner's dotted name, with the printed permissions.
func TestAUserDoesAndHearsUnderTheirOwnName(t *testing.T) {
	c := serve(t)
	conn := c.conn(owner)
	heard := make(chan *nats.Msg, 16)
	for _, subject := range []string{"lab.out.*.jane~doe", "lab.out.*.jane~doe.>"} {
		_, err := conn.ChanSubscribe(subject, heard)
		check(t, err)
	}
	_, err := c.conn("n2").RequestWithContext(c.ctx, "lab.in.heartbeat.n2", []byte(`{"resources": {"cpu": 1}}`))
	check(t, err)
	reply, err := conn.RequestWithContext(c.ctx, "lab.do.request."+owner, fmt.Appendf(nil, `{"id": "a", "resources": {"cpu": 1}, "payload": %q}`, payload))
	check(t, err)
	if text := string(reply.Data); !strings.Contains(text, `"allocation":"jane.doe/a/0"`) || !strings.Contains(text, payload) {
		t.Errorf("got %s", text)
	}
	for _, want := range []string{"lab.out.request.jane~doe", "lab.out.allocation.jane~doe.n2"} {
		select {
		case msg := <-heard:
			if msg.Subject != want {
				t.Errorf("heard %s, want %s", msg.Subject, want)
			}
		case <-c.ctx.Done():
			t.Fatalf("nothing came on %s: %v", want, conn.LastError())
		}
	}
}

func TestDoStoresNothingForASenderWhoCannotHearTheReply(t *testing.T) {
	c := serve(t)
	conn := c.conn("jane")
	request := func(id string) []byte { return fmt.Appendf(nil, `{"id": %q, "resources": {"cpu": 1}}`, id) }
	for _, reply := range []string{"_INBOX.default.1", "lab.in.config.root"} {
		check(t, conn.PublishRequest("lab.do.request.jane", reply, request("deaf")))
	}
	check(t, conn.Publish("lab.do.request.jane", request("quiet")))
	_, err := conn.RequestWithContext(c.ctx, "lab.do.request.jane", request("asked"))
	check(t, err)

	reply, err := conn.RequestWithContext(c.ctx, "lab.api.requests.jane", nil)
	check(t, err)
	var live events.RequestsReply
	check(t, json.Unmarshal(reply.Data, &live))
	if len(live.Requests) != 2 || live.Requests[0].Request != "jane/quiet" || live.Requests[1].Request != "jane/asked" {
		t.Errorf("got %s, want jane/quiet and jane/asked", reply.Data)
	}
}
