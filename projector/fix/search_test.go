package fix_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/fix"
)

// stateAfter decides a log. Each line is a subject without its prefix, and a body.
func stateAfter(log string) *allocator.Allocator {
	a := allocator.New()
	for line := range strings.Lines(log) {
		subject, body, _ := strings.Cut(strings.TrimSpace(line), " ")
		a.Step(events.Message{Seq: a.Position().Seq + 1, Subject: "allot.in." + subject, Data: []byte(body)}.Decode())
	}
	return a
}

func TestTheSmallestFixIsOffered(t *testing.T) {
	t.Parallel()
	for want, log := range map[string]string{
		"end the maintenance of b": `heartbeat.a {"resources": {"cpu": 2}}
			heartbeat.b {"resources": {"cpu": 8}}
			maintenance.ann {"node": "a", "mode": "cordon"}
			maintenance.ann {"node": "b", "mode": "cordon"}
			request.joe {"id": "x", "resources": {"cpu": 2}, "count": 4}`,

		"ask for 4 cpu instead of 6, and end the maintenance of a": `heartbeat.a {"resources": {"cpu": 4}}
			maintenance.ann {"node": "a", "mode": "cordon"}
			request.joe {"id": "x", "resources": {"cpu": 6}, "constraints": [{"attribute": "host", "in": ["a"]}]}`,

		"raise its priority from 0 to 1, and end the maintenance of a": `heartbeat.a {"resources": {"cpu": 4}}
			maintenance.ann {"node": "a", "mode": "cordon"}
			request.bob {"id": "b", "resources": {"cpu": 4}}
			request.joe {"id": "x", "resources": {"cpu": 4}, "constraints": [{"attribute": "host", "in": ["a"]}]}`,

		"raise the max of root.q from 2 to 7 cpu, and raise the max of root.q from 3Gi to 5Gi memory": `config.ann {"queues": [{"name": "q", "max": {"cpu": 2, "memory": "3Gi"}}]}
			heartbeat.a {"resources": {"cpu": 16, "memory": "16Gi"}}
			request.bob {"id": "b", "queue": "q", "resources": {"cpu": 2}}
			request.joe {"id": "x", "queue": "q", "resources": {"cpu": 1, "memory": "1Gi"}, "count": 5}`,
	} {
		var offered []string
		for _, f := range fix.Find(stateAfter(log), "joe/x", fix.Asker{Cluster: events.DefaultCluster}).Fixes.Fixes {
			offered = append(offered, f.Text)
		}
		if !slices.Contains(offered, want) {
			t.Errorf("the fixes are %q, without %q", offered, want)
		}
	}
}

func TestRaisingOneMaxKeepsTheOthers(t *testing.T) {
	t.Parallel()
	a := stateAfter(`config.ann {"queues": [{"name": "q", "max": "25%"}]}
		heartbeat.a {"resources": {"cpu": 8, "fpga": 4}}
		request.joe {"id": "x", "queue": "q", "resources": {"cpu": 3}}`)
	fixes := fix.Find(a, "joe/x", fix.Asker{Cluster: events.DefaultCluster, Name: "joe"}).Fixes.Fixes
	want := `allot config set 'root.q.max={"cpu":3,"disk":"25%","fpga":"25%","gpu":"25%","memory":"25%"}'`
	if !slices.ContainsFunc(fixes, func(f events.Fix) bool { return slices.Contains(withoutGuards(f.Commands), want) }) {
		t.Errorf("no fix has the command %s: %+v", want, fixes)
	}
}
