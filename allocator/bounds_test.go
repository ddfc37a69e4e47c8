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
func TestLargeVetoesChangeNoFasterThanTheirRate(t *testing.T) {
	t.Parallel()
	const seconds, kibibyte = 120, 1 << 10
	s := newScript(false)
	s.configure(t, "reserve_after: 1h\nnode_timeout: 0s")
	s.run(t, "heartbeat n1 cpu: 2, memory: 2Gi\nrequest bob id: stays, cpu: 1")
	hosts := strings.Join(expand("host-{1000..3000}"), ", ")
	s.run(t, "request ann id: long, cpu: 2, memory: 2Gi, constraints: [{attribute: host, not_in: ["+hosts+"]}]\nrequest ann id: short, cpu: 2, memory: 2Gi")
	sizes, last := map[events.RequestID][]int{}, map[events.RequestID]*events.Vetoed{}
	tick := func() {
		for _, d := range s.sendLine(t, "+1s tick") {
			if veto, ok := d.Fact.(*events.Vetoed); ok {
				sizes[veto.Request], last[veto.Request] = append(sizes[veto.Request], len(d.Encode())), veto
			}
		}
	}
	for job := range seconds / 2 {
		s.run(t, fmt.Sprintf("request bob id: j%d, memory: 1Gi", job))
		tick()
		s.run(t, fmt.Sprintf("complete n1 allocation: bob/j%d/0", job))
		tick()
	}
	if short := len(sizes["ann/short"]); short != seconds {
		t.Errorf("the small veto changed %d times in %d seconds", short, seconds)
	}
	if long := sizes["ann/long"]; len(long) < 2 || (len(long)-1)*long[0] > seconds*kibibyte {
		t.Errorf("the large veto changed with these sizes in %d seconds: %v", seconds, long)
	}
	for waited := 0; s.Due().Review && waited < seconds; waited++ {
		tick()
	}
	if long, short := last["ann/long"].Nearest, last["ann/short"].Nearest; s.Due().Review || !reflect.DeepEqual(long, short) {
		t.Errorf("in the end the large veto says %s, and the small one %s", asJSON(long), asJSON(short))
	}
}
