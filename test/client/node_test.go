package clienttest

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/test/brokertest"
)

// machine is a node whose work runs until it is killed, or is given an exit code.
type machine struct {
	*cluster
	log  chan string
	exit chan int
	off  func()
}

func (c *cluster) boot(name string, cores int) *machine {
	m := &machine{cluster: c, log: make(chan string, 100), exit: make(chan int)}
	conn, done := c.connect(name), make(chan struct{})
	ctx, cancel := context.WithCancel(c.ctx)
	m.off = func() { cancel(); <-done }
	c.t.Cleanup(m.off)
	go func() {
		defer close(done)
		if err := conn.RunNode(ctx, client.Node{Resources: cpu(cores), Run: m.run, Preempting: m.preempting}); ctx.Err() == nil {
			c.t.Errorf("the node stopped by itself: %v", err)
		}
	}()
	return m
}

func (m *machine) run(ctx context.Context, a events.Allocated) int {
	m.log <- "start " + string(a.Allocation)
	select {
	case code := <-m.exit:
		m.log <- "exit " + string(a.Allocation)
		return code
	case <-ctx.Done():
		time.Sleep(50 * time.Millisecond) // slow to die, so that a start that did not wait would come first
		m.log <- "kill " + string(a.Allocation)
		return 137
	}
}

// preempting stops all work except stubborn work, with an exit code that would otherwise count as a failure.
func (m *machine) preempting(ctx context.Context, a events.AllocationView) bool {
	m.log <- string(a.Stopping) + " " + string(a.Allocation)
	if a.Payload == "stubborn" {
		return false
	}
	select {
	case m.exit <- 143:
	case <-ctx.Done():
	}
	return true
}

func (m *machine) expect(lines ...string) {
	m.t.Helper()
	for _, want := range lines {
		if got := receive(m.cluster, m.log); got != want {
			m.t.Fatalf("the node did %q, want %q", got, want)
		}
	}
}

func (c *cluster) wantOutcome(user *client.Client, id events.RequestID, want events.Outcome) {
	c.t.Helper()
	if got, err := user.Wait(c.ctx, id); got != want {
		c.t.Errorf("%s ended as %q (%v), want %s", id, got, err, want)
	}
}

func shortTimeout() *events.Config {
	return &events.Config{NodeTimeout: new(events.Duration(2 * time.Second))}
}

func TestANodeKillsFirstAndReportsExitCodes(t *testing.T) {
	t.Parallel()
	c := start(t, nil)
	m, joe := c.boot("n1.example", 1), c.connect("joe")
	c.submit(joe, events.Request{ID: "a", Resources: cpu(1)})
	c.submit(joe, events.Request{ID: "b", Resources: cpu(1)})
	m.expect("start joe/a/0")

	foreign := events.Decision{N: 1 << 40, Fact: &events.Allocated{Grant: events.Grant{Allocation: "joe/x/0", Node: "n1.example"}}}
	conn := brokertest.Connect(t, c.ClientURL())
	check(t, conn.Publish("allot.out.allocation.joe.n1~example", foreign.Encode()))
	check(t, conn.Flush())

	_, err := joe.Cancel(c.ctx, "joe/a")
	check(t, err)
	m.expect("kill joe/a/0", "start joe/b/0")
	m.exit <- 3
	c.wantOutcome(joe, "joe/b", events.OutcomeFailed)
}

func TestWorkThatEndsInAnOutageIsReportedAndNotRunAgain(t *testing.T) {
	t.Parallel()
	c := start(t, nil)
	m, joe := c.boot("n1", 1), c.connect("joe")
	c.submit(joe, events.Request{ID: "a", Resources: cpu(1), Count: 2})
	m.expect("start joe/a/0")
	c.stop()
	m.exit <- 0
	c.resume()
	m.expect("exit joe/a/0", "start joe/a/1")
	m.exit <- 0
	c.wantOutcome(joe, "joe/a", events.OutcomeCompleted)
}

