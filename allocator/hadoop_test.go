package allocator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/allot/allot/events"
)

// sibling has so many of a partition's 100 cores as its guarantee, and uses so many.
type sibling struct {
	priority        int
	guarantee, used float64
}

// The orders are those that Hadoop's TestPriorityUtilizationQueueOrderingPolicy asserts.
func TestSiblingsAreInHadoopsOrder(t *testing.T) {
	five := []sibling{{1, 20, 24}, {2, 10, 10}, {0, 10, 2}, {0, 30, 33}, {3, 30, 6}}
	for _, c := range []struct {
		name     string
		siblings []sibling
		access   string // the queues that may name the partition, if not all
		want     string
	}{
		{"by use", []sibling{{0, 30, 3}, {0, 30, 0}, {0, 30, 6}}, "", "bac"},
		{"access first", []sibling{{0, 30, 3}, {0, 30, 0}, {0, 30, 6}}, "ac", "acb"},
		// Hadoop gives bac unless the parent opts in to priorities. Here one that is set always counts.
		{"priorities need no policy", []sibling{{2, 30, 3}, {1, 30, 0}, {0, 30, 6}}, "", "abc"},
		{"both under", []sibling{{1, 10, 2}, {1, 10, 1}}, "", "ba"},
		{"both over", []sibling{{1, 10, 11}, {1, 10, 12}}, "", "ab"},
		{"both over, by priority", []sibling{{1, 10, 11}, {2, 10, 12}}, "", "ba"},
		{"both under, by priority", []sibling{{1, 10, 1}, {2, 10, 2}}, "", "ba"},
		{"under beats priority over", []sibling{{1, 10, 1}, {2, 10, 12}}, "", "ab"},
		{"under beats priority at", []sibling{{1, 10, 1}, {2, 10, 10}}, "", "ab"},
		{"both at, by priority", []sibling{{1, 10, 10}, {2, 10, 10}}, "", "ba"},
		{"five", five, "", "ecbad"},
		{"five, access first", five, "ad", "adecb"},
		{"five, no guarantee last", append([]sibling{{1, 0, 24}, {2, 0, 10}}, five[2:]...), "", "ecdba"},
		{"no guarantee after one that is over", []sibling{{0, 0, 0.1}, {0, 30, 36}}, "", "ba"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := fillSiblings(t, c.siblings, c.access)
			var listed, served string
			for _, q := range s.Queues() {
				listed += when(q.Partition == "x" && q.Leaf, strings.TrimPrefix(q.Queue, "root."))
			}
			for _, d := range s.sendLine(t, "heartbeat n1 cpu: 100, partition: x, attributes: {offered: now}") {
				if granted, ok := d.Fact.(*events.Allocated); ok {
					served += granted.Request.User()
				}
			}
			if listed != c.want || served != c.want {
				t.Errorf("they are listed as %s and served as %s, want %s", listed, served, c.want)
			}
		})
	}
}

// fillSiblings has queues a, b, ... borrow their use of the partition x, and each wait for one more core, until its node has the attribute "offered".
func fillSiblings(t *testing.T, siblings []sibling, access string) *script {
	config, running, waiting := "shared_partitions: [x]\nborrow_wait: 0\nqueues:\n", "", ""
	for i, q := range siblings {
		name := string(rune('a' + i))
		config += fmt.Sprintf("- {name: %s, priority: %d, partitions: [%s], on_partition: {x: {capacity: %v%%}}}\n",
			name, q.priority, when(access == "" || strings.Contains(access, name), "x"), q.guarantee)
		running += when(q.used > 0, fmt.Sprintf("request %s id: used, queue: %[1]s, cpu: %v\n", name, q.used))
		waiting += fmt.Sprintf("request %s id: next, queue: %[1]s, cpu: 1, constraints: [{attribute: offered, exists: true}]\n", name)
	}
	s := newScript(false)
	s.configure(t, config)
	s.run(t, "heartbeat n1 cpu: 100, partition: x\n"+running+waiting)
	return s
}

// The guarantees are those that Hadoop's TestRMWebServicesCapacitySchedulerMixedMode
// asserts, in GiB and as many cores, of clusters with 32 and 16 of each.
func TestMixedCapacitiesGiveHadoopsGuarantees(t *testing.T) {
	const tree = `queues:
- {name: default, capacity: %s}
- {name: test_2, capacity: %[3]s}
- name: test_1
  capacity: %[2]s
  queues: [{name: test_1_1, capacity: %[4]s}, {name: test_1_2, capacity: %s}, {name: test_1_3, capacity: %s}]`
	paths := []string{"default", "test_1", "test_2", "test_1.test_1_1", "test_1.test_1_2", "test_1.test_1_3"}
	both := func(n int) string { return fmt.Sprintf("{memory: %dGi, cpu: %[1]d}", n) }
	of32, of16 := []events.Quantity{4, 16, 12, 2, 2, 12}, []events.Quantity{0, 16, 0, 2, 2, 12}
	for _, c := range []struct {
		capacities []any
		of16       []events.Quantity
	}{
		{[]any{"25%", both(16), "75%", both(2), both(2), "100%"}, of16},
		{[]any{"1w", both(16), "3w", both(2), both(2), "1w"}, of16},
		{[]any{"1w", "50%", "3w", "12.5%", "12.5%", "1w"}, []events.Quantity{2, 8, 6, 1, 1, 6}},
		{[]any{"1w", both(16), "75%", "50%", "1w", both(12)}, of16},
	} {
		for size, want := range map[int][]events.Quantity{32: of32, 16: c.of16} {
			got := guarantees(t, fmt.Sprintf(tree, c.capacities...), both(size))
			for i, path := range paths {
				if g := got["root."+path]; g[events.CPU] != want[i]*events.Unit || g[events.Memory] != want[i]*events.GiB {
					t.Errorf("%v of %d: %s has %s, want %d of each", c.capacities, size, path, showResources(g), want[i])
				}
			}
		}
	}
}

func guarantees(t *testing.T, config, resources string) map[string]events.Resources {
	s, byPath := newScript(false), map[string]events.Resources{}
	s.configure(t, config)
	s.sendLine(t, "heartbeat n1 resources: "+resources)
	for _, q := range s.Queues() {
		byPath[q.Queue] = q.Guarantee
	}
	return byPath
}
