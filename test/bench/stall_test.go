//go:build linux

package bench

import (
	"crypto/rand"
	"flag"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/allot/allot/events"
)

var stallLarge = flag.Bool("stall-large", false, "run BenchmarkStall with 50,000 nodes and 1,000,000 waiting, which takes minutes")

// BenchmarkStall submits a request every few milliseconds to the usual full cluster, while the server repeats a background
// task. It reports the longest time from a publish until `allocated` arrived, and the longest that Submit took.
func BenchmarkStall(b *testing.B) {
	of := usual
	if *stallLarge {
		of = large
	}
	s := serveFull(b, build(b), of)
	grants := s.grants(1)
	s.publishProbe(grants) // warm up: the first probe makes every leaf that it overtakes reserve a node
	for _, task := range []struct {
		name string
		do   func()
	}{
		{"nothing", func() { time.Sleep(time.Second) }},
		{"checkpoint", s.checkpoint},
		{"scrape", s.scrape},
		{"queries", func() { s.askCostlyQueries(of) }},
	} {
		b.Run(task.name, func(b *testing.B) {
			var heard, submitted, took time.Duration
			for b.Loop() {
				var done atomic.Bool
				go func() {
					defer done.Store(true)
					took = repeat(task.do, 3*time.Second)
				}()
				for ; !done.Load(); time.Sleep(5 * time.Millisecond) {
					heard = max(heard, s.publishProbe(grants))
					submitted = max(submitted, timed(func() { s.expectGrant(s.client.Submit(b.Context(), newProbe())) }))
					s.next(grants)
				}
			}
			report(b, map[string]float64{"worst-ms": milliseconds(heard), "submit-worst-ms": milliseconds(submitted), "chore-ms": milliseconds(took)})
		})
	}
}

// repeat calls a function for at least the given time, and returns the mean time of a call.
func repeat(call func(), while time.Duration) time.Duration {
	began, calls := time.Now(), time.Duration(0)
	for ; time.Since(began) < while; calls++ {
		call()
	}
	return time.Since(began) / calls
}

func newProbe() events.Request {
	return events.Request{ID: rand.Text(), Queue: "root.p0.q0", Resources: events.Resources{probeResource: events.Unit}}
}

// publishProbe times scheduling alone. Submit also asks queries, before its request and after.
func (s *served) publishProbe(grants <-chan time.Time) time.Duration {
	began := time.Now()
	must(s.js.PublishMsg(s.b.Context(), message(user, new(newProbe()))))
	return s.next(grants).Sub(began)
}

func (s *served) checkpoint() {
	seq := must(s.log.Send(s.b.Context(), "", &events.Tick{Mark: true}))
	s.awaitLog(fmt.Sprintf(`saved a checkpoint" input=%d `, seq))
}

func (s *served) scrape() {
	reply, err := http.Get(s.httpURL + "/metrics")
	must(0, err)
	defer reply.Body.Close()
	must(io.Copy(io.Discard, reply.Body))
	if reply.StatusCode != http.StatusOK {
		s.b.Errorf("the scrape got %s", reply.Status)
	}
}

// askCostlyQueries asks the queries that scan every request or node, and those that run on a clone of the state.
func (s *served) askCostlyQueries(of size) {
	ctx := s.b.Context()
	for _, err := range s.client.Requests(ctx, events.RequestsQuery{Queue: "root.p0"}) {
		must(0, err)
	}
	for _, err := range s.client.Nodes(ctx, events.NodesQuery{}) {
		must(0, err)
	}
	owner, waiting := request(perNode * of.nodes)
	for _, q := range []events.Query{
		&events.QueuesQuery{}, &events.DemandQuery{}, &events.UsageQuery{},
		&events.WhyQuery{Request: events.NewRequestID(owner, waiting.ID), Fix: true},
	} {
		must(s.client.Ask(ctx, q))
	}
}
