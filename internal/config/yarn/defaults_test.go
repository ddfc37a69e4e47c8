package yarn_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

const dominant = "resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"

func TestOnlyTheDominantCalculatorCountsVcores(t *testing.T) {
	site := xml("yarn.scheduler.minimum-allocation-vcores=20", "yarn.scheduler.maximum-allocation-vcores=40")
	for calculator, want := range map[string]struct{ cpu, starts int }{"resource-calculator=DefaultResourceCalculator": {1, 3}, dominant: {20, 0}} {
		result := mustImport(t, xml(calculator, noUserLimit, "root.queues=default", "root.default.capacity=[memory=4096,vcores=2]",
			"root.default.maximum-capacity=[memory=4096,vcores=2]"), site)
		cluster := allocator.NewWithConfig(result.Config)
		cluster.Try(0, "n1", &events.Heartbeat{Resources: events.Resources{events.CPU: 64 * events.Unit, events.Memory: 64 * events.GiB}})
		cluster.Try(0, "joe", &events.Request{ID: "small", Count: 3, Resources: events.Resources{events.CPU: events.Unit, events.Memory: events.MiB}})
		cluster.Try(0, "joe", &events.Request{ID: "wide", Resources: events.Resources{events.CPU: 41 * events.Unit}})

		got, _, _ := cluster.Request("joe/small")
		if got.Resources[events.CPU] != events.Quantity(want.cpu)*events.Unit || got.Resources[events.Memory] != events.GiB || got.Running != want.starts {
			t.Errorf("%s: %d run with %v each, want %+v", calculator, got.Running, got.Resources, want)
		}
		if _, _, accepted := cluster.Request("joe/wide"); accepted {
			t.Errorf("%s: an ask past the maximum vcores was accepted", calculator)
		}
		noted := hasNote(result.Notes, "nothing but memory", "minimum-allocation-vcores") && hasNote(result.Notes, "ignores the vcores", "maximum-capacity")
		if noted != (calculator != dominant) {
			t.Errorf("%s: %q", calculator, result.Notes.Lines())
		}
	}
}

func TestEachDefaultThatIsFilledInIsNamed(t *testing.T) {
	const preemption = "yarn.resourcemanager.monitor.capacity.preemption."
	for name, c := range map[string]struct {
		keys []string
		site string
		want []string
	}{
		"no site": {keys: []string{"root.queues=a"}, want: []string{"yarn.scheduler.capacity.resource-calculator", "capacity", "user-limit-factor"}},
		"a site with only the calculator": {
			keys: []string{"root.queues=a", "root.a.capacity=100", "root.a.user-limit-factor=1"}, site: xml(dominant),
			want: []string{
				"yarn.acl.enable", "yarn.scheduler.minimum-allocation-mb", "yarn.scheduler.minimum-allocation-vcores",
				"yarn.resourcemanager.scheduler.monitor.enable", "yarn.nm.liveness-monitor.expiry-interval-ms",
				"yarn.scheduler.maximum-allocation-mb", "yarn.scheduler.maximum-allocation-vcores",
			},
		},
		"a site with nearly all": {
			keys: []string{"root.queues=a", "root.a.capacity=100", noUserLimit, "root.a.user-settings.ann.weight=2", "resource-calculator=DefaultResourceCalculator"},
			site: xml("yarn.acl.enable=false", "yarn.scheduler.minimum-allocation-mb=1024", "yarn.scheduler.maximum-allocation-mb=8192",
				"yarn.resource-types.vcores.maximum-allocation=4", "yarn.nm.liveness-monitor.expiry-interval-ms=600000",
				"yarn.resourcemanager.scheduler.monitor.enable=true"),
			want: []string{preemption + "monitoring_interval", preemption + "max_wait_before_kill", "minimum-user-limit-percent"},
		},
	} {
		var got []string
		for _, note := range mustImport(t, xml(c.keys...), c.site).Notes.Defaults() {
			got = append(got, strings.Fields(note.Text)[0])
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
