package server_test

import (
	"bytes"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/test/brokertest"
	"github.com/allot/allot/test/journaltest"
)

// deafConn can be made to misspell its calls to consumers. A server on it can then do anything except read a log.
type deafConn struct {
	net.Conn
	deaf *atomic.Bool
}

func (c deafConn) Dial(network, address string) (_ net.Conn, err error) {
	c.Conn, err = net.Dial(network, address)
	return c, err
}

func (c deafConn) Write(p []byte) (int, error) {
	if c.deaf.Load() {
		p = bytes.ReplaceAll(p, []byte("$JS.API.CONSUMER."), []byte("$XX.API.CONSUMER."))
	}
	return c.Conn.Write(p)
}

func TestAStalledServerSaysSoAndGivesWayToAStandby(t *testing.T) {
	t.Parallel()
	url, link := brokertest.Start(t).ConnectedUrl(), deafConn{deaf: new(atomic.Bool)}
	first, _ := peer(t, url, "a", 2*time.Second)
	first.Connect = func(options ...nats.Option) (*nats.Conn, error) {
		return nats.Connect(url, append(options, nats.SetCustomDialer(link))...)
	}
	a := serve(t, first)
	a.sendRandom(1, 20)
	a.settle()
	link.deaf.Store(true)
	inputs := must(must(jetstream.New(a.conn)).Stream(t.Context(), cluster.InputStream()))
	for name := range inputs.ConsumerNames(t.Context()).Name() {
		_ = inputs.DeleteConsumer(t.Context(), name) // its reader may just have done so
	}
	a.send("late", journaltest.Node(1))

	eventually(t, "it says that it has stalled", func() bool {
		code, reason := a.get("/readyz")
		active := a.status().Active
		return code == http.StatusServiceUnavailable && strings.Contains(reason, "no progress") &&
			active != nil && strings.Contains(strings.Join(active.Problems, ""), "no progress")
	})
	// This server's lease is so long that it can take over only if the holder releases it.
	second, _ := peer(t, url, "b", never)
	b := serve(t, second)
	b.awaitRoster("b [a]")
	b.sendRandom(2, 20)

	link.deaf.Store(false)
	b.verify(0)
	eventually(t, "it is ready again", func() bool {
		code, _ := a.get("/readyz")
		return code == http.StatusOK
	})
}
