package trace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/events"
)

const slurmNodes = "NODELIST|PARTITION|CPUS|MEMORY|GRES\nc|batch|16|64000|(null)\ng|batch|16|64000|gpu:a100:4\ng|gpu|16|64000|gpu:a100:4\n"

// withTimes writes out each @, as in @05:00, as a time in the hour after [march14].
func withTimes(text string) string { return strings.ReplaceAll(text, "@", "2026-03-14T09:") }

func TestSacctJobs(t *testing.T) {
	got := readOn(t, slurmNodes, withTimes(`JobID|User|Account|Submit|Eligible|Start|End|Elapsed|Timelimit|State|AllocCPUS
1|ann|a.b|@00:00|@00:00|@00:05|Unknown|00:01:00|1-00:00:00|RUNNING|2
1|ann|a.b|@00:00|@00:00|@00:05|@10:05|10:00|1-00:00:00|COMPLETED|2
1.batch||a.b|@00:05|@00:05|@00:05|@10:05|10:00||COMPLETED|2
2_7|bob|c|@01:00|@02:00|@03:00|@04:00|00:01:00|UNLIMITED|REQUEUED|1
2_7|bob|c|@04:00|@04:00|@05:00|Unknown|2-03:00:00|Partition_Limit|RUNNING|1
2_[8-17%2]|bob|c|@01:00|Unknown|Unknown|Unknown|00:00:00|05:00|PENDING|1
2_[18,20,...|bob|c|@01:00|Unknown|None|@09:00|00:00:00|05:00|CANCELLED by 7|1
3+1|cy|c|@06:00|@06:00|@06:00|@06:01|00:00:01|05:00|FAILED|1
4|cy|c|@07:00|@07:00|@08:00|@08:00|00:00:00|05:00|CANCELLED by 7|1
5|cy|c|@07:00|@07:00|@08:00|@08:00|00:00:00|05:00|FAILED|1
6|cy|c|@07:00|@07:00|@08:00|@09:00|00:01:00|05:00|COMPLETED|17
7_[1,3]|cy|c|@08:00|@08:00|@08:00|@09:00|00:01:00||COMPLETED|1
`))
	want := []string{
		"0 5 10m ann {id:1,resources:{cpu:2},queue:a~b,estimate:24h}",
		"120 180 1m bob {id:2_7,resources:{cpu:1},queue:c}",
		"240 300 51h bob {id:2_7@6,resources:{cpu:1},queue:c}",
		"360 360 1s cy {id:3:1,resources:{cpu:1},queue:c,estimate:5m}",
		"480 480 1m cy {id:7_1,resources:{cpu:1},queue:c}",
		"480 480 1m cy {id:7_3,resources:{cpu:1},queue:c}",
	}
	if diff := cmp.Diff(want, jobLines(got, march14)) + cmp.Diff(Drops{notStarted: 12, noRunTime: 1, fitsNoNodes: 1}, got.Dropped); diff != "" {
		t.Error(diff)
	}
	wantNotes(t, got, "after Submit for 1 job (line 5)", "1 job that had not ended (line 6)", "1 component", "no job asks for a GPU",
		"2_7 on line 6", "line 12 asks for cpu 17, and its largest node has 16")
}

func TestSacctAsks(t *testing.T) {
	const twoNodes = "count:2,constraints:[{attribute:host,limit:1}],gang:true"
	for fields, want := range map[string]string{
		"ReqCPUS|NCPUS|ReqMem\n1|2|1Gc":                      "{cpu:2,memory:2147483648}",
		"NCPUS|NNodes|ReqMem\n5|2|1024Mn":                    "{cpu:2.5,memory:1073741824}," + twoNodes,
		"NCPUS|NNodes|ReqMem\n2|2|2G":                        "{cpu:1,memory:1073741824}," + twoNodes,
		"NCPUS|ReqMem\n1|0?":                                 "{cpu:1}",
		"ReqTRES|AllocTRES\ncpu=1,mem=1G|billing=9,cpu=2":    "{cpu:2,memory:1073741824}",
		"AllocTRES\ncpu=1,mem=0.50G,gres/fpga=1,license/x=1": "{cpu:1,memory:536870912}",
		"AllocTRES\ncpu=1,gres/gpu:a100=2,gres/gpu=2":        "{cpu:1,gpu:2}",
		"AllocTRES\ncpu=1,gres/gpu:a100=2,gres/gpu:1g.5gb=1": "{cpu:1,gpu:3}",
		"ReqTRES\ncpu=1,gres/gpu:a100=1":                     "{cpu:1,gpu:1},constraints:[{attribute:gpu_model,in:[a100]}]",
		"NCPUS|Partition\n1|gone":                            "{cpu:1}",
		"NCPUS|Partition\n1|gpu,gone":                        "{cpu:1},constraints:[{attribute:partitions,in:[gpu]}]",
	} {
		header, row, _ := strings.Cut(fields, "\n")
		got := readOn(t, slurmNodes, withTimes("JobID|Submit|ElapsedRaw|"+header+"\n1|@00:00|1|"+row+"\n"))
		if diff := cmp.Diff([]string{"0 ? 1s  {id:1,resources:" + want + "}"}, jobLines(got, march14)); diff != "" {
			t.Errorf("%s\n%s", fields, diff)
		}
	}
}

