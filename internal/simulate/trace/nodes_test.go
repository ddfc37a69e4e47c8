package trace

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/events"
)

const oneJob = "submit,duration,cpu\n0,1,1\n"

func nodeLines(t *Trace) (lines []string) {
	for _, e := range t.Entries {
		if node, ok := e.Body.(*events.Heartbeat); ok {
			lines = append(lines, e.Sender+" "+bareJSON(node))
		}
	}
	return lines
}

func TestEachKindOfNodeTable(t *testing.T) {
	for text, want := range map[string][]string{
		"name,count,partition,cpu,gpus,example.com/fpga,rack\nbig one,2,fast,8,1,,7\nnone,0,,1,,,\nsmall,,default,0.5,,2,\n": {
			"big_one-1 {resources:{cpu:8,gpu:1},partition:fast,attributes:{rack:[7]}}",
			"big_one-2 {resources:{cpu:8,gpu:1},partition:fast,attributes:{rack:[7]}}",
			"small {resources:{cpu:0.5,example.com/fpga:2}}",
		},
		"name,partition,cpu\na,\"long, short\",1\nb,Short,1\n": {
			"a {resources:{cpu:1},attributes:{partitions:[long,short]}}", "b {resources:{cpu:1},attributes:{partitions:[short]}}",
		},
		"NODELIST|PARTITION|CPUS|MEMORY|GRES\nc|batch*|4|1024|(null)\n" +
			"g|batch*|8|2048|gpu:a100:2(S:0,1),gpu:t4:1,fpga,lustre:no_consume:4G\ng|gpu|8|2048|gpu:a100:2(S:0,1),gpu:t4:1,fpga,lustre:no_consume:4G\n": {
			"c {resources:{cpu:4,memory:1073741824},attributes:{partitions:[batch]}}",
			"g {resources:{cpu:8,fpga:1,gpu:3,memory:2147483648},attributes:{gpu_model:[a100,t4],partitions:[batch,gpu]}}",
		},
		"sn,cpu_milli,memory_mib,gpu\nn,1500,0,0\n": {"n {resources:{cpu:1.5}}"},
	} {
		for _, jobs := range []string{oneJob, pods} {
			if diff := cmp.Diff(want, nodeLines(readOn(t, text, jobs))); diff != "" {
				t.Errorf("%s\n%s", text, diff)
			}
		}
	}
}

func TestNodeTableErrors(t *testing.T) {
	for text, want := range map[string]string{
		"PARTITION AVAIL NODES\nbatch* up 4\n":    sinfoCommand,
		"NODELIST|CPUS\nn[1-4]|8\n":               "t.csv:2: the row has several nodes; for Slurm's nodes",
		"name,cpu\nn[1-4],8\n":                    "is a range",
		"name,notes\nn,new\n":                     "the header has no resource",
		"name,cuont,cpu\nn,4,8\n":                 "rename it count",
		"name,cpu,fpga\na,1,1\nb,1,2\nc,1,some\n": "t.csv:4: fpga:",
		"name,count,cpu\nn,2,1\nn-2,1,1\n":        "t.csv:3: name: n-2 is already on line 2",
		"name,partition,cpu\nn,a,1\nn,b,2\n":      "n is already on line 2",
		"name,count,cpu\nn,0,1\n":                 "there are no nodes",
		"name,count,cpu\nn,999999999,1\n":         "from 0 to 200000",
		"name,gpu\nn,0.5\n":                       "a whole number of devices",
	} {
		if _, err := tryOn(t, text, oneJob); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestPartitionsOfAJobTable(t *testing.T) {
	const nodes = "name,partition,cpu\na,fast,1\n"
	got := readOn(t, nodes, "submit,duration,cpu,partition\n0,1,1,fast\n0,1,1,gone\n")
	if diff := cmp.Diff([]string{"0 ? 1s  {id:1,resources:{cpu:1},partition:fast}", "0 ? 1s  {id:2,resources:{cpu:1}}"}, jobLines(got, 0)); diff != "" {
		t.Error(diff)
	}
	wantNotes(t, got, "partitions that no node is in: gone")

	opened, _ := readOn(t, nodes, oneJob).Unconfigured()
	if diff := cmp.Diff([]string{"a {resources:{cpu:1}}"}, nodeLines(opened)); diff != "" {
		t.Errorf("with no config, the only nodes are out of reach: %s", diff)
	}
}

func TestPodListWithAColumnUnderAnotherName(t *testing.T) {
	const header = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,creation_time,"
	got := read(t, header+"end_time\na,1,0,0,0,5,9\n")
	if err := got.AtRecordedTimes(); err == nil || !strings.Contains(err.Error(), "lacks deletion_time") {
		t.Errorf("got %v", err)
	}
	wantNotes(t, read(t, header+"start_time,deletion_time,qos\na,1,0,0,0,5,6,9,LS\n"), "ignored the column start_time")
	wantNotes(t, readOn(t, "sn,cpu_milli,memory_mib,gpu,gpu_type\nn,9000,9000,4,T4\n", pods), "ignored the column gpu_type", "asks for the model A10 and T4")
	if _, err := Read("-", strings.NewReader(header+"schedule_time\na,1,0,0,0,5,9\n"), nil, Period{}); err == nil || !strings.Contains(err.Error(), "rename it scheduled_time") {
		t.Errorf("got %v", err)
	}
}
