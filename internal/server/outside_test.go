package server_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/retention"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/test/brokertest"
	"github.com/allot/allot/test/journaltest"
)

// inAccount is the config of a broker that puts everyone in an account with some limits.
func inAccount(limits string) string {
	return "jetstream {}, no_auth_user: u, accounts {A {users: [{user: u, password: p}], jetstream {" + limits + "}}}"
}

func streamsOn(t *testing.T, broker *brokertest.Server) int {
	t.Helper()
	return must(broker.Jsz(nil)).Streams
}

func TestABrokerThatWillNotDoIsRefusedByNameAndLeftAsItWas(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]string{
		"broker's jetstream":  "",
		"account's jetstream": "jetstream {}, no_auth_user: u, accounts {A {users: [{user: u, password: p}]}}",
		"max_payload":         "jetstream {}, max_payload: 64KB",
		"max_control_line":    "jetstream {}, max_control_line: 512",
		"max_subscriptions":   "jetstream {}, max_subscriptions: 4",
		"no_header_support":   "jetstream {}, no_header_support: true",
		"max_bytes_required":  inAccount("max_bytes_required: true"),
		"max_streams":         inAccount("max_streams: 3"),
		"max_consumers":       inAccount("max_consumers: 1"),
		"max_file":            inAccount("max_file: 0"),
	} {
		broker := brokertest.Outside(t, config)
		options, _ := peer(t, broker.ClientURL(), "a", never)
		s, err := server.Start(t.Context(), options)
		if err == nil {
			_ = s.Close()
		}
		if made := streamsOn(t, broker); err == nil || !strings.Contains(err.Error(), name) || made > 0 {
			t.Errorf("%s: made %d streams, and got %v", name, made, err)
		}
	}
}

func TestALimitOnConsumersThatCannotBeAskedForIsNamed(t *testing.T) {
	t.Parallel()
	options, _ := peer(t, brokertest.Outside(t, "jetstream {limits {default_max_consumers: 1}}").ClientURL(), "a", never)
	options.Config = &events.Config{}
	if _, err := server.Start(t.Context(), options); err == nil || !strings.Contains(err.Error(), "default_max_consumers") {
		t.Errorf("got %v", err)
	}
}

func TestAServerWorksWithinABrokersLimits(t *testing.T) {
	t.Parallel()
	for _, config := range []string{
		`jetstream {limits {batch {max_msgs: 100}, max_request_batch: 25, duplicate_window: "1s", max_ack_pending: 1}}`,
		`jetstream {limits {batch {max_msgs: 1}, max_request_batch: 1}}, max_payload: 1000000, max_control_line: 1024`,
		inAccount("max_mem: 0, max_file: 1GB, max_streams: 5, max_consumers: 8, max_ack_pending: 1"),
	} {
		t.Run(config, func(t *testing.T) {
			t.Parallel()
			url := brokertest.Outside(t, config).ClientURL()
			unserved := &served{t: t, conn: brokertest.Connect(t, url)}
			must(journal.Create(t.Context(), unserved.conn, cluster, 1, ""))
			unserved.changeInputLog(func(c *jetstream.StreamConfig) {
				c.ConsumerLimits = jetstream.StreamConsumerLimits{InactiveThreshold: 5 * time.Second, MaxAckPending: 1}
			})
			options, _ := peer(t, url, "a", never)
			options.Config, options.Retain, options.Archive = &events.Config{}, retention.Policy{Bytes: 256 << 10}, t.TempDir()
			s := serve(t, options)
			s.send("big", journaltest.Node(300))
			s.send("joe", journaltest.Request("many", 300))
			s.settle()
			s.sendUntilTrimmed(1)
			s.close()

			options.DataDir, options.Retain, options.Archive = t.TempDir(), retention.Policy{}, ""
			s = serve(t, options)
			s.audit()
			if reply := s.ask(&events.RequestQuery{Request: "joe/many"}).(*events.RequestReply); len(reply.Allocations) == 0 {
				t.Errorf("a new machine says %+v", reply)
			}
		})
	}
}

