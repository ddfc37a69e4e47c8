package clienttest

import (
	"context"
	"errors"
	"testing"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/server"
)

// leastPrivileged is a login that may use only its own subjects: no JetStream API, and nobody else's inbox.
func leastPrivileged(name string, topics ...string) *natsserver.User {
	hears := []string{events.InboxPrefix(name) + ".>"}
	for _, topic := range topics {
		hears = append(hears, events.DefaultCluster.DecisionSubject(topic))
	}
	return &natsserver.User{Username: name, Password: "test", Permissions: &natsserver.Permissions{
		Publish:   &natsserver.SubjectPermission{Allow: []string{"allot.in.*." + name, "allot.api.*." + name}},
		Subscribe: &natsserver.SubjectPermission{Allow: hears},
	}}
}

// guarded serves a cluster on a broker with permissions, and returns the broker's URL.
func guarded(t *testing.T) string {
	return serveOnBroker(t, &natsserver.Options{
		Users: []*natsserver.User{
			{Username: "allot", Password: "test"},
			leastPrivileged("jane.doe", "request.jane~doe"),
			leastPrivileged("n1", "allocation.*.n1", "node.n1"),
			{Username: "deaf", Password: "test", Permissions: &natsserver.Permissions{
				Subscribe: &natsserver.SubjectPermission{Deny: []string{">"}},
			}},
		},
	})
}

// serveOnBroker serves a cluster on a broker of its own, and returns the broker's URL.
func serveOnBroker(t *testing.T, options *natsserver.Options) string {
	options.Host, options.Port, options.NoSigs = "127.0.0.1", natsserver.RANDOM_PORT, true
	options.JetStream, options.StoreDir = true, t.TempDir()
	broker, err := natsserver.NewServer(options)
	check(t, err)
	broker.Start()
	t.Cleanup(func() { broker.Shutdown(); broker.WaitForShutdown() })
	if !broker.ReadyForConnections(time.Minute) {
		t.Fatal("the broker did not start")
	}
	s, err := server.Start(t.Context(), server.Options{DataDir: t.TempDir(), HTTP: "127.0.0.1:0",
		Connect: func(options ...nats.Option) (*nats.Conn, error) {
			return nats.Connect(broker.ClientURL(), append(options, nats.UserInfo("allot", "test"))...)
		}})
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return broker.ClientURL()
}

func TestAClientNeedsOnlyItsOwnSubjects(t *testing.T) {
	t.Parallel()
	url := guarded(t)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	denied := make(chan error, 100)
	login := func(name string) *client.Client {
		c, err := client.Connect(client.Options{Name: name, Server: url, NATS: []nats.Option{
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
	_, err := jane.Submit(ctx, events.Request{ID: "a", Resources: cpu(1)})
	outcome, waitErr := jane.Wait(ctx, "jane.doe/a")
	if len(denied) > 0 {
		t.Fatal(<-denied)
	}
	if err != nil || outcome != events.OutcomeCompleted {
		t.Errorf("got %q (%v, %v), want completed", outcome, err, waitErr)
	}
}

func TestADeniedCallFailsWithoutWaiting(t *testing.T) {
	t.Parallel()
	url, ctx := guarded(t), t.Context()
	login := func(name string) *client.Client {
		c, err := client.Connect(client.Options{Name: name, Server: url, NATS: []nats.Option{nats.UserInfo(name, "test")}})
		check(t, err)
		t.Cleanup(c.Close)
		return c
	}
	wantDenied := func(what string, err error) {
		t.Helper()
		if !errors.Is(err, nats.ErrPermissionViolation) || errors.Is(err, client.ErrNoServer) {
			t.Errorf("%s: %v", what, err)
		}
	}
	jane := login("jane.doe")
	wantDenied("another's input", jane.Publish(ctx, client.Input{Sender: "n1", Body: &events.Heartbeat{}}))
	_, err := jane.As("joe").Now(ctx)
	wantDenied("another's query", err)
	_, err = jane.Submit(ctx, events.Request{ID: "a", Resources: cpu(1)})
	check(t, err)
	_, err = login("deaf").Now(ctx)
	wantDenied("no inbox", err)

	conn, err := nats.Connect(url, nats.UserInfo("n1", "test"), nats.CustomInboxPrefix(events.InboxPrefix("n1")))
	check(t, err)
	defer conn.Close()
	_, err = journal.Open(ctx, conn, events.DefaultCluster, "")
	wantDenied("the logs", err)
}
