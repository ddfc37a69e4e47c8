//go:build unix

package chaos

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// BenchmarkTakeover times, under load and with the default lease, how long it
// is from a signal until a request that was sent after it has been answered.
func BenchmarkTakeover(b *testing.B) {
	activeAlone := func(c *cluster) []*process { return []*process{c.active()} }
	withLeader := func(c *cluster) []*process { return []*process{c.gatherLeaders(), c.active()} }
	b.Run("SIGTERM", func(b *testing.B) { timeTakeover(b, terminate, activeAlone) })
	b.Run("kill", func(b *testing.B) { timeTakeover(b, kill, activeAlone) })
	b.Run("kill_with_NATS_leader", func(b *testing.B) { timeTakeover(b, kill, withLeader) })
}

func timeTakeover(b *testing.B, kind faultKind, choose func(*cluster) []*process) {
	l := startLoad(startCluster(b))
	defer l.recordDiagnostics()
	var took []float64
	for b.Loop() {
		b.StopTimer()
		targets := choose(l.cluster)
		l.awaitService()
		b.StartTimer()
		began := time.Now()
		for _, p := range targets {
			inject(kind, p)
		}
		// A server that is shutting down may still decide, and that would be no takeover.
		l.await("another server is active", func(context.Context) bool { return !slices.Contains(targets, l.active()) })
		l.awaitService()
		took = append(took, time.Since(began).Seconds())
		b.StopTimer()
		for _, p := range targets {
			l.undo(kind, p)
		}
		l.awaitHealth()
		b.StartTimer()
	}
	b.ReportMetric(slices.Min(took), "min-s")
	b.ReportMetric(slices.Max(took), "max-s")
}

// gatherLeaders makes the leader of JetStream itself lead every stream too, so that its death is the worst one.
func (c *cluster) gatherLeaders() *process {
	leader := c.metaLeader()
	stepDown, err := json.Marshal(server.JSApiLeaderStepdownRequest{Placement: &server.Placement{Preferred: leader.name}})
	check(c.t, err)
	c.await(leader.name+" leads every stream", func(ctx context.Context) bool {
		names, gathered := c.js.StreamNames(ctx), true
		for name := range names.Name() {
			if c.leaderOfWhole(ctx, name) != leader {
				_, _ = c.conn.RequestWithContext(ctx, "$JS.API.STREAM.LEADER.STEPDOWN."+name, stepDown) // the next round tells
				gathered = false
			}
		}
		return gathered && names.Err() == nil
	})
	return leader
}

func (c *cluster) metaLeader() (leader *process) {
	c.await("JetStream has a leader", func(context.Context) bool {
		response, err := http.Get(c.monitors[0] + server.JszPath)
		check(c.t, err)
		defer response.Body.Close()
		var info server.JSInfo
		check(c.t, json.NewDecoder(response.Body).Decode(&info))
		leader = c.named(info.Meta.Leader)
		return leader != nil
	})
	return leader
}
