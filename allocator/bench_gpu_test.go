package allocator_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/allot/allot/events"
)

// newGPUCluster has 5,000 nodes of eight GPUs, in racks of 40.
func newGPUCluster(b *testing.B) *benchCluster {
	c := newEmptyCluster(b, benchNodes, usualConfig())
	for n := range benchNodes {
		resources := shape(96, 768)
		resources[events.GPU] = 8 * events.Unit
		c.step(c.input(nodeName(n), &events.Heartbeat{Resources: resources, Attributes: events.Map[events.Values]{"rack": {fmt.Sprint("r", n/40)}}}))
	}
	return c
}

// BenchmarkGPURequests times requests under the default placement. Half of the GPUs are in use, and a random allocation ends before each.
func BenchmarkGPURequests(b *testing.B) {
	for _, memories := range []int{2, 1000} {
		b.Run(fmt.Sprint("memories=", memories), func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 0))
			next := func(c *benchCluster) events.Input {
				ask := shape(events.Quantity(2<<random.IntN(3)), 8)
				ask[events.Memory] += events.Quantity(random.IntN(memories)) * 32 * events.GiB / events.Quantity(memories)
				ask[events.GPU] = []events.Quantity{250, 500, 1000, 1000, 1000, 1000, 2000, 4000}[random.IntN(8)]
				return c.request(c.requests%benchApps, events.Request{Resources: ask})
			}
			timeSteps(b, func() *benchCluster {
				c := newGPUCluster(b)
				for range 15_000 {
					c.step(next(c))
				}
				return c
			}, func(c *benchCluster) {
				for range 5000 {
					i, last := random.IntN(len(c.running)), len(c.running)-1
					ended := c.running[i]
					c.running[i], c.running = c.running[last], c.running[:last]
					c.step(c.input(ended.node, &events.Complete{Allocation: ended.id}))
					c.timed(next(c))
				}
			})
		})
	}
}

// BenchmarkGangsInOneRack times gangs of four whole nodes, each of which looks at every rack.
func BenchmarkGangsInOneRack(b *testing.B) {
	gang := events.Request{
		Resources: events.Resources{events.GPU: 8 * events.Unit}, Count: 4, Gang: true,
		Constraints: []events.Constraint{{Attribute: "rack", Same: true}},
	}
	timeSteps(b, func() *benchCluster { return newGPUCluster(b) }, func(c *benchCluster) {
		for app := range 100 {
			if c.timed(c.request(app, gang)) != gang.Count {
				b.Fatal("a gang did not start")
			}
		}
	})
}
