package server_test

import (
	"strings"
	"testing"
	"time"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/test/brokertest"
	"github.com/allot/allot/test/journaltest"
)

func TestBatchWorkHasItsMetrics(t *testing.T) {
	t.Parallel()
	s := serve(t, optionsFor(t.TempDir()))
	gpus := func(n events.Quantity) events.Resources { return events.Resources{events.GPU: n * events.Unit} }
	later := events.Time(time.Now().Add(time.Hour).UnixMilli())
	s.send("root", &events.Config{HalfLife: new(events.Duration(time.Hour))})
	s.send("n1", &events.Heartbeat{Resources: gpus(4), Unhealthy: &events.Unhealthy{GPUs: []int{3}}})
	s.send("n2", &events.Heartbeat{Resources: gpus(2), Unhealthy: &events.Unhealthy{}})
	s.send("root", &events.Maintenance{Node: "n2", Mode: events.ModeDrain, From: later})
	s.send("root", &events.Booking{ID: "demo", Nodes: []string{"n2"}, Users: []string{"ann"}, Until: later})
	s.send("joe", &events.Request{ID: "sweep", Resources: gpus(1), Count: 3, MaxRunning: 1, Retries: 1})
	s.send("joe", &events.Request{ID: "next", Resources: gpus(1), Count: 5, After: []events.Dependency{{Request: "sweep"}}})
	s.send("n1", &events.Complete{Allocation: "joe/sweep/0", ExitCode: 1})
	s.settle()
	_, metrics := s.get("/metrics")
	for line := range strings.Lines(`allot_waiting_requests{verdict="blocked"} 1
allot_requests_at_max_running 1
allot_queue_blocked_allocations{partition="default",queue="root"} 5
allot_queue_backlog{partition="default",queue="root",resource="gpu"} 2
allot_queue_past_use{partition="default",queue="root.default",resource="gpu"} 0
allot_veto_reasons_total{reason="set_aside"} 0
allot_veto_reasons_total{reason="max_running"} 1
allot_veto_reasons_total{reason="booked"} 1
allot_failures_total{cause="exit_code"} 1
allot_retries_total{cause="exit_code"} 1
allot_nodes{partition="default"} 2
allot_nodes_closed{partition="default",reason="unhealthy"} 1
allot_nodes_closed{partition="default",reason="window"} 1
allot_nodes_closed{partition="default",reason="booked"} 1
allot_nodes_closed{partition="default",reason="maintenance"} 0
allot_gpus_closed{partition="default",reason="unhealthy"} 3
allot_bookings{state="in_force"} 1
`) {
		if !strings.Contains(metrics, "\n"+strings.TrimSpace(line)) {
			t.Errorf("the metrics lack %s", line)
		}
	}
}

func TestARestartCountsOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	conn := brokertest.Start(t)
	options := optionsFor(t.TempDir())
	options.Connect = connectTo(conn.ConnectedUrl())
	s := serve(t, options)
	s.send("n1", journaltest.Node(8))
	s.send("joe", journaltest.Request("before", 1))
	s.send("n1", &events.Heartbeat{})
	s.settle()
	s.close()

	must(must(journal.Open(t.Context(), conn, cluster, "")).Send(t.Context(), "joe", journaltest.Request("meanwhile", 1)))
	s = serve(t, options)
	s.send("joe", journaltest.Request("after", 1))
	s.settle()
	_, metrics := s.get("/metrics")
	for _, want := range []string{
		`allot_inputs_total{kind="heartbeat"} 0`, `allot_inputs_total{kind="request"} 2`, `allot_decisions_total{kind="allocated"} 2`,
	} {
		if !strings.Contains(metrics, want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}
}
