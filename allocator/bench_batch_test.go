package allocator_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/allot/allot/events"
)

// timeWhole reports how long run takes, on a cluster whose making is not timed, divided among some items.
func timeWhole(b *testing.B, items int, prepare func() *benchCluster, run func(*benchCluster)) {
	var took time.Duration
	for b.Loop() {
		c := prepare()
		runtime.GC()
		start := time.Now()
		run(c)
		took += time.Since(start)
	}
	b.ReportMetric(float64(took.Nanoseconds())/float64(b.N*items), "ns/op")
}

// BenchmarkArray submits 100,000 allocations as a count and as indexes, to a cluster that has room for all or for none.
func BenchmarkArray(b *testing.B) {
	for _, room := range []struct {
		name          string
		nodes, starts int
	}{{"starts", benchNodes, events.MaxCount}, {"waits", 0, 0}} {
		for _, form := range []struct {
			name string
			events.Request
		}{{"count", events.Request{Count: events.MaxCount}}, {"indexes", events.Request{Indexes: "1-100000"}}} {
			b.Run(room.name+"/"+form.name, func(b *testing.B) {
				form.Resources = shape(1, 2)
				timeWhole(b, 1, func() *benchCluster { return newBenchCluster(b, room.nodes, usualConfig()) }, func(c *benchCluster) {
					if started := c.step(c.request(0, form.Request)); started != room.starts {
						b.Fatalf("%d allocations started, and not %d", started, room.starts)
					}
				})
			})
		}
	}
}

// BenchmarkDependencies submits requests that each wait for the one before, or all for the first, and ends them. It times one request.
func BenchmarkDependencies(b *testing.B) {
	for _, w := range []struct {
		name     string
		waitsFor func(request int) int
		exitCode int
	}{
		{"chain", func(request int) int { return request - 1 }, 0},
		{"skipped", func(request int) int { return request - 1 }, 1},
		{"fan", func(int) int { return 0 }, 0},
	} {
		for _, length := range []int{1000, 10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/length=%d", w.name, length), func(b *testing.B) {
				timeWhole(b, length, func() *benchCluster { return newBenchCluster(b, benchNodes, usualConfig()) }, func(c *benchCluster) {
					c.step(c.request(0, events.Request{Resources: shape(1, 2)}))
					for i := 1; i < length; i++ {
						after := []events.Dependency{{Request: fmt.Sprint("r", w.waitsFor(i))}}
						c.step(c.request(0, events.Request{Resources: shape(1, 2), After: after}))
					}
					for i := 0; i < len(c.running); i++ {
						c.step(c.input(c.running[i].node, &events.Complete{Allocation: c.running[i].id, ExitCode: w.exitCode}))
					}
					if c.Objects() != benchNodes {
						b.Fatal("not every request has finished")
					}
				})
			})
		}
	}
}

// BenchmarkHalfLife is churn with and without a half-life, while the clock runs through several of its periods. It times one completion.
func BenchmarkHalfLife(b *testing.B) {
	const releases = 20_000
	for _, ordering := range []events.Ordering{events.OrderingFIFO, events.OrderingFair} {
		for _, halfLife := range []events.Duration{0, events.Duration(7 * 24 * time.Hour)} {
			b.Run(fmt.Sprintf("%s/half_life=%v", ordering, halfLife), func(b *testing.B) {
				config := hundredLeaves(events.Config{HalfLife: &halfLife}, events.Queue{Ordering: ordering})
				prepare := func() *benchCluster {
					c := newBenchCluster(b, benchNodes, config)
					c.place = func(app int) (queue, user string) { return benchLeaves[app%100][0], fmt.Sprint("user", app) }
					return c.fillUp().backlog(shape(4, 16))
				}
				timeWhole(b, releases, prepare, func(c *benchCluster) {
					for i := range releases {
						c.now += 200
						ended := c.running[7919*i%75_000]
						if c.step(c.input(ended.node, &events.Complete{Allocation: ended.id})) != 1 {
							b.Fatal("a release was not replaced")
						}
					}
				})
			})
		}
	}
}
