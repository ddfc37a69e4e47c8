package allocator_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/fix"
)

// The workloads share one cluster: 5,000 nodes of 64 cores and 256 GiB, and 1,000 apps in 100 leaves.
const (
	benchNodes   = 5000
	benchApps    = 1000
	benchWaiting = 51_000
)

type benchCluster struct {
	*allocator.Allocator
	b        *testing.B
	seq      uint64
	requests int
	running  []*events.Allocated
}

func newBenchCluster(b *testing.B, config events.Config) *benchCluster {
	var minUserPercent *events.Number
	if config.Preemption != nil { // the workload with all the rules on
		minUserPercent = new(events.Whole(25))
	}
	for p := range 10 {
		parent := events.Queue{Name: fmt.Sprint("p", p)}
		for q := range 10 {
			parent.Queues = append(parent.Queues, events.Queue{Name: fmt.Sprint("q", q), MinUserPercent: minUserPercent})
		}
		config.Queues = append(config.Queues, parent)
	}
	c := &benchCluster{Allocator: allocator.New(), b: b}
	c.step(c.input("admin", &config))
	for n := range benchNodes {
		c.step(c.input(fmt.Sprintf("node-%04d", n), &events.Heartbeat{
			Resources:  shape(64, 256),
			Attributes: events.Map[events.Values]{"rack": {fmt.Sprint("r", n%50)}},
		}))
	}
	return c
}

func shape(cores, gib events.Quantity) events.Resources {
	return events.Resources{events.CPU: cores * events.Unit, events.Memory: gib * events.GiB}
}

func (c *benchCluster) input(sender string, body events.Body) events.Input {
	c.seq++
	return events.Input{Seq: c.seq, Time: 1000, Kind: body.Kind(), Sender: sender, Body: body}
}

func (c *benchCluster) request(app int, r events.Request) events.Input {
	leaf := app % 100
	r.ID, r.App, r.Queue = fmt.Sprint("r", c.requests), fmt.Sprint("app", app), fmt.Sprintf("root.p%d.q%d", leaf/10, leaf%10)
	c.requests++
	return c.input(fmt.Sprint("user", leaf), &r)
}

// step returns how many allocations an input led to.
func (c *benchCluster) step(in events.Input) (granted int) {
	for _, d := range c.Step(in) {
		switch fact := d.Fact.(type) {
		case *events.Allocated:
			c.running, granted = append(c.running, fact), granted+1
		case *events.Rejected:
			c.b.Fatal(fact.Message)
		}
	}
	return granted
}

func (c *benchCluster) submit(count int, resources events.Resources) {
	for i := range count {
		c.step(c.request(i%benchApps, events.Request{Resources: resources}))
	}
}

// timeReleases completes allocations one by one, and reports how long each took to be replaced.
func (c *benchCluster) timeReleases(count int) []time.Duration {
	runtime.GC()
	took := make([]time.Duration, count)
	for j := range took {
		ended := c.running[7919*j%75_000]
		in := c.input(ended.Node, &events.Complete{Allocation: ended.Allocation})
		start := time.Now()
		granted := c.step(in)
		if took[j] = time.Since(start); granted == 0 {
			c.b.Fatalf("release %d was not replaced", j)
		}
	}
	return took
}

func benchmarkReleases(b *testing.B, releases int, prepare func() *benchCluster) {
	var took []time.Duration
	for b.Loop() {
		took = append(took, prepare().timeReleases(releases)...)
	}
	slices.Sort(took)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(took[len(took)/2].Nanoseconds())/1000, "p50-µs")
	b.ReportMetric(float64(took[len(took)*99/100].Nanoseconds())/1000, "p99-µs")
}

