package allocator_test

import (
	"testing"

	"github.com/allot/allot/events"
)

// BenchmarkScale asks how many nodes would be used in the full cluster of churn. Its time includes copying the state.
func BenchmarkScale(b *testing.B) {
	c := newBenchCluster(b, benchNodes, usualConfig()).fillUp().backlog(shape(4, 16))
	scale := func(resources events.Resources) func(*testing.B) {
		return func(b *testing.B) {
			var answer events.Scaling
			for b.Loop() {
				answer, _ = c.Clone().Scale(events.NodeShape{Resources: resources}, events.MaxScaleNodes, func() bool { return false })
			}
			b.ReportMetric(float64(answer.Nodes), "nodes")
			b.ReportMetric(float64(answer.Start), "starts")
		}
	}
	b.Run("backlog", scale(shape(64, 256)))
	b.Run("useless", scale(shape(2, 8)))
	c = newBenchCluster(b, benchNodes, usualConfig()).fillUp()
	c.step(c.request(0, events.Request{Resources: shape(64, 256), Count: 4096, Gang: true}))
	b.Run("gang", scale(shape(64, 256)))
}
