// Package broker runs a NATS server with JetStream inside the process. It is no promise to other programs.
package broker

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// DefaultAddress is where a broker listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:4222"

const startTimeout = 30 * time.Second

// Broker is a running NATS server.
type Broker struct {
	server *server.Server
	// login lets the connections from Connect in.
	login []nats.Option
}

// Start runs a broker that keeps its streams in dir and syncs each write before
// acknowledging it. The address is host:port, where port 0 is any free one.
// With no access, it has neither logins nor TLS.
func Start(access *Access, dir, address string, logger *slog.Logger) (*Broker, error) {
	address = cmp.Or(address, DefaultAddress)
	options, err := optionsFor(dir, address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen for NATS on %s: %w", address, err)
	}
	login, err := access.apply(options)
	if err != nil {
		return nil, fmt.Errorf("cannot make Allot's own login: %w", err)
	}
	s, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("cannot start the broker: %w", err)
	}
	log := &serverLog{logger: logger, fatal: make(chan error, 1)}
	s.SetLogger(log, false, false)
	b := &Broker{server: s, login: login}
	s.Start()
	select {
	case err = <-log.fatal:
	default:
		if s.ReadyForConnections(startTimeout) {
			return b, nil
		}
		err = errors.New("it did not become ready")
	}
	b.Close()
	return nil, explain(err, address)
}

func optionsFor(dir, address string) (*server.Options, error) {
	addr, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	options := &server.Options{
		ServerName: "allot",
		Port:       cmp.Or(addr.Port, server.RANDOM_PORT),
		JetStream:  true,
		StoreDir:   dir,
		SyncAlways: true,
		NoSigs:     true,
	}
	if addr.IP != nil {
		options.Host = addr.IP.String()
	}
	return options, nil
}

func explain(err error, address string) error {
	if listen, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("cannot listen for NATS on %s: %w; choose another address with --listen, or use a running broker with --server", address, listen.Err)
	}
	return fmt.Errorf("cannot start the broker: %w", err)
}

// URL is where clients connect.
func (b *Broker) URL() string { return b.server.ClientURL() }

// Connect opens a connection that does not cross the network, and that may do anything.
func (b *Broker) Connect(options ...nats.Option) (*nats.Conn, error) {
	// With no scheme in the address, the connection does without TLS.
	return nats.Connect(b.server.Addr().String(), slices.Concat([]nats.Option{nats.InProcessServer(b.server)}, b.login, options)...)
}

// Close stops the broker, and returns once its files are closed.
func (b *Broker) Close() {
	b.server.Shutdown()
	b.server.WaitForShutdown()
}
