package server_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/server/broker"
	"github.com/allot/allot/test/brokertest"
	"github.com/allot/allot/test/journaltest"
)

func TestASecondServerOnTheFolderIsRefused(t *testing.T) {
	t.Parallel()
	options := optionsFor(t.TempDir())
	first := serve(t, options)
	options.Listen, options.HTTP = strings.TrimPrefix(first.ClientURL(), "nats://"), strings.TrimPrefix(first.HTTPURL(), "http://")
	if _, err := server.Start(t.Context(), options); err == nil || !strings.Contains(err.Error(), options.DataDir+" is in use") {
		t.Errorf("on the same folder and ports: %v", err)
	}
	options.DataDir = t.TempDir()
	for _, flag := range []string{"--http", "--listen"} {
		if _, err := server.Start(t.Context(), options); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("with the port of %s taken: %v", flag, err)
		}
		options.HTTP = freePort
	}
	if status, body := first.get("/readyz"); status != http.StatusOK {
		t.Errorf("the first server now says %s", body)
	}
}

func TestEndingTheContextShutsDown(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	options := optionsFor(t.TempDir())
	s := must(server.Start(ctx, options))
	cancel()
	if err := s.Wait(); err != nil {
		t.Error(err)
	}
	serve(t, options)
}

// fill leaves enough in a new cluster's logs for its shutdown to take a checkpoint.
func fill(t *testing.T, options server.Options, seed uint64) (last uint64) {
	s := serve(t, options)
	s.sendRandom(seed, 500)
	s.settle()
	s.close()
	return s.last
}

// forgetCheckpoints deletes both the local and the shared ones of a server that is not running.
func forgetCheckpoints(dir string) {
	shared := filepath.Join(dir, "jetstream", "$G", "streams", journal.CheckpointStream(cluster))
	must(os.Stat(shared))
	must(0, errors.Join(os.RemoveAll(filepath.Join(dir, "checkpoints")), os.RemoveAll(shared)))
}

func TestRestartReadsOnlyTheTail(t *testing.T) {
	t.Parallel()
	options := optionsFor(t.TempDir())
	filled := fill(t, options, 1)
	s := serve(t, options)
	s.sendRandom(2, 20)
	s.verify(0)
	// A server that read the head of either log again would now stop at a gap.
	js := must(jetstream.New(s.conn))
	for _, name := range []string{cluster.InputStream(), cluster.DecisionStream()} {
		if err := must(js.Stream(t.Context(), name)).Purge(t.Context(), jetstream.WithPurgeSequence(filled)); err != nil {
			t.Fatal(err)
		}
	}
	s.close()

	s = serve(t, options)
	s.sendRandom(3, 20)
	s.settle()
	s.close()

	forgetCheckpoints(options.DataDir)
	if _, err := server.Start(t.Context(), options); !errors.Is(err, journal.ErrDamaged) || !strings.Contains(err.Error(), "backup") {
		t.Errorf("with neither the head of the logs nor a checkpoint: %v", err)
	}
}

func TestDeletingCheckpointsLosesNothing(t *testing.T) {
	t.Parallel()
	options := optionsFor(t.TempDir())
	fill(t, options, 1)
	for round, wantCheckpoint := range []bool{false, true} {
		if !wantCheckpoint {
			forgetCheckpoints(options.DataDir)
		}
		s := serve(t, options)
		if got := s.checkpoint.Load(); (got > 0) != wantCheckpoint {
			t.Errorf("start %d was from a checkpoint at input %d", round, got)
		}
		s.sendRandom(uint64(round), 50)
		s.verify(0)
		s.close()
	}
}

func TestCheckpointsOfOtherLogsAreNotUsed(t *testing.T) {
	t.Parallel()
	mine, other := optionsFor(t.TempDir()), optionsFor(t.TempDir())
	fill(t, mine, 1)
	fill(t, other, 2)
	fill(t, other, 3)
	forgetCheckpoints(other.DataDir)
	for _, store := range []string{"checkpoints", filepath.Join("jetstream", "$G", "streams", journal.CheckpointStream(cluster))} {
		must(0, os.Rename(filepath.Join(mine.DataDir, store), filepath.Join(other.DataDir, store)))
	}
	s := serve(t, other)
	if got := s.checkpoint.Load(); got != 0 {
		t.Errorf("it started from a checkpoint at input %d", got)
	}
	s.sendRandom(4, 20)
	s.verify(0)
}

func TestConfigIsSentOnlyWhenItChanges(t *testing.T) {
	t.Parallel()
	options := optionsFor(t.TempDir())
	withLeaf := func(name string) *events.Config { return &events.Config{Queues: []events.Queue{{Name: name}}} }
	restart := func(config, want string) *served {
		t.Helper()
		options.Config = withLeaf(config)
		s := serve(t, options)
		if _, body := s.get("/api/v1/queues"); !strings.Contains(body, "root."+want) {
			t.Errorf("started with %s, and want %s: %s", config, want, body)
		}
		return s
	}
	s := restart("first", "first")
	s.send("root", withLeaf("applied"))
	s.close()
	restart("first", "applied").close()

	s = restart("second", "second")
	request := journaltest.Request("web", 1)
	request.Queue = "second"
	s.send("joe", request)
	s.close()
	for range 2 {
		options.Config = withLeaf("third")
		if _, err := server.Start(t.Context(), options); err == nil || !strings.Contains(err.Error(), "rejected") || !strings.Contains(err.Error(), "second") {
			t.Errorf("removing a queue that holds work: %v", err)
		}
	}
	restart("second", "second")
}

