package trace

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/events"
)

func runsByID(t *Trace) map[string]Runs {
	runs := map[string]Runs{}
	for _, e := range t.Entries {
		if request, ok := e.Body.(*events.Request); ok {
			runs[request.ID] = *e.Runs
		}
	}
	return runs
}

func TestPodsAtTheirRecordedTimes(t *testing.T) {
	got := read(t, "name,cpu_milli,memory_mib,num_gpu,gpu_milli,creation_time,deletion_time,scheduled_time\n"+
		"late,1,0,0,0,50,100,70\nnever,1,0,0,0,5,9,\nstays,1,0,0,0,10,,10\n")
	if err := got.AtRecordedTimes(); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]Runs{"late": {Other: Run{Lasts: seconds(30)}}, "stays": {Other: Run{Lasts: Forever}}}, runsByID(got)); diff != "" {
		t.Error(diff)
	}
	if got.Entries[0].At != 10_000 || got.Entries[1].At != 50_000 || got.Dropped[neverRan] != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestFillStopsJustShortOfItsLoad(t *testing.T) {
	fill := func(load float64, seed uint64) []Entry {
		list := readOn(t, "sn,cpu_milli,memory_mib,gpu\nn1,1000,1024,100\n", pods)
		if err := list.Fill(load, seed); err != nil {
			t.Fatal(err)
		}
		return list.Entries[1:]
	}
	const largestPod = 4000
	for _, load := range []float64{0.042, 1, 1.3} {
		for seed := range uint64(20) {
			if short := load*100_000 - gpusOf(fill(load, seed)...); short < 0 || short >= largestPod {
				t.Errorf("load %g, seed %d: the pods are %g short", load, seed, short)
			}
		}
	}
	if !cmp.Equal(fill(1, 1), fill(1, 1)) || cmp.Equal(fill(1, 1), fill(1, 2)) {
		t.Error("the seed does not decide the pods")
	}
}

func TestRunsOfALog(t *testing.T) {
	got := read(t, `
{"subject": "allot.in.heartbeat.n1", "body": {"resources": {"cpu": 2}}}
{"subject": "allot.in.request.joe", "body": {"id": "stays", "resources": {"cpu": 1}}}
{"subject": "allot.in.request.joe", "body": {"id": "again", "resources": {"cpu": 1}}}
{"subject": "allot.in.request.joe", "body": {"id": "again", "resources": {"cpu": 1}}}
{"subject": "allot.in.request.joe", "body": {"id": "again", "resources": {"cpu": 2}}}
{"subject": "allot.in.request.joe", "body": {"id": "estimated", "resources": {"cpu": 9}, "estimate": 7}}
{"subject": "allot.in.request.joe", "body": {"id": "rejected", "resources": {"cpu": 1}, "queue": "later"}}
{"time": 1000, "subject": "allot.in.complete.n1", "body": {"allocation": "joe/again/0", "stopped": true}}
{"time": 4000, "subject": "allot.in.complete.n1", "body": {"allocation": "joe/again/1", "exit_code": 2}}`)
	only := func(run Run) Runs { return Runs{map[int]*Record{0: {Runs: []Run{run}}}, Run{Lasts: run.Lasts}} }
	never, lost := map[int]*Record{}, Run{Lasts: seconds(1), Ending: Stops, Recorded: Moment{1000, 8}}
	want := map[string]Runs{
		"stays":     only(Run{Lasts: Forever}),
		"again":     only(Run{Lasts: seconds(3), ExitCode: 2, Recorded: Moment{4000, 9}, Interrupted: []Run{lost}}),
		"estimated": {never, Run{Lasts: seconds(7)}}, "rejected": {never, Run{Lasts: seconds(3)}},
	}
	if diff := cmp.Diff(want, runsByID(got)) + cmp.Diff(Drops{repeatedID: 1}, got.Dropped); diff != "" || len(got.Entries) != 5 {
		t.Errorf("%d entries\n%s", len(got.Entries), diff)
	}
}
