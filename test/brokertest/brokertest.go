// Package brokertest gives tests a real broker.
package brokertest

import (
	"log/slog"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/internal/server/broker"
)

// Start runs a broker on a free loopback port until the test ends, and connects to it.
func Start(t testing.TB) *nats.Conn {
	t.Helper()
	b, err := broker.Start(nil, t.TempDir(), "127.0.0.1:0", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return Connect(t, b.URL())
}

// Connect opens a connection that is closed when the test ends, and that prints nothing.
func Connect(t testing.TB, url string) *nats.Conn {
	t.Helper()
	conn, err := nats.Connect(url, nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}
