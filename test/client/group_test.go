package clienttest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

const groupCallers, perCaller = 64, 8

// submitConcurrently checks that each caller gets the answer to its own request. Every third request is rejected.
func submitConcurrently(c *cluster, joe *client.Client, meanwhile func()) {
	var calling sync.WaitGroup
	for caller := range groupCallers {
		calling.Go(func() {
			for i := range perCaller {
				request, bad := events.Request{ID: fmt.Sprint("r", caller, "-", i), Resources: cpu(1)}, (caller+i)%3 == 0
				if bad {
					request.Queue = "nowhere"
				}
				answer, err := joe.Submit(c.ctx, request)
				granted := len(answer.Allocations) == 1 && answer.Allocations[0].Request == events.NewRequestID("joe", request.ID)
				if (err != nil) != bad || (answer.Rejected != nil) != bad || granted == bad || answer.Duplicate {
					c.t.Errorf("%s: got %+v and %v", request.ID, answer, err)
				}
			}
		})
	}
	meanwhile()
	calling.Wait()
}

func TestConcurrentSubmitsGetTheirOwnAnswersThoughOthersGiveUp(t *testing.T) {
	t.Parallel()
	c := start(t, nil)
	c.join(10_000, "n1")
	joe := c.connect("joe")
	submitConcurrently(c, joe, func() {
		for i := range groupCallers {
			ctx, cancel := context.WithCancel(c.ctx)
			go cancel()
			if _, err := joe.Submit(ctx, events.Request{ID: fmt.Sprint("brief", i), Resources: cpu(1)}); err != nil && !errors.Is(err, context.Canceled) {
				t.Error(err)
			}
		}
	})
	wantNoDuplicate(t, joe)
}

func wantNoDuplicate(t *testing.T, user *client.Client) {
	t.Helper()
	for _, d := range collect(t, user.Decisions(t.Context(), events.DecisionsQuery{})) {
		if d.Fact.Kind() == events.KindDuplicate {
			t.Errorf("a request was sent twice: %+v", d.Fact)
		}
	}
}

const narrowPayload = 256 << 10

// narrowConn makes the broker appear to announce a max_payload that serve would refuse, as a client's own leaf node may.
type narrowConn struct{ net.Conn }

func (narrowConn) Dial(network, address string) (net.Conn, error) {
	conn, err := net.Dial(network, address)
	return narrowConn{conn}, err
}

func (c narrowConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	copy(data, bytes.ReplaceAll(data[:n], []byte(`"max_payload":1048576`), fmt.Appendf(nil, `"max_payload":%7d`, narrowPayload)))
	return n, err
}

func TestARequestTooLargeForTheBrokerHasNoOtherSentTwice(t *testing.T) {
	t.Parallel()
	const callers = 12 // too few for an atomic batch
	joe, err := client.Connect(client.Options{Name: "joe", Server: start(t, nil).ClientURL(), NATS: []nats.Option{nats.SetCustomDialer(narrowConn{})}})
	check(t, err)
	t.Cleanup(joe.Close)
	payloads := []string{"", "", strings.Repeat("x", narrowPayload)}
	var calling sync.WaitGroup
	for caller := range callers {
		calling.Go(func() {
			for i := range perCaller {
				request := events.Request{ID: fmt.Sprint("r", caller, "-", i), Resources: cpu(1), Payload: payloads[(caller+i)%len(payloads)]}
				_, err := joe.Submit(t.Context(), request)
				if large := request.Payload != ""; large && !errors.Is(err, nats.ErrMaxPayload) || !large && err != nil {
					t.Errorf("%s, of %d bytes: got %v", request.ID, len(request.Payload), err)
				}
			}
		})
	}
	calling.Wait()
	wantNoDuplicate(t, joe)
}

func TestConcurrentSubmitsRideOutARestart(t *testing.T) {
	t.Parallel()
	c := start(t, nil)
	c.join(10_000, "n1")
	joe := c.connect("joe")
	submitConcurrently(c, joe, func() {
		c.eventually("some are answered", func() bool {
			now, err := joe.Now(c.ctx)
			return err == nil && now.N > groupCallers
		})
		c.stop()
		c.resume()
	})
}

func TestLargeRequestsOfABatchAreAllAnsweredInOrder(t *testing.T) {
	t.Parallel()
	c := start(t, nil)
	c.join(10_000, "n1")
	requests := make([]events.Request, 1200)
	for i := range requests {
		requests[i] = events.Request{ID: fmt.Sprint("r", i), Resources: cpu(1)}
		if i < 400 { // more bytes than one batch holds
			requests[i].Payload = strings.Repeat("x", 12_000)
		}
	}
	answers := collect(t, c.connect("joe").SubmitAll(c.ctx, requests))
	if len(answers) != len(requests) {
		t.Fatalf("got %d answers to %d requests", len(answers), len(requests))
	}
	for i, answer := range answers {
		if len(answer.Decisions) != 2 || len(answer.Allocations) != 1 || answer.Allocations[0].Request != events.NewRequestID("joe", requests[i].ID) {
			t.Fatalf("%s: got %d decisions about %s, and %v", requests[i].ID, len(answer.Decisions), answer.Request, answer.Err())
		}
	}
}
