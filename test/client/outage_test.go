package clienttest

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/test/brokertest"
)

// startWithOutsideBroker starts a server on a separate broker, which stays up when the server stops.
func startWithOutsideBroker(t *testing.T, config *events.Config) (*cluster, *nats.Conn) {
	conn := brokertest.Start(t)
	c := prepare(t, config)
	c.options.Connect = func(options ...nats.Option) (*nats.Conn, error) { return nats.Connect(conn.ConnectedUrl(), options...) }
	c.resume()
	return c, conn
}

func (c *cluster) subscribe(conn *nats.Conn, subject string) *nats.Subscription {
	c.t.Helper()
	sub, err := conn.SubscribeSync(subject)
	check(c.t, err)
	check(c.t, conn.Flush())
	return sub
}

func (c *cluster) next(sub *nats.Subscription) *nats.Msg {
	c.t.Helper()
	msg, err := sub.NextMsgWithContext(c.ctx)
	check(c.t, err)
	return msg
}

func (c *cluster) nextListsWork(heartbeats *nats.Subscription) bool {
	c.t.Helper()
	msg := c.next(heartbeats)
	return events.Message{Subject: msg.Subject, Data: msg.Data}.Decode().Body.(*events.Heartbeat).Running != nil
}

func TestHeartbeatsInABacklogLoseNothingThatItGrants(t *testing.T) {
	t.Parallel()
	config := shortTimeout()
	c, conn := startWithOutsideBroker(t, config)
	m, joe := c.boot("n1", 2), c.connect("joe")
	c.submit(joe, events.Request{ID: "once", Resources: cpu(1), Requeue: new(false)})
	m.expect("start joe/once/0")
	m.off()

	// The restarted node has an allocation that it will not run, so its heartbeats need to list what does run.
	heartbeats := c.subscribe(conn, "allot.in.heartbeat.n1")
	m = c.boot("n1", 2)
	c.eventually("a heartbeat lists what runs", func() bool { return c.nextListsWork(heartbeats) })
	c.stop()
	check(t, joe.Publish(c.ctx, client.Input{Body: &events.Request{ID: "late", Resources: cpu(1), Requeue: new(false)}}))
	overdue := time.Now().Add(time.Duration(*config.NodeTimeout))
	c.eventually("the request is older than node_timeout", func() bool { return time.Now().After(overdue) })
	c.next(c.subscribe(conn, "allot.in.heartbeat.n1"))
	c.resume()

	c.wantOutcome(joe, "joe/once", events.OutcomeLost)
	m.expect("start joe/late/0")
	m.exit <- 0
	c.wantOutcome(joe, "joe/late", events.OutcomeCompleted)
}

func TestAHeartbeatThatIsStoredLateLosesNothing(t *testing.T) {
	t.Parallel()
	config := shortTimeout()
	c, conn := startWithOutsideBroker(t, config)
	heartbeats := c.subscribe(conn, "allot.in.heartbeat.n1")
	m, joe := c.boot("n1", 1), c.connect("joe")
	var heldUp *nats.Msg
	for range 5 { // by the last, the node has long had a fresh view
		heldUp = c.next(heartbeats)
	}
	c.submit(joe, events.Request{ID: "a", Resources: cpu(1), Requeue: new(false)})
	m.expect("start joe/a/0")
	overdue := time.Now().Add(time.Duration(*config.NodeTimeout))
	c.eventually("the work is older than node_timeout", func() bool { return time.Now().After(overdue) })
	_, err := conn.RequestWithContext(c.ctx, heldUp.Subject, heldUp.Data)
	check(t, err)
	m.exit <- 0
	c.wantOutcome(joe, "joe/a", events.OutcomeCompleted)
}

func TestATrimBetweenTheQueriesOfANodeKillsNothing(t *testing.T) {
	t.Parallel()
	c, conn := startWithOutsideBroker(t, nil)
	m, joe := c.boot("n1", 1), c.connect("joe")
	c.submit(joe, events.Request{ID: "a", Resources: cpu(1)})
	m.expect("start joe/a/0")

	// A real trim cannot be timed to fall between the queries, so the test briefly answers in the server's place.
	c.stop()
	asked := c.subscribe(conn, "allot.api.*.n1")
	check(t, conn.Publish("allot.out.node.n1", nil))
	for _, reply := range []any{
		events.NodeReply{Moment: events.Moment{N: 1}, Next: "more"},
		events.NodeReply{Moment: events.Moment{N: 2}},
		events.ErrorReply{Error: events.Refusal{Code: events.CodeNotKept, Message: "trimmed"}},
	} {
		check(t, c.next(asked).Respond(must(json.Marshal(reply))))
	}
	if again := c.next(asked).Subject; again != "allot.api.node.n1" {
		t.Errorf("the node went on with %s", again)
	}
	check(t, asked.Unsubscribe())
	c.resume()
	m.exit <- 0
	m.expect("exit joe/a/0")
}

func TestASwallowedQueryIsAskedAgainWithinOneAttempt(t *testing.T) {
	t.Parallel()
	c, conn := startWithOutsideBroker(t, nil)
	hasty, err := client.Connect(client.Options{Name: "joe", Server: c.ClientURL(), Patience: time.Nanosecond})
	check(t, err)
	defer hasty.Close()
	c.stop()
	deaf, answered := c.subscribe(conn, "allot.api.>"), make(chan error, 1)
	go func() {
		_, err := hasty.Now(c.ctx)
		answered <- err
	}()
	c.next(deaf)
	c.resume()
	check(t, receive(c, answered))
}
