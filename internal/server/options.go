package server

import (
	"cmp"
	"log/slog"
	"os"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/lease"
	"github.com/allot/allot/internal/journal/retention"
	"github.com/allot/allot/internal/server/broker"
)

// What a server uses for an option that is left empty.
const (
	DefaultDataDir = "allot-data"
	DefaultHTTP    = "127.0.0.1:8080"
)

// Options configure [Start]. The zero value of each is its default.
type Options struct {
	Cluster events.Cluster
	// DataDir holds the embedded broker's streams and the checkpoints. Only one server may use it at a time.
	DataDir string
	// Listen and HTTP are the host:port of the embedded broker and of the HTTP API. Port 0 is any free one.
	Listen, HTTP string
	// Access is the logins and TLS of the embedded broker.
	Access *broker.Access
	// InsecureNATS and InsecureHTTP admit anyone, and allow listening beyond loopback with no authentication.
	InsecureNATS, InsecureHTTP bool
	// HTTPHosts are the names that HTTP answers to, besides addresses, localhost and the host in HTTP.
	HTTPHosts []string
	// Pprof serves Go's profiles over HTTP, under /debug/pprof/.
	Pprof bool
	// Config is put in force at start, unless it is the last that a server put in force.
	Config *events.Config
	// Connect, if set, reaches an outside broker, and none is embedded. It must
	// apply the options that it is given after its own. The server closes the connection.
	Connect func(options ...nats.Option) (*nats.Conn, error)
	// Domain is the outside broker's JetStream domain that holds the logs.
	Domain journal.Domain
	// Replicas is the minimum number of replicas for each stream.
	Replicas int
	// Name identifies the server in the cluster. The default is the host name.
	Name string
	// Lease is how long a standby waits for an active server that has fallen silent.
	Lease time.Duration
	// Retain bounds the logs, and Archive is a folder for what is trimmed from them.
	Retain  retention.Policy
	Archive string
	// Logger is nil to log nothing.
	Logger *slog.Logger
}

func (o Options) withDefaults() Options {
	o.Cluster = cmp.Or(o.Cluster, events.DefaultCluster)
	o.DataDir = cmp.Or(o.DataDir, DefaultDataDir)
	o.Listen = cmp.Or(o.Listen, broker.DefaultAddress)
	o.HTTP = cmp.Or(o.HTTP, DefaultHTTP)
	o.Lease = cmp.Or(o.Lease, lease.DefaultDuration)
	host, _ := os.Hostname()
	o.Name = cmp.Or(o.Name, host, "allot")
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	return o
}
