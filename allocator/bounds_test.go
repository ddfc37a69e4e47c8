package allocator_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/allot/allot/events"
)

// rareResources returns a heartbeat's key with as many resources as one may have, all of its own.
func rareResources(node int) string {
	var amounts []string
	for i := range events.MaxResourceNames {
		amounts = append(amounts, fmt.Sprintf("rare-%d-%d: 1", node, i))
	}
	return "resources: {" + strings.Join(amounts, ", ") + "}"
}

func (s *script) expect(t *testing.T, line string, want events.Kind) {
	t.Helper()
	if step := s.sendLine(t, line); len(step) == 0 || step[len(step)-1].Fact.Kind() != want {
		t.Fatalf("%.60s: got %.300s, and want %s", line, asJSON(step), want)
	}
}

func TestRareResourcesKeepNoOrdinaryNodeOut(t *testing.T) {
	t.Parallel()
	s := newScript(false)
	for node := range events.MaxUncommonResources / events.MaxResourceNames {
		s.expect(t, fmt.Sprint("heartbeat rare", node, " ", rareResources(node)), events.KindNodeJoined)
	}
	s.expect(t, "heartbeat plain cpu: 8, memory: 8Gi, gpu: 1, disk: 1Ti", events.KindNodeJoined)
	s.expect(t, "heartbeat alike "+rareResources(0), events.KindNodeJoined)
	s.expect(t, "heartbeat more resources: {cpu: 1, fpga: 1}", events.KindRejected)
	s.expect(t, "request ann id: a, resources: {rare-7-31: 1}", events.KindAllocated)
	s.expect(t, "maintenance root node: rare1, mode: remove", events.KindNodeLost)
	s.expect(t, "heartbeat more resources: {cpu: 1, fpga: 1}", events.KindNodeJoined)
}

// A job that comes and goes changes why the others wait, every second.
func TestRepeatedVetoesKeepToEachUsersBudget(t *testing.T) {
	t.Parallel()
	const seconds, budget = 12, 68 << 10 // the last veto of a second may pass 64 KiB
	s := newScript(false)
	s.configure(t, "node_timeout: 0s")
	s.run(t, "+1s heartbeat n1 cpu: 2, memory: 2Gi")
	ask := func(user string, requests, hosts int) {
		names := strings.Join(expand(fmt.Sprintf("host-{10000..%d}", 10_000+hosts)), ", ")
		s.run(t, fmt.Sprintf("request %s id: r{1..%d}, cpu: 3, memory: 2Gi, constraints: [{attribute: host, not_in: [%s]}]", user, requests, names))
	}
	ask("long", 2, 7000)
	ask("many", 40, 300)
	ask("plain", 3, 0)
	bytes, changes, last := map[string]int{}, map[events.RequestID]int{}, map[events.RequestID]*events.Vetoed{}
	tick := func() {
		for _, d := range s.sendLine(t, "+1s tick") {
			if veto, ok := d.Fact.(*events.Vetoed); ok {
				changes[veto.Request]++
				bytes[veto.Request.User()] += len(d.Encode())
				last[veto.Request] = veto
			}
		}
	}
	for job := range seconds / 2 {
		s.run(t, fmt.Sprintf("request bob id: j%d, memory: 1Gi", job))
		tick()
		s.run(t, fmt.Sprintf("complete n1 allocation: bob/j%d/0", job))
		tick()
	}
	if changes["plain/r3"] != seconds || changes["many/r40"] < 2 || bytes["many"] > seconds*budget || bytes["long"] > 3*budget {
		t.Errorf("in %d seconds the vetoes changed so often: %v\nand they took these bytes: %v", seconds, changes, bytes)
	}
	for waited := 0; s.Due().Review && waited < 60; waited++ {
		tick()
	}
	for id, veto := range last {
		if want := last["plain/r1"].Nearest; s.Due().Review || !reflect.DeepEqual(veto.Nearest, want) {
			t.Errorf("in the end the veto of %s says %s, and not %s", id, asJSON(veto.Nearest), asJSON(want))
		}
	}
}
