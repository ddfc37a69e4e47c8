package server_test

import (
	"strings"
	"testing"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/test/brokertest"
	"github.com/allot/allot/test/journaltest"
)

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
