package trace

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/events"
)

const someNodes = "name,count,cpu,memory,gpu,fpga\nn,2,2000,64Gi,4,1\n"

// jobLines describes each job: when it arrives and really starts, in seconds after base, how long it runs, its user and its request.
func jobLines(t *Trace, base events.Time) (lines []string) {
	for _, e := range t.Entries {
		if request, ok := e.Body.(*events.Request); ok {
			start := "?"
			if e.RealStart != nil {
				start = fmt.Sprint(float64(*e.RealStart-base) / 1000)
			}
			lines = append(lines, fmt.Sprintf("%g %s %v %s %s", float64(e.At-base)/1000, start, e.Runs.Other.Lasts, e.Sender, bareJSON(request)))
		}
	}
	return lines
}

func bareJSON(body events.Body) string {
	data, _ := json.Marshal(body) // an input always encodes
	return strings.ReplaceAll(string(data), `"`, "")
}

// march14 is 2026-03-14T09:00:00Z.
const march14 events.Time = 1773478800000

func wantNotes(t *testing.T, got *Trace, want ...string) {
	t.Helper()
	if len(got.Notes) != len(want) {
		t.Fatalf("got the notes %q, want %q", got.Notes, want)
	}
	for i, note := range got.Notes {
		if !strings.Contains(note, want[i]) {
			t.Errorf("got the note %q, want %q", note, want[i])
		}
	}
}

func TestJobTableHasEveryColumn(t *testing.T) {
	got := readOn(t, someNodes, "id,user,queue,submit,start,duration,estimate,count,gang,priority,cpu,memory,gpu,fpga\n"+
		"b,bob,,90,N/A,1.5,,,no,,0.5,,-,\na,ann,ml.train,30,45,1h,01:30:00,2,TRUE,-3,4,1Gi,2,1\n")
	want := []string{
		"30 45 1h ann {id:a,resources:{cpu:4,fpga:1,gpu:2,memory:1073741824},count:2,queue:ml.train,priority:-3,gang:true,estimate:1h30m}",
		"90 ? 1.5s bob {id:b,resources:{cpu:0.5}}",
	}
	if diff := cmp.Diff(want, jobLines(got, 0)); diff != "" {
		t.Error(diff)
	}
	wantNotes(t, got)
}

func TestJobTableHoweverItWasSaved(t *testing.T) {
	want := []string{"0 ? 1h30m  {id:1,resources:{cpu:1.5,memory:16000000000}}", "18000 ? 30s  {id:2,resources:{cpu:1200,memory:1500000000}}"}
	for _, text := range []string{
		"submit,duration,cpu,memory\n2026-03-14T09:00:00Z,5400,1.5,16G\n2026-03-14T15:00:00+01:00,30,1200,1.5G\n",
		"Jobs of March\n\nSubmit Time;Run time;CPUs;Mem\n14.03.2026 09:00;1:30:00;1,5;16 GB\n;;;\n14.03.2026 14:00;30 s;1.200;1,5 gb\n",
		"submit,duration (min),cores,memory_gb\n3/14/2026 9:00 AM,90,1.500,16\n3/14/2026 2:00 PM,0.5,\"1,200.00\",1.5\n",
		"submit\tduration\tcpu_milli\tRAM [MB]\n14/03/26 09:00:00\t5 400\t1500\t16000\n14/03/26 14:00:00\t30.0\t1.2E+06\t1500\n",
		"submit,duration,cpu,memory\n1773478800,90m,1500m,16000000000\n1773496800000,30,\"1,200\",1500MB\n",
		"submit,duration,cpu,memory\n14 Mar 2026 09:00,1.5 hours,1.5,16G\n2026/3/14 14:00,30,1200,1.5G\n",
	} {
		if diff := cmp.Diff(want, jobLines(readOn(t, someNodes, text), march14)); diff != "" {
			t.Errorf("%s\n%s", text, diff)
		}
	}
}

func TestOnlyTheNodesMakeAColumnAResource(t *testing.T) {
	got := readOn(t, "name,cpu,notes,spares\nn,4,new,2\n", "submit,duration,cpu,notes,state,cost,tpu,gpu\n0,1,1,x,ok,5,1,0\n0,1,1,,,,,1\n")
	if diff := cmp.Diff([]string{"0 ? 1s  {id:1,resources:{cpu:1}}", "0 ? 1s  {id:2,resources:{cpu:1,gpu:1}}"}, jobLines(got, 0)); diff != "" || got.Unfit != nil {
		t.Error(diff, got.Unfit)
	}
	wantNotes(t, got, "t.csv: ignored the column notes", "ignored the columns notes, state, cost and tpu",
		"cannot hold 1 job (line 3 asks for gpu, which none of its nodes has)", "the nodes offer spares")

	got = readOn(t, "name,cpu,memory\nn,4,16G\n", "submit,duration,cpu,mem\n0,1,1,16Gi\n")
	if want := "no job fits any node: line 2 asks for memory 16Gi, and its largest node has 16G"; fmt.Sprint(got.Unfit) != want {
		t.Errorf("got %v, want %s", got.Unfit, want)
	}
}

