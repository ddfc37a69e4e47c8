package namecheck_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/namecheck"
)

func config(t *testing.T, json string) *events.Config {
	t.Helper()
	c, err := events.DecodeConfig([]byte(json))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func messages(found []namecheck.Unknown) (lines []string) {
	for _, u := range found {
		lines = append(lines, u.String())
	}
	return lines
}

func TestOtherWordsForStandardResourcesNeedNoNodes(t *testing.T) {
	for meant, names := range map[string]string{
		"cpu":    "cpus CPUs cores vcores vcpu ncpus num_cpus cpu_cores cpu-count procs cup requests.cpu",
		"memory": "mem MEM ram memory-mb mem_gb memoryMiB memroy memmory memry limits.memory",
		"gpu":    "gpus GPUs ngpus num-gpus gpu_count nvidia.com/gpu yarn.io/gpu gres/gpu gres:gpu requests.nvidia.com/gpu gup gpuu",
		"disk":   "disks disk_space storage ephemeral-storage dsik",
		"":       "cpu GPU Memory disk tpu npu ipu vgpu fpga gpu_memory gpu-mem nvidia.com/gpumem nvidia.com/mig-1g.5gb vram licenses nic slots",
	} {
		for name := range strings.FieldsSeq(names) {
			found := namecheck.InConfig(config(t, fmt.Sprintf(`{"queues": [{"name": "a", "max": {%q: "50%%"}}]}`, name)), events.Inventory{})
			if meant == "" && len(found) > 0 || meant != "" && (len(found) != 1 || !found[0].Misspelt || found[0].Meant != meant) {
				t.Errorf("%s should be taken for %q, but gives %q", name, meant, messages(found))
			}
		}
	}
}

func TestEveryPlaceInAConfigIsChecked(t *testing.T) {
	nodes := events.Inventory{Resources: []string{"cpu", "fpga", "gpus", "memory"}}
	got := namecheck.InConfig(config(t, `{"min_allocation": {"cores": 1, "cpu": 1}, "queues": [
		{"name": "a", "capacity": {"fpgas": 1, "gpus": 1}, "max": {"gpu": 2, "cores": 4}},
		{"name": "b", "queues": [{"name": "c", "on_partition": {"x": {"capacity": {"ram": 1}, "max": {"tpu": 1}}}}],
		 "template": {"max_allocation": {"mem": 1}}}]}`), nodes)
	want := []string{
		`min_allocation.cores: no node has the resource "cores"; did you mean "cpu"?`,
		`queues[0].capacity.fpgas: no node has the resource "fpgas"; did you mean "fpga"?`,
		`queues[0].max.gpu: no node has the resource "gpu"; did you mean "gpus"?`,
		`queues[1].template.max_allocation.mem: no node has the resource "mem"; did you mean "memory"?`,
		`queues[1].queues[0].on_partition.x.capacity.ram: no node has the resource "ram"; did you mean "memory"?`,
		`queues[1].queues[0].on_partition.x.max.tpu: no node has the resource "tpu"`,
	}
	if diff := cmp.Diff(want, messages(got)); diff != "" {
		t.Error(diff)
	}
}

func TestRequestsAreCheckedOnlyAgainstAllTheNodes(t *testing.T) {
	request := &events.Request{
		Resources: events.Resources{"cpu": 1, "gpus": 1, "disk": 0}, Prefer: &events.Preference{Racks: []string{"r1"}},
		Constraints: []events.Constraint{{Attribute: "node"}, {Attribute: "host"}, {Attribute: "model"}, {Attribute: "Zone"}, {Attribute: "node"}},
	}
	var nodes events.Inventory
	if got := namecheck.InRequest(request, nodes); got != nil {
		t.Errorf("with no nodes: %q", messages(got))
	}
	nodes.Add(events.Resources{"cpu": 1, "gpu": 1}, events.Map[events.Values]{"gpu_model": {"A100"}, "zone": {"a"}})
	want := []string{
		`no node has the resource "gpus"; did you mean "gpu"?`,
		`no node has the attribute "node"; did you mean "host"?`,
		`no node has the attribute "model"; did you mean "gpu_model"?`,
		`no node has the attribute "Zone"; did you mean "zone"?`,
		`no node has the attribute "rack"`,
	}
	if diff := cmp.Diff(want, messages(namecheck.InRequest(request, nodes))); diff != "" {
		t.Error(diff)
	}
	for i := 0; !nodes.Incomplete; i++ {
		nodes.Add(nil, events.Map[events.Values]{fmt.Sprint("serial", i): {"x"}})
	}
	if got := namecheck.InRequest(request, nodes); got != nil {
		t.Errorf("with too many names to list: %q", messages(got))
	}
}
