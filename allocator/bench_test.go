package allocator_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/fix"
)

// eightShapes returns the requests of fill, which all fit.
func (c *benchCluster) eightShapes() []events.Input {
	shapes := [][2]events.Quantity{{1, 2}, {1, 4}, {2, 4}, {2, 8}, {3, 6}, {3, 12}, {4, 8}, {4, 16}}
	inputs := make([]events.Input, c.scaled(100_000))
	for i := range inputs {
		s := shapes[(i/1000+i%1000)%len(shapes)]
		inputs[i] = c.request(i%benchApps, events.Request{Resources: shape(s[0], s[1])})
	}
	return inputs
}

// timeGrants reports the rate at which some inputs lead to allocations, and the longest tick after them.
func timeGrants(b *testing.B, prepare func(nodes int) (*benchCluster, []events.Input)) {
	atEachSize(b, func(b *testing.B, nodes int) {
		var took, tick time.Duration
		granted := 0
		for b.Loop() {
			c, inputs := prepare(nodes)
			runtime.GC()
			start := time.Now()
			granted += c.steps(inputs)
			took += time.Since(start)
			if tick = max(tick, c.longestTick()); len(c.running) != c.requests {
				b.Fatalf("%d of %d requests were placed", len(c.running), c.requests)
			}
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(granted)/took.Seconds(), "allocations/s")
		b.ReportMetric(float64(tick.Microseconds()), "tick-µs")
	})
}

// BenchmarkFill places 100,000 requests of eight shapes on an empty cluster.
func BenchmarkFill(b *testing.B) {
	timeGrants(b, func(nodes int) (*benchCluster, []events.Input) {
		c := newBenchCluster(b, nodes, usualConfig())
		return c, c.eightShapes()
	})
}

// BenchmarkJoin has the same requests wait first, and times the nodes as they join.
func BenchmarkJoin(b *testing.B) {
	timeGrants(b, func(nodes int) (*benchCluster, []events.Input) {
		c := newEmptyCluster(b, nodes, usualConfig())
		c.steps(c.eightShapes())
		return c, c.joins(0, nodes)
	})
}

// timeChurn frees one slot at a time, and times each release to its replacement.
func timeChurn(b *testing.B, releases int, prepare func(nodes int) *benchCluster) {
	atEachSize(b, func(b *testing.B, nodes int) {
		timeSteps(b, func() *benchCluster { return prepare(nodes) }, func(c *benchCluster) {
			if count := c.scaled(releases); c.timeReleases(count) < count {
				b.Fatal("not every release was replaced")
			}
		})
	})
}

// backlog has 51,000 requests of one shape wait.
func (c *benchCluster) backlog(resources events.Resources) *benchCluster {
	c.submit(c.scaled(51_000), resources)
	return c
}

func BenchmarkChurn(b *testing.B) {
	timeChurn(b, 20_000, func(nodes int) *benchCluster {
		return newBenchCluster(b, nodes, usualConfig()).fillUp().backlog(shape(4, 16))
	})
}

func BenchmarkChurnWithAllRules(b *testing.B) {
	timeChurn(b, 20_000, func(nodes int) *benchCluster {
		return newBenchCluster(b, nodes, withAllRules()).fillUp().backlog(shape(4, 16))
	})
}

// BenchmarkNeedle is churn in which only 200 requests, behind the 51,000, can use a freed slot.
func BenchmarkNeedle(b *testing.B) {
	timeChurn(b, 200, func(nodes int) *benchCluster {
		config := usualConfig()
		config.ReserveAfter = new(events.Duration(1000 * time.Hour))
		c := newBenchCluster(b, nodes, config)
		c.submit(15*nodes, shape(4, 16))
		c.submit(nodes, shape(1, 2))
		c.backlog(shape(8, 32))
		for k := range c.scaled(200) {
			c.step(c.request(37*k%benchApps, events.Request{Resources: shape(4, 16)}))
		}
		return c
	})
}

// BenchmarkRagged is churn in which no two waiting requests have the same shape, and one in ten names a rack.
func BenchmarkRagged(b *testing.B) {
	timeChurn(b, 5000, func(nodes int) *benchCluster {
		c := newBenchCluster(b, nodes, usualConfig()).fillUp()
		for i := range c.scaled(51_000) {
			r := events.Request{Resources: shape(4, 1)}
			r.Resources[events.Memory] += events.Quantity(i) * events.MiB * benchNodes / events.Quantity(nodes)
			if i%10 == 0 {
				r.Constraints = []events.Constraint{{Attribute: "rack", In: events.Values{fmt.Sprint("r", i/10%50)}}}
			}
			c.step(c.request(i%benchApps, r))
		}
		return c
	})
}

// BenchmarkHeap holds 50,000 nodes, 800,000 running requests and 1,000,000 that wait.
func BenchmarkHeap(b *testing.B) {
	liveHeap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / (1 << 20)
	}
	for b.Loop() {
		before := liveHeap()
		c := newBenchCluster(b, 10*benchNodes, usualConfig()).fillUp()
		c.submit(1_000_000, shape(4, 16))
		c.running = nil
		b.ReportMetric(liveHeap()-before, "heap-MiB")
		var image *state.Image
		for _, step := range []struct {
			unit string
			run  func()
		}{
			{"clone-s", func() { c.Clone() }},
			{"image-s", func() { image = c.Image() }},
			{"restore-s", func() {
				if _, err := allocator.Restore(image); err != nil {
					b.Fatal(err)
				}
			}},
		} {
			runtime.GC()
			start := time.Now()
			step.run()
			b.ReportMetric(time.Since(start).Seconds(), step.unit)
		}
	}
	b.ReportMetric(0, "ns/op")
}

// backloggedCluster is that of churn, with a request at the front that is too large for any room there is.
func backloggedCluster(b *testing.B) (*benchCluster, events.RequestID) {
	c := newBenchCluster(b, benchNodes, usualConfig())
	c.submit(16*benchNodes-8, shape(4, 16))
	in := c.request(0, events.Request{Resources: shape(8, 32), Priority: 1})
	c.step(in)
	return c.backlog(shape(8, 32)), events.NewRequestID(in.Sender, in.Body.(*events.Request).ID)
}

func BenchmarkWhy(b *testing.B) {
	c, id := backloggedCluster(b)
	for b.Loop() {
		b.StopTimer()
		fresh := c.Clone() // with no answer cached
		b.StartTimer()
		fresh.Why(id)
	}
}

func BenchmarkWhyWithFixes(b *testing.B) {
	c, id := backloggedCluster(b)
	var found events.Fixes
	for b.Loop() {
		found = fix.Find(c.Clone(), id, fix.Asker{Cluster: events.DefaultCluster}).Fixes
	}
	b.ReportMetric(float64(len(found.Fixes)), "fixes")
}
