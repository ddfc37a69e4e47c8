package server_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/test/journaltest"
)

func (s *served) clientWith(name string, patience time.Duration) *client.Client {
	c := must(client.Connect(client.Options{Name: name, Server: s.ClientURL(), Patience: patience}))
	s.t.Cleanup(c.Close)
	return c
}

func (s *served) waitForText(path, text string) {
	s.t.Helper()
	eventually(s.t, fmt.Sprintf("%s has %q", path, text), func() bool {
		_, body := s.get(path)
		return strings.Contains(body, text)
	})
}

func wantOverload(t *testing.T, err error, cause string) {
	t.Helper()
	if !errors.Is(err, client.ErrOverloaded) || errors.Is(err, client.ErrNoServer) ||
		!strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "was not stored") {
		t.Fatalf("got %v, want a refusal because of %q", err, cause)
	}
}

// submitLater submits a request in the background, and keeps retrying.
func (s *served) submitLater(id string) <-chan error {
	user, done := s.clientWith("patient", time.Minute), make(chan error, 1)
	go func() {
		answer, err := user.Submit(s.t.Context(), *journaltest.Request(id, 1))
		if answer.Duplicate {
			err = errors.New("it was taken for a duplicate")
		}
		done <- err
	}()
	return done
}

func TestAFullInputLogRefusesUntilItHasSpace(t *testing.T) {
	s := serve(t, optionsFor(t.TempDir()))
	s.send("n1", journaltest.Node(4))
	js := must(jetstream.New(s.conn))
	info := must(js.Stream(t.Context(), cluster.InputStream())).CachedInfo()
	limit := func(bytes int64) {
		info.Config.MaxBytes = bytes
		must(js.UpdateStream(t.Context(), info.Config))
	}
	limit(int64(info.State.Bytes) + 1)

	waiting := s.submitLater("late")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	node, stopped := s.clientWith("n2", 50*time.Millisecond), make(chan error, 1)
	go func() {
		stopped <- node.RunNode(ctx, client.Node{
			Resources: journaltest.Node(1).Resources, Run: func(context.Context, events.Allocated) int { return 0 },
		})
	}()
	hasty := s.clientWith("joe", 300*time.Millisecond)
	_, err := hasty.Submit(ctx, *journaltest.Request("refused", 1))
	wantOverload(t, err, "the input log is full")

	limit(-1)
	if err := <-waiting; err != nil {
		t.Error(err)
	}
	eventually(s.t, "the node has joined", func() bool { _, err := hasty.Node(ctx, "n2"); return err == nil })
	if len(stopped) > 0 {
		t.Errorf("RunNode ended with %v", <-stopped)
	}
}

func TestSubscribersThatStopReadingHoldUpNobody(t *testing.T) {
	s := serve(t, optionsFor(t.TempDir()))
	deaf := must(net.Dial("tcp", strings.TrimPrefix(s.ClientURL(), "nats://")))
	defer deaf.Close()
	// Each subscription gets its own copy, so a few decisions are enough to overflow the connection's buffer in the broker.
	fmt.Fprint(deaf, "CONNECT {\"verbose\":false}\r\n")
	for sid := range 64 {
		fmt.Fprintf(deaf, "SUB allot.> %d\r\n", sid)
	}
	fmt.Fprint(deaf, "PING\r\n")
	lines := bufio.NewReader(deaf)
	for must(lines.ReadString('\n')) != "PONG\r\n" {
	}

	user, resume, followed := s.clientWith("joe", 0), make(chan struct{}), make(chan events.Decision)
	go func() {
		defer close(followed)
		for d, err := range user.Follow(t.Context(), "", 0) {
			<-resume
			if err != nil {
				return
			}
			followed <- d
		}
	}()
	s.send("n1", journaltest.Node(4))
	for i := range 75 {
		request := journaltest.Request(fmt.Sprint("r", i), 1)
		request.Payload = strings.Repeat("x", 16<<10)
		must(user.Submit(t.Context(), *request))
	}

	_ = deaf.SetReadDeadline(time.Now().Add(20 * time.Second))
	if _, err := lines.WriteTo(io.Discard); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the broker still holds messages for a subscriber that is far behind")
	}
	close(resume)
	for n := range must(user.Now(t.Context())).N {
		if d := <-followed; d.N != n+1 {
			t.Fatalf("the follower got decision %d in place of %d", d.N, n+1)
		}
	}
}
