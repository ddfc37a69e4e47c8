package allocator_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/allot/allot/events"
)

// liveCluster is a benchCluster whose clock runs, and whose work ends at random.
type liveCluster struct {
	*benchCluster
	random       *rand.Rand
	reservations int
	// made counts the reservations so far, and preempted the victims.
	made, preempted int
	ticks           []time.Duration
}

// send returns how long an input took.
func (c *liveCluster) send(in events.Input) time.Duration {
	c.seq++
	in.Seq, in.Time = c.seq, c.now
	start := time.Now()
	decisions := c.Step(in)
	took := time.Since(start)
	for _, d := range decisions {
		switch fact := d.Fact.(type) {
		case *events.Allocated:
			c.running = append(c.running, running{fact.Allocation, fact.Node})
		case *events.Reserved:
			c.reservations, c.made = c.reservations+1, c.made+1
		case *events.Unreserved:
			c.reservations--
		case *events.Preempting:
			c.preempted++
		}
	}
	return took
}

// churn completes one allocation in each hundredth of a second, and ticks each second.
func (c *liveCluster) churn(completions int) {
	for range completions {
		i := c.random.IntN(len(c.running))
		ended := c.running[i]
		c.running[i], c.running = c.running[len(c.running)-1], c.running[:len(c.running)-1]
		c.now += 10
		c.took = append(c.took, c.send(c.input(ended.node, &events.Complete{Allocation: ended.id})))
		if c.now%1000 == 0 {
			c.ticks = append(c.ticks, c.send(c.input("", &events.Tick{SpareNodes: true})))
		}
	}
}

// newLiveCluster is full of work that has started over some minutes, and none of it has an estimate.
func newLiveCluster(b *testing.B, config events.Config, leaves int) *liveCluster {
	c := &liveCluster{benchCluster: newBenchCluster(b, benchNodes, config), random: rand.New(rand.NewPCG(1, 2))}
	c.place = func(app int) (queue, user string) { return benchLeaves[app%leaves][0], benchLeaves[app%100][1] }
	for i := range 16 * benchNodes {
		c.now += 10
		c.step(c.request(i%benchApps, events.Request{Resources: shape(4, 16)}))
	}
	return c
}

func (c *liveCluster) report(b *testing.B) {
	slices.Sort(c.took)
	b.ReportMetric(0, "ns/op")
	for unit, d := range map[string]time.Duration{"p50-µs": c.took[len(c.took)/2], "p99-µs": c.took[len(c.took)*99/100], "tick-µs": slices.Max(c.ticks)} {
		b.ReportMetric(float64(d.Nanoseconds())/1000, unit)
	}
}

// BenchmarkReserved is churn with all rules on, while requests for whole nodes keep 5,000 reservations and run times are being learned.
func BenchmarkReserved(b *testing.B) {
	for _, leaves := range []int{100, 1} {
		b.Run(fmt.Sprint("leaves=", leaves), func(b *testing.B) {
			for b.Loop() {
				c := newLiveCluster(b, withAllRules(), leaves)
				c.submit(benchNodes+benchNodes/10, shape(64, 256))
				for i := range 51_000 {
					c.step(c.request(benchApps+i%benchApps, events.Request{Resources: shape(4, 16)})) // in newer apps, which rank behind
				}
				for rounds := 0; c.reservations < benchNodes && rounds < 100; rounds++ {
					c.churn(100)
				}
				c.took, c.made = nil, 0
				runtime.GC()
				c.churn(5000)
				c.report(b)
				b.ReportMetric(float64(c.reservations), "standing")
				b.ReportMetric(float64(c.made), "made")
				b.ReportMetric(float64(c.preempted), "victims")
			}
		})
	}
}

// BenchmarkReclaim has half of the leaves use the whole cluster, and then the others ask for their shares in three sizes.
func BenchmarkReclaim(b *testing.B) {
	for b.Loop() {
		c := newLiveCluster(b, withAllRules(), 50)
		c.place = func(app int) (queue, user string) { return benchLeaves[50+app%50][0], benchLeaves[50+app%50][1] }
		for _, size := range []events.Resources{shape(64, 256), shape(16, 64), shape(4, 16)} {
			c.submit(2000, size)
		}
		c.churn(6000)
		c.report(b)
		b.ReportMetric(float64(c.preempted), "victims")
	}
}
