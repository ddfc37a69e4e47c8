package clienttest

import (
	"context"
	"testing"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/server"
)

// least is a login that may use only its own subjects: no JetStream API, and nobody else's inbox.
func least(name string, topics ...string) *natsserver.User {
	hears := []string{events.InboxPrefix(name) + ".>"}
	for _, topic := range topics {
		hears = append(hears, events.DefaultCluster.DecisionSubject(topic))
	}
	return &natsserver.User{Username: name, Password: "test", Permissions: &natsserver.Permissions{
		Publish:   &natsserver.SubjectPermission{Allow: []string{"allot.in.*." + name, "allot.api.*." + name}},
		Subscribe: &natsserver.SubjectPermission{Allow: hears},
	}}
}

func TestAClientNeedsOnlyItsOwnSubjects(t *testing.T) {
	t.Parallel()
	broker, err := natsserver.NewServer(&natsserver.Options{
		Host: "127.0.0.1", Port: natsserver.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true,
		Users: []*natsserver.User{
			{Username: "allot", Password: "test"},
			least("jane.doe", "request.jane~doe"),
			least("n1", "allocation.*.n1", "node.n1"),
		},
	})
	check(t, err)
	broker.Start()
	t.Cleanup(func() { broker.Shutdown(); broker.WaitForShutdown() })
	if !broker.ReadyForConnections(time.Minute) {
		t.Fatal("the broker did not start")
	}
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	s, err := server.Start(ctx, server.Options{DataDir: t.TempDir(), HTTP: "127.0.0.1:0",
		Connect: func(options ...nats.Option) (*nats.Conn, error) {
			return nats.Connect(broker.ClientURL(), append(options, nats.UserInfo("allot", "test"))...)
		}})
	check(t, err)
	defer s.Close()

	denied := make(chan error, 100)
	login := func(name string) *client.Client {
		c, err := client.Connect(client.Options{Name: name, Server: broker.ClientURL(), NATS: []nats.Option{
			nats.UserInfo(name, "test"),
			nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { denied <- err; stop() }),
		}})
		check(t, err)
		t.Cleanup(c.Close)
		return c
	}
	node, jane := login("n1"), login("jane.doe")
	go func() {
		_ = node.RunNode(ctx, client.Node{Resources: cpu(1), Run: func(context.Context, events.Allocated) int { return 0 }})
	}()
	_, err = jane.Submit(ctx, events.Request{ID: "a", Resources: cpu(1)})
	outcome, waitErr := jane.Wait(ctx, "jane.doe/a")
	if len(denied) > 0 {
		t.Fatal(<-denied)
	}
	if err != nil || outcome != events.OutcomeCompleted {
		t.Errorf("got %q (%v, %v), want completed", outcome, err, waitErr)
	}
}