// BenchmarkFill places 100,000 requests of eight shapes on an empty cluster.
func BenchmarkFill(b *testing.B) {
	shapes := [][2]events.Quantity{{1, 2}, {1, 4}, {2, 4}, {2, 8}, {3, 6}, {3, 12}, {4, 8}, {4, 16}}
	var took time.Duration
	granted := 0
	for b.Loop() {
		c := newBenchCluster(b, events.Config{})
		inputs := make([]events.Input, 100_000)
		for i := range inputs {
			s := shapes[(i/1000+i%1000)%len(shapes)]
			inputs[i] = c.request(i%benchApps, events.Request{Resources: shape(s[0], s[1])})
		}
		runtime.GC()
		start := time.Now()
		for _, in := range inputs {
			granted += c.step(in)
		}
		took += time.Since(start)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(granted)/took.Seconds(), "allocations/s")
}

// BenchmarkChurn frees one slot at a time in a full cluster where 51,000 requests wait.
func BenchmarkChurn(b *testing.B) {
	benchmarkReleases(b, 20_000, func() *benchCluster {
		c := newBenchCluster(b, events.Config{})
		c.submit(16*benchNodes+benchWaiting, shape(4, 16))
		return c
	})
}

func allRulesCluster(b *testing.B) *benchCluster {
	atOnce := new(events.Duration(0))
	c := newBenchCluster(b, events.Config{ReserveAfter: atOnce, Preemption: &events.Preemption{Enabled: true, After: atOnce}})
	c.submit(16*benchNodes+benchWaiting, shape(4, 16))
	return c
}

// BenchmarkChurnWithAllRules is churn with user limits, reservations and preemption on.
func BenchmarkChurnWithAllRules(b *testing.B) {
	benchmarkReleases(b, 20_000, func() *benchCluster { return allRulesCluster(b) })
}

// BenchmarkTick reviews vetoes and plans preemption in that cluster.
func BenchmarkTick(b *testing.B) {
	c := allRulesCluster(b)
	for b.Loop() {
		c.step(c.input("", &events.Tick{}))
	}
}

// BenchmarkNeedle is churn in which only 200 requests, behind the 51,000, can use a freed slot.
func BenchmarkNeedle(b *testing.B) {
	benchmarkReleases(b, 200, func() *benchCluster {
		c := newBenchCluster(b, events.Config{ReserveAfter: new(events.Duration(1000 * time.Hour))})
		c.submit(15*benchNodes, shape(4, 16))
		c.submit(benchNodes, shape(1, 2))
		c.submit(benchWaiting, shape(8, 32))
		for k := range 200 {
			c.step(c.request(37*k%benchApps, events.Request{Resources: shape(4, 16)}))
		}
		return c
	})
}

// BenchmarkRagged is churn in which no two waiting requests have the same shape, and one in ten names a rack.
func BenchmarkRagged(b *testing.B) {
	benchmarkReleases(b, 5000, func() *benchCluster {
		c := newBenchCluster(b, events.Config{})
		c.submit(16*benchNodes, shape(4, 16))
		for i := range benchWaiting {
			r := events.Request{Resources: shape(4, 1)}
			r.Resources[events.Memory] += events.Quantity(i) * events.MiB
			if i%10 == 0 {
				r.Constraints = []events.Constraint{{Attribute: "rack", In: events.Values{fmt.Sprint("r", i/10%50)}}}
			}
			c.step(c.request(i%benchApps, r))
		}
		return c
	})
}

// crowdedCluster is that of churn, with a request at the front that is too large for any room there is.
func crowdedCluster(b *testing.B) (*benchCluster, events.RequestID) {
	c := newBenchCluster(b, events.Config{})
	c.submit(16*benchNodes-8, shape(4, 16))
	in := c.request(0, events.Request{Resources: shape(8, 32), Priority: 1})
	c.step(in)
	c.submit(benchWaiting, shape(8, 32))
	return c, events.NewRequestID(in.Sender, in.Body.(*events.Request).ID)
}

func BenchmarkWhy(b *testing.B) {
	c, id := crowdedCluster(b)
	for b.Loop() {
		c.Why(id)
	}
}

func BenchmarkWhyWithFixes(b *testing.B) {
	c, id := crowdedCluster(b)
	var found events.Fixes
	for b.Loop() {
		found = fix.Find(c.Clone(), id, fix.Asker{Cluster: events.DefaultCluster})
	}
	b.ReportMetric(float64(len(found.Fixes)), "fixes")
}
