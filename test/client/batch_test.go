package clienttest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

func (c *cluster) runNode(name string, node client.Node) {
	conn, done := c.connect(name), make(chan struct{})
	ctx, stop := context.WithCancel(c.ctx)
	c.t.Cleanup(func() { stop(); <-done })
	go func() {
		defer close(done)
		if err := conn.RunNode(ctx, node); ctx.Err() == nil {
			c.t.Errorf("the node stopped by itself: %v", err)
		}
	}()
}

func TestANodeReportsItsHealth(t *testing.T) {
	t.Parallel()
	c := start(t, &events.Config{NodeTimeout: new(events.Duration(2 * time.Second))})
	var health atomic.Pointer[events.Unhealthy]
	health.Store(&events.Unhealthy{Reason: "too\nhot", GPUs: []int{1}})
	c.runNode("n1", client.Node{
		Resources: events.Resources{events.GPU: 2 * events.Unit}, Attributes: events.Map[events.Values]{"rack": {"r1"}},
		Unhealthy: health.Load, Run: func(context.Context, events.Allocated) int { return 0 },
	})
	joe := c.connect("joe")
	listed := func(want string) {
		c.eventually("the node is "+want, func() bool {
			reply, err := joe.Node(c.ctx, "n1")
			return err == nil && fmt.Sprint(reply.Node.Unhealthy, reply.Node.Attributes["rack"]) == want+" [r1]"
		})
	}
	listed("&{too hot [1]}")
	health.Store(&events.Unhealthy{Reason: "no such device", GPUs: []int{-1}})
	listed("&{no such device []}")
	if answer := c.submit(joe, events.Request{ID: "a", Resources: events.Resources{events.GPU: events.Unit}}); answer.Veto == nil {
		t.Errorf("got %+v, want it to wait", answer)
	}
	health.Store(nil)
	listed("<nil>")
	if outcome := must(joe.Wait(c.ctx, "joe/a")); outcome != events.OutcomeCompleted {
		t.Errorf("got %s", outcome)
	}
}

func TestWorkThatANodeCannotStartRunsElsewhere(t *testing.T) {
	t.Parallel()
	c := start(t, nil)
	c.join(1, "n1", "n2")
	c.runNode("n1", client.Node{Resources: cpu(1), TryRun: func(context.Context, events.AllocationView) (int, error) { return 0, errors.New("no disk") }})
	c.runNode("n2", client.Node{Resources: cpu(1), TryRun: func(context.Context, events.AllocationView) (int, error) { return 4, nil }})
	joe := c.connect("joe")
	c.submit(joe, events.Request{ID: "a", Resources: cpu(1), Prefer: &events.Preference{Hosts: events.Values{"n1"}}})
	if result := must(joe.WaitResult(c.ctx, "joe/a")); result.Outcome != events.OutcomeFailed || *result.ExitCode != 4 {
		t.Errorf("got %+v, want the exit code from n2", result)
	}
	if !slices.ContainsFunc(must(joe.History(c.ctx, events.HistoryQuery{Request: "joe/a"})).Decisions, func(d events.Decision) bool {
		released, ok := d.Fact.(*events.Released)
		return ok && released.FailedToStart && released.Message == "no disk"
	}) {
		t.Error("no release has the node's reason")
	}
}

func TestAChainIsSubmittedInOneCall(t *testing.T) {
	t.Parallel()
	c := start(t, nil)
	chain := []events.Request{{ID: "0", Resources: cpu(1)}}
	for i := range 600 {
		chain = append(chain, events.Request{ID: fmt.Sprint(i + 1), Resources: cpu(1), After: []events.Dependency{{Request: fmt.Sprint(i)}}})
	}
	joe := c.connect("joe")
	for _, answer := range collect(t, joe.SubmitAll(c.ctx, chain)) {
		check(t, answer.Err())
	}
	must(joe.CancelGracefully(c.ctx, "joe/0"))
	if result := must(joe.WaitResult(c.ctx, "joe/600")); result.Outcome != events.OutcomeSkipped || result.Because != "joe/599" {
		t.Errorf("got %+v", result)
	}
}

func TestATrimmedRequestCannotBeRetried(t *testing.T) {
	t.Parallel()
	c := start(t, nil)
	joe := c.connect("joe")
	c.submit(joe, events.Request{ID: "a", Resources: cpu(1), Payload: "secret"})
	c.trim(joe)
	must(joe.Cancel(c.ctx, "joe/a"))
	_, err := joe.PrepareRetry(c.ctx, "joe/a", client.RetryOptions{})
	wantCode(t, err, events.CodeNotKept)
}
