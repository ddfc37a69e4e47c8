package allocator_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// At its usual size, the cluster has 5,000 nodes of 64 cores and 256 GiB, and 1,000 apps in 100 leaves.
const (
	benchNodes = 5000
	benchApps  = 1000
)

// benchCluster is an allocator that times each step.
type benchCluster struct {
	*allocator.Allocator
	b testing.TB
	// nodes is the size of the workload, which all its counts follow.
	nodes int
	// place gives the queue and the user of an app.
	place func(app int) (queue, user string)

	now      events.Time
	seq      uint64
	requests int
	running  []running
	took     []time.Duration
}

// running is all that it takes to complete an allocation.
type running struct {
	id   events.AllocationID
	node string
}

var benchLeaves = func() (leaves [100][2]string) {
	for l := range leaves {
		leaves[l] = [2]string{fmt.Sprintf("root.p%d.q%d", l/10, l%10), fmt.Sprint("user", l)}
	}
	return leaves
}()

// hundredLeaves gives a config its usual queues, each like the given one.
func hundredLeaves(config events.Config, leaf events.Queue) events.Config {
	for p := range 10 {
		parent := events.Queue{Name: fmt.Sprint("p", p)}
		for q := range 10 {
			leaf.Name = fmt.Sprint("q", q)
			parent.Queues = append(parent.Queues, leaf)
		}
		config.Queues = append(config.Queues, parent)
	}
	return config
}

func usualConfig() events.Config { return hundredLeaves(events.Config{}, events.Queue{}) }

// withAllRules turns on user limits, reservations and preemption, with no wait for either.
func withAllRules() events.Config {
	atOnce := new(events.Duration(0))
	config := events.Config{ReserveAfter: atOnce, Preemption: &events.Preemption{Enabled: true, After: atOnce}}
	return hundredLeaves(config, events.Queue{MinUserPercent: new(events.Whole(25))})
}

// newEmptyCluster has yet to be joined by its nodes.
func newEmptyCluster(b testing.TB, nodes int, config events.Config) *benchCluster {
	c := &benchCluster{Allocator: allocator.New(), b: b, nodes: nodes, now: 1000}
	c.place = func(app int) (queue, user string) { return benchLeaves[app%100][0], benchLeaves[app%100][1] }
	c.step(c.input("admin", &config))
	return c
}

func newBenchCluster(b testing.TB, nodes int, config events.Config) *benchCluster {
	c := newEmptyCluster(b, nodes, config)
	c.steps(c.joins(0, nodes))
	return c
}

// scaled gives a count of the usual workload at this one's size.
func (c *benchCluster) scaled(count int) int { return count * c.nodes / benchNodes }

func shape(cores, gib events.Quantity) events.Resources {
	return events.Resources{events.CPU: cores * events.Unit, events.Memory: gib * events.GiB}
}

func nodeName(n int) string { return fmt.Sprintf("node-%04d", n) }

func (c *benchCluster) input(sender string, body events.Body) events.Input {
	return events.Input{Kind: body.Kind(), Sender: sender, Body: body}
}

func (c *benchCluster) joins(from, to int) (inputs []events.Input) {
	for n := from; n < to; n++ {
		rack := events.Map[events.Values]{"rack": {fmt.Sprint("r", n%50)}}
		inputs = append(inputs, c.input(nodeName(n), &events.Heartbeat{Resources: shape(64, 256), Attributes: rack}))
	}
	return inputs
}

func (c *benchCluster) request(app int, r events.Request) events.Input {
	queue, user := c.place(app)
	r.ID, r.App, r.Queue = fmt.Sprint("r", c.requests), fmt.Sprint("app", app), queue
	c.requests++
	return c.input(user, &r)
}

// step returns how many allocations an input led to.
func (c *benchCluster) step(in events.Input) (granted int) {
	c.seq++
	in.Seq, in.Time = c.seq, c.now
	for _, d := range c.Step(in) {
		switch fact := d.Fact.(type) {
		case *events.Allocated:
			c.running, granted = append(c.running, running{fact.Allocation, fact.Node}), granted+1
		case *events.Rejected:
			c.b.Fatal(fact.Message)
		}
	}
	return granted
}

func (c *benchCluster) steps(inputs []events.Input) (granted int) {
	for _, in := range inputs {
		granted += c.step(in)
	}
	return granted
}

func (c *benchCluster) timed(in events.Input) (granted int) {
	start := time.Now()
	granted = c.step(in)
	c.took = append(c.took, time.Since(start))
	return granted
}

// submit sends requests of one shape, from each app in turn.
func (c *benchCluster) submit(count int, resources events.Resources) {
	for i := range count {
		c.step(c.request(i%benchApps, events.Request{Resources: resources}))
	}
}

// fillUp puts sixteen allocations on each node, which leave no room.
func (c *benchCluster) fillUp() *benchCluster {
	c.submit(16*c.nodes, shape(4, 16))
	return c
}

// timeReleases completes allocations one by one, and returns how many took their place.
func (c *benchCluster) timeReleases(count int) (granted int) {
	among := min(len(c.running), c.scaled(75_000))
	for j := range count {
		ended := c.running[7919*j%among]
		granted += c.timed(c.input(ended.node, &events.Complete{Allocation: ended.id}))
	}
	return granted
}

// longestTick lets some seconds pass, in each of which a tick takes another turn.
func (c *benchCluster) longestTick() (longest time.Duration) {
	for range 16 {
		c.now += 1000
		start := time.Now()
		c.step(c.input("", &events.Tick{SpareNodes: true}))
		longest = max(longest, time.Since(start))
	}
	return longest
}

// timeSteps reports how long the steps that run times took, and the longest tick after them.
// Each round has a cluster of its own, whose making is not timed.
func timeSteps(b *testing.B, prepare func() *benchCluster, run func(*benchCluster)) {
	var took []time.Duration
	var tick time.Duration
	for b.Loop() {
		c := prepare()
		runtime.GC()
		run(c)
		took, tick = append(took, c.took...), max(tick, c.longestTick())
	}
	slices.Sort(took)
	b.ReportMetric(0, "ns/op")
	for unit, d := range map[string]time.Duration{"p50-µs": took[len(took)/2], "p99-µs": took[len(took)*99/100], "worst-µs": took[len(took)-1], "tick-µs": tick} {
		b.ReportMetric(float64(d.Nanoseconds())/1000, unit)
	}
}

// atEachSize runs a workload at a tenth of its usual size, at that, and at ten times it.
func atEachSize(b *testing.B, run func(b *testing.B, nodes int)) {
	for _, nodes := range []int{benchNodes / 10, benchNodes, benchNodes * 10} {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) { run(b, nodes) })
	}
}
