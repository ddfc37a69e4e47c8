package examples_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

// node runs a node until the test ends, or until it is stopped.
func (c cluster) node(name string, resources events.Resources, run func(context.Context, events.Allocated) int) (stop func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var done sync.WaitGroup
	done.Go(func() { _ = c.As(name).RunNode(ctx, client.Node{Resources: resources, Run: run}) })
	c.t.Cleanup(done.Wait)
	return cancel
}

func TestReplicasOutliveFailuresLostNodesAndARestart(t *testing.T) {
	t.Parallel()
	program := build(t, "replicas")
	c := serve(t, &events.Config{NodeTimeout: new(events.Duration(3 * time.Second))})
	crash := make(chan int, 1)
	run := func(ctx context.Context, _ events.Allocated) (code int) {
		select {
		case code = <-crash:
		case <-ctx.Done():
		}
		return code
	}
	settle := func(running, granted int) {
		t.Helper()
		c.await(fmt.Sprint(running, " run, of ", granted, " granted"), func() bool {
			return c.running() == running && len(facts[*events.Allocated](c)) == granted
		})
	}
	unplug := c.node("n1", cpu(8), run)
	kill := c.start("", program, "-n=3", "-every=20ms", "serve")
	settle(3, 3)
	crash <- 1
	settle(3, 4)
	c.node("n2", cpu(8), run)
	unplug()
	settle(3, 7)
	kill()
	kill = c.start("", program, "-n=4", "-every=20ms", "serve")
	settle(4, 8)
	kill()
	c.start("", program, "-n=2", "-every=20ms", "serve")
	settle(2, 8)
}

func TestAutoscalerAddsOnlyNodesThatHelpAndRemovesThem(t *testing.T) {
	t.Parallel()
	program := build(t, "autoscaler")
	c := serve(t, must(events.DecodeConfig([]byte(`{"queues": [{"name": "default"}, {"name": "capped", "max": {"cpu": 1}}]}`))))
	for _, hopeless := range []events.Request{
		{ID: "large", Resources: cpu(5)},
		{ID: "gpu", Resources: events.Resources{events.GPU: events.Unit}},
		{ID: "gang", Resources: cpu(4), Count: 11, Gang: true},
		{ID: "zone", Resources: cpu(1), Constraints: []events.Constraint{{Attribute: "zone", In: events.Values{"west"}}}},
		{ID: "capped", Resources: cpu(3), Queue: "capped"},
		{ID: "blocked", Resources: cpu(2), Count: 9, After: []events.Dependency{{Request: "large"}}},
	} {
		must(c.Submit(t.Context(), hopeless))
	}
	work := must(c.Submit(t.Context(), events.Request{ID: "work", Resources: cpu(2), Count: 20, MaxRunning: 5}))
	awaitPurchases(c, program, 3)
	c.start("", program, "-idle=200ms", "-boot=200ms")
	c.await("the work runs", func() bool { return c.running() == 5 })
	nodes := func() (names []string) {
		for n, err := range c.Nodes(t.Context(), events.NodesQuery{All: true}) {
			names = append(names, must(n, err).Node)
		}
		return names
	}
	serviced := nodes()[0]
	c.send("ops", &events.Maintenance{Node: serviced, Mode: events.ModeDrain, Until: events.Time(time.Now().Add(time.Hour).UnixMilli())})
	c.send("joe", &events.Cancel{Request: work.Request})
	c.await("only the node in a window is left", func() bool { return slices.Equal(nodes(), []string{serviced}) })
	c.send("ops", &events.Maintenance{Node: serviced, Mode: events.ModeNone})
	c.await("the nodes are gone", func() bool { return len(nodes()) == 0 })
	if joined := len(facts[*events.NodeJoined](c)); joined != 3 {
		t.Errorf("%d nodes of 4 cpu joined, for work of 10", joined)
	}
}

// awaitPurchases runs the autoscaler with machines that never boot, until it has started some.
func awaitPurchases(c cluster, program string, machines int) {
	dir := c.t.TempDir()
	kill := c.start(dir, "sh", "-c", `exec "$0" -boot=1h 2>log`, program)
	defer kill()
	c.await("the machines are bought in one step", func() bool {
		log, _ := os.ReadFile(filepath.Join(dir, "log"))
		return strings.Count(string(log), "starting ") == machines
	})
}

func TestTasksLearnsEveryOutcomeThoughItIsKilled(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("Node is not installed")
	}
	if _, err := os.Stat("tasks/node_modules"); err != nil {
		t.Skip("run npm install in examples/tasks")
	}
	const tasks, early = 1000, 400
	c, dir, script := serve(t, nil), t.TempDir(), must(filepath.Abs("tasks/tasks.js"))
	var runs atomic.Int64
	killed := make(chan struct{})
	c.node("n1", cpu(20), func(ctx context.Context, _ events.Allocated) int {
		run := runs.Add(1)
		if run > early {
			select {
			case <-killed:
			case <-ctx.Done():
			}
		}
		return int(run % 3)
	})
	var state struct {
		Outcomes map[events.RequestID]events.Outcome
	}
	knows := func(count int) func() bool {
		return func() bool {
			data, err := os.ReadFile(filepath.Join(dir, "batch.json"))
			return err == nil && json.Unmarshal(data, &state) == nil && len(state.Outcomes) == count
		}
	}
	kill := c.start(dir, "node", script)
	c.await("it is submitting", func() bool { return runs.Load() > 0 })
	kill()
	kill = c.start(dir, "node", script)
	c.await("it knows the early outcomes", knows(early))
	kill()
	close(killed)
	c.await("the rest end while it is down", func() bool { return len(facts[*events.Finished](c)) == tasks })
	c.start(dir, "node", script)
	c.await("it knows every outcome", knows(tasks))

	want := map[events.RequestID]events.Outcome{}
	for _, f := range facts[*events.Finished](c) {
		want[f.Request] = f.Outcome
	}
	if !maps.Equal(state.Outcomes, want) || runs.Load() != tasks {
		t.Errorf("after %d runs it knows %v, want %v", runs.Load(), state.Outcomes, want)
	}
}