func TestTwoClustersOnOneBroker(t *testing.T) {
	t.Parallel()
	url := brokertest.Start(t).ConnectedUrl()
	var servers []*served
	for _, name := range []events.Cluster{"east", "west"} {
		options := optionsFor(t.TempDir())
		options.Cluster, options.Connect = name, connectTo(url)
		options.Config = &events.Config{NodeTimeout: new(events.Duration(time.Hour))}
		s := serve(t, options)
		s.send(string(name), journaltest.Node(1))
		s.send("joe", journaltest.Request("web", 1))
		servers = append(servers, s)
	}
	for _, s := range servers {
		decisions := s.verify(0)
		if allocated, ok := decisions[len(decisions)-1].Fact.(*events.Allocated); !ok || allocated.Node != string(s.cluster) || len(decisions) != 4 {
			t.Errorf("%s decided %s", s.cluster, must(decisions[len(decisions)-1].MarshalJSON()))
		}
	}
}

func TestForeignMessagesAreCountedAcrossACheckpoint(t *testing.T) {
	t.Parallel()
	options := optionsFor(t.TempDir())
	for foreign := 1; foreign <= 2; foreign++ {
		s := serve(t, options)
		s.sendRandom(uint64(foreign), 400)
		s.settle()
		must(must(jetstream.New(s.conn)).Publish(t.Context(), "allot.commit.request.joe", []byte("junk")))
		if _, body := s.get("/metrics"); !strings.Contains(body, fmt.Sprintf("allot_foreign_messages %d\n", foreign)) {
			t.Errorf("the metrics do not show %d foreign messages", foreign)
		}
		s.verify(foreign)
		s.close()
	}
}

// Permissions do not cover reply subjects, and the broker acknowledges the start of an atomic batch with an empty body.
func TestAnEmptyAcknowledgementIsNoConfig(t *testing.T) {
	t.Parallel()
	options := optionsFor(t.TempDir())
	options.Config = &events.Config{Queues: []events.Queue{{Name: "kept"}}}
	s := serve(t, options)
	answers := must(s.conn.SubscribeSync(cluster.DecisionSubject(">")))
	if err := s.conn.PublishMsg(&nats.Msg{Subject: "allot.in.heartbeat.n1", Reply: "allot.in.config.root", Data: []byte("{}"),
		Header: nats.Header{jetstreamext.BatchIDHeader: {"b"}, jetstreamext.BatchSeqHeader: {"1"}}}); err != nil {
		t.Fatal(err)
	}
	d := must(events.DecodeDecision(must(answers.NextMsg(time.Minute)).Data))
	if rejected, ok := d.Fact.(*events.Rejected); !ok || rejected.Code != events.CodeMalformed {
		t.Errorf("the acknowledgement led to %s", must(d.MarshalJSON()))
	}
	// A query, unlike an input, may be empty.
	if reply := must(s.conn.Request("allot.api.queues.joe", nil, time.Minute)); !strings.Contains(string(reply.Data), "root.kept") {
		t.Errorf("the queues are now %s", reply.Data)
	}
}

func TestDeletedStreamsStopTheServer(t *testing.T) {
	t.Parallel()
	s := serve(t, optionsFor(t.TempDir()))
	if err := must(jetstream.New(s.conn)).DeleteStream(t.Context(), cluster.InputStream()); err != nil {
		t.Fatal(err)
	}
	if err := s.Wait(); !errors.Is(err, journal.ErrNoCluster) {
		t.Errorf("it stopped with %v", err)
	}
}

func TestRidesOutARestartOfAnOutsideBroker(t *testing.T) {
	t.Parallel()
	dir, quiet := t.TempDir(), slog.New(slog.DiscardHandler)
	outside := must(broker.Start(nil, dir, freePort, quiet))
	options := optionsFor(t.TempDir())
	options.Connect = connectTo(outside.URL())
	s := serve(t, options)
	s.sendRandom(1, 100)
	outside.Close()
	awaitStatus := func(want int) {
		for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(10 * time.Millisecond) {
			if status, _ := s.get("/readyz"); status == want {
				return
			}
		}
		t.Fatalf("/readyz never gave %d", want)
	}
	awaitStatus(http.StatusServiceUnavailable)
	outside = must(broker.Start(nil, dir, strings.TrimPrefix(s.ClientURL(), "nats://"), quiet))
	defer outside.Close()
	awaitStatus(http.StatusOK)
	s.sendRandom(2, 100)
	s.verify(0)
	s.close()
}

// mutedConn loses all that is written to it once muted, as a link to a frozen broker does.
type mutedConn struct {
	net.Conn
	muted *atomic.Bool
}

func (c mutedConn) Dial(network, address string) (_ net.Conn, err error) {
	c.Conn, err = net.Dial(network, address)
	return c, err
}

func (c mutedConn) Write(p []byte) (int, error) {
	if c.muted.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func TestASilentBrokerDoesNotHoldUpAShutdown(t *testing.T) {
	t.Parallel()
	url, link := brokertest.Start(t).ConnectedUrl(), mutedConn{muted: new(atomic.Bool)}
	options := optionsFor(t.TempDir())
	options.Connect = func(options ...nats.Option) (*nats.Conn, error) {
		return nats.Connect(url, append(options, nats.SetCustomDialer(link))...)
	}
	s := serve(t, options)
	s.sendRandom(1, 500) // enough for the shutdown to want a checkpoint
	s.settle()
	link.muted.Store(true)
	stopped := make(chan error, 1)
	go func() { stopped <- s.Close() }()
	select {
	case err := <-stopped:
		if err != nil {
			t.Error(err)
		}
	case <-time.After(15 * time.Second):
		t.Error("the server still waits for the broker")
	}
}