func TestSacctHoweverItWasPrinted(t *testing.T) {
	want := []string{"0 30 1m ann {id:1,resources:{cpu:4}}"}
	for _, text := range []string{
		"JobID|User|Submit|Start|Elapsed|NCPUS|\n1|ann|@00:00|@00:30|00:01:00|4|\n",
		"JobIDRaw,User,Submit,Start,End,AllocTRES\n1,ann,1773478800,1773478830,1773478890,\"cpu=4,node=1\"\n",
		"JobID|User|Submit|Planned|CPUTime|AllocCPUS\n1|ann|@00:00|00:30|00:04:00|4\n",
		"JobID|User|Submit|ResvCPURAW|CPUTimeRAW|ReqCPUS\n1|ann|@00:00|120|240|4\n",
		"JobID|JobName|User|Submit|Constraints|Start|Elapsed|NCPUS|WorkDir\n1|\"a|b|ann|@00:00|x|y|z|@00:30|01:00|4|/p|q\n",
		"JobID|JobName|User|Submit|Start|Elapsed|NCPUS\n1|two\n\nmore|ann|@00:00|@00:30|01:00|4\n|@00:00|01:00|4\n",
	} {
		if diff := cmp.Diff(want, jobLines(readOn(t, slurmNodes, withTimes(text)), march14)); diff != "" {
			t.Errorf("%s\n%s", text, diff)
		}
	}
}

func TestSacctWithOnlyCPUTimeOverRequestedCPUs(t *testing.T) {
	got := readOn(t, "name,cpu\nn,16\n", withTimes("Submit|CPUTimeRAW|ReqCPUS|TimelimitRaw|Partition\n"+
		"@00:00|9616|1|10|whole\n@00:00|9616|1||\n@00:01|320|2|10|whole\n"+ // a job, its step, and another on nodes of 16 cpus
		"@00:02|1200|2|60|round\n@00:03|7200|1|10|round\n")) // 1,200 divides both by chance
	want := []string{
		"0 ? 10m1s  {id:line-2,resources:{cpu:16},estimate:10m}", "1 ? 20s  {id:line-4,resources:{cpu:16},estimate:10m}",
		"2 ? 10m  {id:line-5,resources:{cpu:2},estimate:1h}", "3 ? 10m  {id:line-6,resources:{cpu:1},estimate:10m}",
	}
	if diff := cmp.Diff(want, jobLines(got, march14)); diff != "" {
		t.Error(diff)
	}
}

func TestSacctThatCannotBeReadGetsTheCommand(t *testing.T) {
	for text, want := range map[string]string{
		"1|gpu|ann|@00:00|00:01:00|4\n":                                                "with no header",
		"1|job|gpu|ml|4|COMPLETED|0:0\n":                                               "no header was found",
		"JobID           JobName\n------------ ----------\n1                  job\n":   "without -P",
		"JobID|JobName|Partition|Account|AllocCPUS|State|ExitCode\n1|j|p|a|4|FAILED|1": "the header lacks Submit, Elapsed",
		"JobID|Submit|End|NCPUS\n1|@00:00|@01:00|4\n":                                  "lacks Elapsed or Start",
		"JobID|Submit|Elapsed|NCPUS\n1.0|@00:00|01:00|4\n":                             "every row is a step",
		"Submit|Elapsed|NCPUS|JobName|User|Comment\n@00:00|01:00|4|a|b|c|d\n":          "stdin:2: a cell has a bar in it, so it is unclear which is User",
	} {
		if _, err := tryOn(t, slurmNodes, withTimes(text)); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), sacctCommand) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func publicSacct(t *testing.T, name string) (*Trace, error) {
	t.Helper()
	folder := os.Getenv("ALLOT_TESTDATA")
	if folder == "" {
		t.Skip("ALLOT_TESTDATA is not set")
	}
	return Read(filepath.Join(folder, "sacct", name), nil, nil, Period{})
}

func TestPublicSacctWithEveryField(t *testing.T) {
	got, err := publicSacct(t, "ub-sacct_dump2101.log")
	if err != nil {
		t.Fatal(err)
	}
	lines := jobLines(got, 1609223260000)
	if len(lines) != 6 || got.Dropped[notStarted] != 6 {
		t.Fatalf("dropped %v, and kept %q", got.Dropped, lines)
	}
	for i, id := range []string{"4830973", "4830974", "4830975", "4830976", "4830977"} { // the last four have bars in their names or constraints
		if want := "0 1182 72h0m22s user005 {id:" + id + ",resources:{cpu:40,memory:188743680000},queue:account005,estimate:72h}"; lines[i+1] != want {
			t.Errorf("got %s, want %s", lines[i+1], want)
		}
	}
}

func TestPublicSacctWithOnlyCPUTime(t *testing.T) {
	got, err := publicSacct(t, "kabre.csv")
	if err != nil {
		t.Fatal(err)
	}
	if len(got.Entries) != 29_418 || got.Dropped.Total() != 958 {
		t.Errorf("kept %d jobs, and dropped %v", len(got.Entries), got.Dropped)
	}
	// The first job asked for one cpu, and timed out after 172 hours on a node of 256.
	if want := "0 1 172h0m9s  {id:line-2,resources:{cpu:256,memory:104857600},estimate:172h}"; jobLines(got, got.Entries[0].At)[0] != want {
		t.Errorf("got %s, want %s", jobLines(got, got.Entries[0].At)[0], want)
	}
	for _, e := range got.Entries {
		if r := e.Body.(*events.Request); r.Estimate > 0 && e.Runs.Other.Lasts > r.Estimate+killWait {
			t.Fatalf("%s runs for %v, with a limit of %v", r.ID, e.Runs.Other.Lasts, r.Estimate)
		}
	}
}

func TestPublicSacctWithNoHeader(t *testing.T) {
	if _, err := publicSacct(t, "xdmod-accounting-logs-with-job-arrays.log"); err == nil || !strings.Contains(err.Error(), sacctCommand) {
		t.Errorf("got %v", err)
	}
}