func TestAPayloadLimitThatIsLoweredIsNamed(t *testing.T) {
	t.Parallel()
	broker := brokertest.Outside(t, "jetstream {}")
	options, _ := peer(t, broker.ClientURL(), "a", never)
	s := serve(t, options)
	broker.Reconfigure("jetstream {}, max_payload: 100")
	s.send("n1", journaltest.Node(1))
	if err := s.Wait(); err == nil || !strings.Contains(err.Error(), "max_payload") {
		t.Errorf("it stopped with %v", err)
	}
}

func TestALoginThatFailsForAWhileDoesNotStopTheServer(t *testing.T) {
	t.Parallel()
	logins := func(password string) string {
		return "jetstream {}, no_auth_user: u, authorization {users: [{user: u, password: p}, {user: allot, password: " + password + "}]}"
	}
	broker := brokertest.Outside(t, logins("right"))
	options := optionsFor(t.TempDir())
	var own *nats.Conn
	options.Connect = func(options ...nats.Option) (_ *nats.Conn, err error) {
		own, err = nats.Connect(broker.ClientURL(), append(options, nats.UserInfo("allot", "right"))...)
		return own, err
	}
	s := serve(t, options)
	before := must(broker.Varz(nil)).TotalConnections
	broker.Reconfigure(logins("wrong"))
	eventually(t, "the login has been refused a few times", func() bool { return own.IsClosed() || must(broker.Varz(nil)).TotalConnections > before+3 })
	broker.Reconfigure(logins("right"))
	eventually(t, "the server is back", func() bool { return own.IsConnected() || own.IsClosed() })
	s.sendRandom(1, 10)
	s.verify(0)
}

func TestAServerOnALeafNodeUsesTheHubsLogsOrNone(t *testing.T) {
	t.Parallel()
	hub, leaf := brokertest.HubAndLeaf(t)
	first, _ := peer(t, hub.ClientURL(), "a", never)
	a := serve(t, first)
	a.sendRandom(1, 50)

	second, _ := peer(t, leaf.ClientURL(), "b", never)
	if _, err := server.Start(t.Context(), second); !errors.Is(err, journal.ErrDuplicateLog) || streamsOn(t, leaf) > 0 {
		t.Fatalf("with no domain it made %d streams, and got %v", streamsOn(t, leaf), err)
	}
	second.Domain, second.Config, second.Retain = "hub", &events.Config{}, retention.Policy{Bytes: 256 << 10}
	b := serve(t, second)
	b.awaitRoster("a [b]")
	a.close()
	b.awaitRoster("b []")
	b.sendUntilTrimmed(1)
	b.close()

	second.DataDir, second.Retain = t.TempDir(), retention.Policy{}
	serve(t, second).audit()
	if streamsOn(t, leaf) > 0 {
		t.Error("it made streams on the leaf node")
	}
}

func TestOfTwoSetsOfLogsOnlyTheLongerIsServed(t *testing.T) {
	t.Parallel()
	hub, leaf := brokertest.HubAndLeaf(t)
	onLeaf, _ := peer(t, leaf.ClientURL(), "b", never)
	b := serve(t, onLeaf)

	// The leaf's server meets the longer log only now, as if their link had been down.
	js := must(jetstream.New(brokertest.Connect(t, hub.ClientURL())))
	longer := must(must(jetstream.New(b.conn)).Stream(t.Context(), cluster.InputStream())).CachedInfo().Config
	longer.FirstSeq = 1000
	must(js.CreateStream(t.Context(), longer))
	if err := b.Wait(); !errors.Is(err, journal.ErrDuplicateLog) {
		t.Errorf("the leaf's server stopped with %v", err)
	}
	if _, err := server.Start(t.Context(), onLeaf); !errors.Is(err, journal.ErrDuplicateLog) {
		t.Errorf("starting it again gave %v", err)
	}
	if err := journal.CheckBroker(t.Context(), js.Conn(), cluster, 1, ""); err != nil {
		t.Errorf("the hub was refused: %v", err)
	}
}
