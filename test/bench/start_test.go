//go:build linux

package bench

import (
	"testing"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

// BenchmarkStart times a server from its start until it is ready, after a kill, with 50,000 nodes, 800,000
// running and 1,000,000 waiting. The log behind its checkpoint has a heartbeat from every fifth node.
func BenchmarkStart(b *testing.B) {
	programs, data := build(b), seed(b, large)
	s := serveAlone(b, programs, data)
	var beats []client.Input
	for i := 0; i < large.nodes; i += 5 {
		beats = append(beats, client.Input{Sender: nodeName(i), Body: &events.Heartbeat{}})
	}
	must(0, s.client.Publish(b.Context(), beats...))
	s.kill()
	var took time.Duration
	var resident float64
	for b.Loop() {
		took += timed(func() { s = serveAlone(b, programs, data) })
		resident = max(resident, s.residentMiB())
		s.kill()
	}
	report(b, map[string]float64{"ready-s": took.Seconds() / float64(b.N), "rss-MiB": resident})
}
