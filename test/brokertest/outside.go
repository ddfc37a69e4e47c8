package brokertest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// Server is a NATS server such as an operator would run.
type Server struct {
	*server.Server
	t   testing.TB
	dir string
}

// Outside runs a NATS server with the text of a config file, on a free loopback port, until the test ends.
func Outside(t testing.TB, config string) *Server {
	t.Helper()
	s := &Server{t: t, dir: t.TempDir()}
	var err error
	s.Server, err = server.NewServer(s.options(config))
	if err != nil {
		t.Fatal(err)
	}
	s.Start()
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("the broker did not become ready")
	}
	return s
}

// Reconfigure puts another config in force, as a SIGHUP does.
func (s *Server) Reconfigure(config string) {
	s.t.Helper()
	if err := s.ReloadOptions(s.options(config)); err != nil {
		s.t.Fatal(err)
	}
}

func (s *Server) options(config string) *server.Options {
	s.t.Helper()
	path := filepath.Join(s.dir, "nats.conf")
	if err := os.WriteFile(path, []byte("listen: \"127.0.0.1:-1\"\n"+config), 0o600); err != nil {
		s.t.Fatal(err)
	}
	options, err := server.ProcessConfigFile(path)
	if err != nil {
		s.t.Fatal(err)
	}
	options.StoreDir, options.NoSigs, options.NoLog = s.dir, true, true
	return options
}

// HubAndLeaf runs a server with the JetStream domain "hub", and a leaf node of it with a domain of its own.
func HubAndLeaf(t testing.TB) (hub, leaf *Server) {
	t.Helper()
	hub = Outside(t, `jetstream {domain: hub}, leafnodes {listen: "127.0.0.1:-1"}`)
	status, err := hub.Varz(nil)
	if err != nil {
		t.Fatal(err)
	}
	leaf = Outside(t, fmt.Sprintf(`jetstream {domain: leaf}, leafnodes {remotes: [{url: "nats://127.0.0.1:%d"}]}`, status.LeafNode.Port))
	conn := Connect(t, leaf.ClientURL())
	for began, polls := time.Now(), time.Tick(10*time.Millisecond); ; <-polls {
		_, err := conn.Request("$JS.hub.API.INFO", nil, time.Second)
		if err == nil {
			return hub, leaf
		}
		if time.Since(began) > time.Minute {
			t.Fatal(err)
		}
	}
}
