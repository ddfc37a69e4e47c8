package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/test/brokertest"
	"github.com/allot/allot/test/journaltest"
)

// never is a lease longer than any test, so a takeover proves that the standby did not wait for it to expire.
const never = time.Hour

// peer returns the options of one of several servers, and a switch that cuts it off from their broker.
func peer(t *testing.T, url, name string, lease time.Duration) (server.Options, *atomic.Bool) {
	options, link := optionsFor(t.TempDir()), mutedConn{muted: new(atomic.Bool)}
	options.Name, options.Lease = name, lease
	options.Connect = func(options ...nats.Option) (*nats.Conn, error) {
		return nats.Connect(url, append(options, nats.SetCustomDialer(link))...)
	}
	return options, link.muted
}

// awaitRoster waits until the server says who is active and who stands by, as in "a [b c]".
func (s *served) awaitRoster(want string) {
	s.t.Helper()
	eventually(s.t, "the servers are "+want, func() bool {
		status := s.status()
		var standbys []string
		for _, standby := range status.Standbys {
			standbys = append(standbys, standby.Name)
		}
		return status.Active != nil && fmt.Sprint(status.Active.Name, " ", standbys) == want
	})
}

func (s *served) isActive() bool {
	_, metrics := s.get("/metrics")
	return strings.Contains(metrics, "\nallot_active 1\n")
}

func TestAStandbyAnswersAlikeAndIsHandedTheLease(t *testing.T) {
	t.Parallel()
	url := brokertest.Start(t).ConnectedUrl()
	first, _ := peer(t, url, "a", never)
	second, _ := peer(t, url, "b", never)
	a := serve(t, first)
	a.sendRandom(1, 100)
	b := serve(t, second)
	b.awaitRoster("a [b]")
	a.sendRandom(2, 100)
	a.send("quiet", journaltest.Node(1))
	a.send("quiet", &events.Heartbeat{}) // no decision shows that this one is decided
	for _, query := range []string{"queues", "nodes", "requests", "usage"} {
		path := fmt.Sprintf("/api/v1/%s?at=%d", query, a.last)
		_, want := a.get(path)
		if code, got := b.get(path); code != http.StatusOK || got != want {
			t.Errorf("%s: the standby says %d %s\nand the active server %s", path, code, got, want)
		}
	}
	if code, _ := b.get("/readyz"); code != http.StatusOK || b.isActive() || !a.isActive() {
		t.Errorf("the standby's readiness is %d; active: a %t, b %t", code, a.isActive(), b.isActive())
	}
	if status := b.status(); status.Decided < a.last || status.Inputs.Last < a.last || status.Decisions.Last < status.N || status.N == 0 {
		t.Errorf("after input %d: %+v", a.last, status)
	}

	a.close()
	b.sendRandom(3, 100)
	b.verify(0)
	b.awaitRoster("b []")
	serve(t, first).awaitRoster("b [a]")
}

func TestASilentServerIsReplacedAndThenStandsBy(t *testing.T) {
	t.Parallel()
	url := brokertest.Start(t).ConnectedUrl()
	first, cutOff := peer(t, url, "a", 2*time.Second)
	second, _ := peer(t, url, "b", 2*time.Second)
	a, b := serve(t, first), serve(t, second)
	a.sendRandom(1, 50)
	cutOff.Store(true)
	b.sendRandom(2, 50)
	b.awaitRoster("b []")
	cutOff.Store(false)
	b.awaitRoster("b [a]")
	b.sendRandom(3, 50)
	b.verify(0)
	if a.isActive() {
		t.Error("both servers are active")
	}
}

func TestARestartedServerTakesItsOwnLeaseBack(t *testing.T) {
	t.Parallel()
	options, cutOff := peer(t, brokertest.Start(t).ConnectedUrl(), "a", never)
	s := serve(t, options)
	s.sendRandom(1, 20)
	s.settle()
	cutOff.Store(true) // so that it cannot give the lease up
	s.close()
	cutOff.Store(false)
	s = serve(t, options)
	s.sendRandom(2, 20)
	s.verify(0)
}