func TestNamesAreMadeValidAndStayApart(t *testing.T) {
	got := readOn(t, "name,cpu\nn,1\n", "id,user,submit,duration,cpu\nrun #1,José Ruiz,0,1,1\nrun #1,JOSÉ RUIZ,0,1,1\nrun #1,José/Ruiz,0,1,1\n")
	var ids []events.RequestID
	for _, e := range got.Entries[1:] {
		ids = append(ids, events.NewRequestID(e.Sender, e.Body.(*events.Request).ID))
	}
	if diff := cmp.Diff([]events.RequestID{"Jose_Ruiz/run_1", "Jose_Ruiz/run_1@3", "Jose_Ruiz-2/run_1"}, ids); diff != "" {
		t.Error(diff)
	}
	wantNotes(t, got, "changed 3 names", "1 row with the id of an earlier one (run_1 on line 3)")
}

func TestJobTableErrors(t *testing.T) {
	const header = "submit,duration,cpu"
	for text, want := range map[string]string{
		"submit,length,cpu\n0,1,1\n":                               "stdin:1: the header lacks duration",
		"submit,duration,tpu\n0,1,1\n":                             "the header has no resource that the nodes have",
		header + ",memroy\n0,1,1,1Gi\n":                            `"memroy" is unknown; rename it memory`,
		header + ",fpgas\n0,1,1,1\n":                               "rename it fpga",
		header + ",priorty\n0,1,1,1\n":                             "rename it priority",
		header + ",cpus\n0,1,1,1\n":                                "two columns named cpu",
		header + ",memory\n0,1,1,16\n":                             `such as "16Gi", or give the unit in the header`,
		header + ",gang\n0,1,1,maybe\n":                            "stdin:2: gang: expected true or false",
		header + ",count\n0,1,1,0\n":                               "count: expected a whole number from 1",
		header + ",start\n9,1,1,8\n":                               "start is before submit",
		header + "\n0,,1\n":                                        "duration: the cell is empty",
		header + "\n0,1:30,1\n":                                    "hours or minutes",
		header + "\n0,3.600,1\n":                                   "could have thousands or decimals",
		header + "\n-5,1,1\n":                                      "submit: \"-5\": expected seconds",
		header + "\n0,1,0\n":                                       "stdin:2: resources: required",
		header + "\n01/02/2026,1,1\n":                              "the day or the month could come first",
		header + "\n13/02/2026,1,1\n02/13/2026,1,1\n":              "the day or the month could come first",
		header + "\n46083.375,1,1\n46084,1,1\n":                    "numbers could be dates",
		header + "\n20260314,1,1\n":                                "or name it submit_seconds",
		header + "\n0,1,1\n2026-03-01,1,1\n":                       "stdin:3: submit: \"2026-03-01\" is a date with no zone",
		header + "\n2026-03-01 09:00,1,1\n2026-03-01T09:00Z,1,1\n": "is a date with a zone",
		"0,60,1\n5,60,gpu\n":                                       "no header was found; a table of jobs has the columns submit and duration",
	} {
		if _, err := tryOn(t, someNodes, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestJobsGetQueuesThatTheConfigHas(t *testing.T) {
	jobs := readOn(t, "name,cpu\nn,1\n", "submit,duration,cpu,queue\n0,1,1,ML\n0,1,1,root.bio.dry\n0,1,1,\n")
	queuesOf := func(t *Trace) (queues []string) {
		for _, e := range t.Entries[1:] {
			queues = append(queues, e.Body.(*events.Request).Queue)
		}
		return queues
	}
	own, config := jobs.Unconfigured()
	wantConfig := &events.Config{Queues: []events.Queue{{Name: "ML"}, {Name: "bio~dry"}, {Name: "default"}}}
	if diff := cmp.Diff(wantConfig, config) + cmp.Diff([]string{"ML", "bio~dry", ""}, queuesOf(own)); diff != "" {
		t.Error(diff)
	}
	moved := jobs.Under(&events.Config{Queues: []events.Queue{{Name: "ml"}, {Name: "default"}}}, "joe")
	kept := jobs.Under(&events.Config{Queues: []events.Queue{{Name: "ml"}}}, "joe")
	if diff := cmp.Diff([]string{"ml", "", ""}, queuesOf(moved)) + cmp.Diff([]string{"ml", "root.bio.dry", ""}, queuesOf(kept)); diff != "" {
		t.Error(diff)
	}
	wantNotes(t, moved, "no queue for root.bio.dry, so those jobs go by the mappings")
	wantNotes(t, kept, "no queue for root.bio.dry, so those jobs are rejected")
}

func BenchmarkMillionRows(b *testing.B) {
	for name, rows := range map[string][2]string{
		"jobs": {"id,user,submit,duration,cpu,memory\n", "%d,u%d,2026-03-14 09:%02d:00,%d,%[5]d,%[5]dGi\n"},
		"sacct": {
			"JobID|User|Submit|Start|Elapsed|Timelimit|State|AllocTRES\n",
			"%d|u%d|2026-03-14T09:%02d:00|2026-03-14T10:00:00|%d:00:00|1-00:00:00|COMPLETED|cpu=%[5]d,mem=%[5]dG,node=1\n",
		},
	} {
		var text strings.Builder
		text.WriteString(rows[0])
		for i := range 1_000_000 {
			fmt.Fprintf(&text, rows[1], i, i%500, i*60/1_000_000, 1+i%23, 1+i%64)
		}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := Read("-", strings.NewReader(text.String()), nil, Period{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