func TestARestartedNodeRunsAgainOnlyWhatMayRunTwice(t *testing.T) {
	t.Parallel()
	c := start(t, shortTimeout())
	m, joe := c.boot("n1", 2), c.connect("joe")
	c.submit(joe, events.Request{ID: "again", Resources: cpu(1)})
	m.expect("start joe/again/0")
	c.submit(joe, events.Request{ID: "once", Resources: cpu(1), Requeue: new(false)})
	m.expect("start joe/once/0")
	m.off()

	m = c.boot("n1", 2)
	m.expect("start joe/again/0")
	// The loss takes a whole node_timeout, during which heartbeats keep the node and its other work alive.
	c.wantOutcome(joe, "joe/once", events.OutcomeLost)
	m.exit <- 0
	m.expect("exit joe/again/0")
	c.wantOutcome(joe, "joe/again", events.OutcomeCompleted)
}

func TestAForgottenNodeDescribesItselfAfresh(t *testing.T) {
	t.Parallel()
	c := start(t, &events.Config{Admins: []string{"ops"}})
	m, ops := c.boot("n1", 1), c.connect("ops")
	c.eventually("the node joins", func() bool { _, err := ops.Node(c.ctx, "n1"); return err == nil })
	_, err := ops.SetMaintenance(c.ctx, "n1", events.ModeRemove)
	check(t, err)
	c.submit(ops, events.Request{ID: "a", Resources: cpu(1)})
	m.expect("start ops/a/0")
}

func TestARejectedDescriptionEndsRunNode(t *testing.T) {
	t.Parallel()
	c := start(t, nil)
	wantCode(t, c.connect("n1").RunNode(c.ctx, client.Node{
		Resources: events.Resources{events.Memory: 4096},
		Run:       func(context.Context, events.Allocated) int { return 0 },
	}), events.CodeInvalid)
}

func TestKeepAliveSavesOnlyItsNodes(t *testing.T) {
	t.Parallel()
	c := start(t, shortTimeout())
	var held []string
	for i := range 20 {
		held = append(held, "n"+strconv.Itoa(i))
	}
	c.join(1, held...)
	fleet, stopped := c.connect("fleet"), make(chan error, 1)
	ctx, stop := context.WithCancel(c.ctx)
	go func() { stopped <- fleet.KeepAlive(ctx, held) }()
	c.join(1, "silent")
	c.eventually("the silent node is lost", func() bool {
		view, err := fleet.Node(c.ctx, "silent")
		return err == nil && view.Node.Lost
	})
	live := collect(t, fleet.Nodes(c.ctx, events.NodesQuery{Limit: 7}))
	all := collect(t, fleet.Nodes(c.ctx, events.NodesQuery{All: true}))
	if len(live) != len(held) || len(all) != len(held)+1 {
		t.Errorf("%d of %d nodes are live, want all but one of %d", len(live), len(all), len(held)+1)
	}
	stop()
	if err := receive(c, stopped); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func TestADrainedNodeWindsUpItsWork(t *testing.T) {
	t.Parallel()
	c := start(t, &events.Config{Preemption: &events.Preemption{Grace: new(events.Duration(time.Hour))}})
	m, joe := c.boot("n1", 1), c.connect("joe")
	set := func(mode events.Mode) {
		_, err := joe.SetMaintenance(c.ctx, "n1", mode)
		check(t, err)
	}
	c.submit(joe, events.Request{ID: "a", Resources: cpu(1), Requeue: new(false)})
	m.expect("start joe/a/0")
	set(events.ModeDrain)
	m.expect("drain joe/a/0", "exit joe/a/0")
	c.wantOutcome(joe, "joe/a", events.OutcomePreempted)

	set(events.ModeNone)
	c.submit(joe, events.Request{ID: "b", Resources: cpu(1), Payload: "stubborn"})
	m.expect("start joe/b/0")
	set(events.ModeDrain)
	m.expect("drain joe/b/0")
	set(events.ModeNone) // the node reconciles, and does not warn again
	m.exit <- 0
	m.expect("exit joe/b/0")
	c.wantOutcome(joe, "joe/b", events.OutcomeCompleted)

	// A node that was away learns of the warning by reconciling, and does not start the work again.
	c.submit(joe, events.Request{ID: "c", Resources: cpu(1)})
	m.expect("start joe/c/0")
	m.off()
	set(events.ModeDrain)
	set(events.ModeNone)
	c.boot("n1", 1).expect("start joe/c/1")
}
