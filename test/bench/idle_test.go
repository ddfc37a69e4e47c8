//go:build linux

package bench

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/events"
)

// heartbeatPeriod is the Go client's under the default config.
const heartbeatPeriod = 15 * time.Second

// BenchmarkIdle runs the usual cluster full, with 51,000 requests waiting. It measures the server's CPU with no input, then
// with the nodes' heartbeats, and then the highest rate of heartbeats. Each heartbeat lists the node's 16 allocations.
func BenchmarkIdle(b *testing.B) {
	const watched, floodRounds = 20 * time.Second, 2
	s := serveFull(b, build(b), usual)
	beats := s.heartbeats(usual.nodes)
	for b.Loop() {
		metrics := map[string]float64{"idle-cpu-%": s.cpuPercent(func() { time.Sleep(watched) }), "rss-MiB": s.residentMiB()}
		metrics["beating-cpu-%"] = s.cpuPercent(func() { s.pace(beats, watched/4) })
		metrics["heartbeats/s"], metrics["stored-B/heartbeat"] = s.flood(beats, floodRounds)
		_, metrics["stored-B/bare-heartbeat"] = s.flood([]*nats.Msg{message(nodeName(0), &events.Heartbeat{})}, 1)
		report(b, metrics)
	}
}

func (s *served) heartbeats(nodes int) (beats []*nats.Msg) {
	for i := range nodes {
		beat := &events.Heartbeat{}
		for _, a := range must(s.client.Node(s.b.Context(), nodeName(i))).Allocations {
			beat.Running = append(beat.Running, a.Allocation)
		}
		beats = append(beats, message(nodeName(i), beat))
	}
	return beats
}

// pace spreads the heartbeats evenly over their period, and stops after a while.
func (s *served) pace(beats []*nats.Msg, while time.Duration) {
	began, gap := time.Now(), heartbeatPeriod/time.Duration(len(beats))
	for i := range while / gap {
		time.Sleep(time.Until(began.Add(i * gap)))
		must(s.js.PublishMsg(s.b.Context(), beats[int(i)%len(beats)]))
	}
}

// flood sends all the heartbeats several times, and waits until they are decided.
func (s *served) flood(beats []*nats.Msg, rounds int) (perSecond, bytesEach float64) {
	before, count := s.extents(), float64(rounds*len(beats))
	took := timed(func() {
		for range rounds {
			s.pipeline(beats)
		}
		s.settle()
	})
	return count / took.Seconds(), float64(s.extents().Inputs.Bytes-before.Inputs.Bytes) / count
}
