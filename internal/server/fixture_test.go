package server_test

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/test/brokertest"
	"github.com/allot/allot/test/journaltest"
)

const (
	cluster  = events.DefaultCluster
	freePort = "127.0.0.1:0"
)

func must[T any](value T, err error) T { return journaltest.Must(value, err) }

func optionsFor(dir string) server.Options {
	return server.Options{Cluster: cluster, DataDir: dir, Listen: freePort, HTTP: freePort}
}

func connectTo(url string) func(...nats.Option) (*nats.Conn, error) {
	return func(options ...nats.Option) (*nats.Conn, error) { return nats.Connect(url, options...) }
}

// served is a running server, and a client of it.
type served struct {
	*server.Server
	t       testing.TB
	cluster events.Cluster
	conn    *nats.Conn
	log     *journal.Journal
	last    uint64 // the last input that the test sent
	// checkpoint is the last input of the checkpoint that the server recovered from.
	checkpoint atomic.Uint64
}

func serve(t testing.TB, options server.Options) *served {
	t.Helper()
	s := &served{t: t, cluster: options.Cluster}
	options.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == "checkpoint" {
			s.checkpoint.Store(a.Value.Uint64())
		}
		return a
	}}))
	var err error
	s.Server, err = server.Start(context.Background(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	s.conn = brokertest.Connect(t, s.ClientURL())
	s.log = must(journal.Open(t.Context(), s.conn, s.cluster, options.Domain))
	return s
}

func (s *served) close() {
	s.t.Helper()
	s.conn.Close()
	if err := s.Close(); err != nil {
		s.t.Fatal(err)
	}
}

func (s *served) send(sender string, body events.Body) {
	s.last = must(s.log.Send(s.t.Context(), sender, body))
}

func (s *served) sendRandom(seed uint64, count int) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range count {
		s.send(journaltest.RandomInput(random))
	}
}

func (s *served) ask(q events.Query) events.Reply {
	msg := must(s.conn.Request(s.cluster.QuerySubject(string(q.Name()), "joe"), must(json.Marshal(q)), 20*time.Second))
	reply := q.NewReply()
	if err := json.Unmarshal(msg.Data, reply); err != nil {
		s.t.Fatal(err)
	}
	return reply
}

// settle waits until what the test sent has been decided.
func (s *served) settle() {
	for began := time.Now(); s.ask(&events.DecisionsQuery{Await: s.last, Limit: 1}).At().Seq < s.last; {
		if time.Since(began) > time.Minute {
			s.t.Fatalf("input %d was not decided", s.last)
		}
	}
}

func (s *served) verify(foreign int) []events.Decision {
	s.t.Helper()
	s.settle()
	return journaltest.Verify(s.t, s.log, s.cluster, s.last, foreign)
}

func (s *served) status() (status events.StatusReply) {
	_, body := s.get("/api/v1/status")
	must(0, json.Unmarshal([]byte(body), &status))
	return status
}

// eventually polls a condition until it is true.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for began, polls := time.Now(), time.Tick(20*time.Millisecond); !holds(); <-polls {
		if time.Since(began) > time.Minute {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func (s *served) get(path string) (status int, body string) {
	response, err := http.Get(s.HTTPURL() + path)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}
