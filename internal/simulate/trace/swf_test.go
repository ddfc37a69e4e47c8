package trace

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/events"
)

const (
	swfHeader = "; MaxNodes: 2\n; MaxProcs: 8\n"
	swfRows   = "2 20 -1 90.5 4 -1 -1 -1 60 -1 1 7 1 -1 -1 -1 -1 -1\n1 10 5 30 1 2.25 -1 8 45 -1 1 -1 1 -1 -1 -1 -1 -1\n"
)

func read(t *testing.T, text string) *Trace {
	t.Helper()
	got, err := Read("-", strings.NewReader(text), nil, Period{})
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return got
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text)) // memory cannot fail
	_ = w.Close()
	return packed.String()
}

// swfRow gives the fields from submit time to requested time.
func swfRow(fields string) string { return "1 " + fields + " -1 1 1 1 -1 -1 -1 -1 -1\n" }

func TestSWFHoweverItWasSaved(t *testing.T) {
	want := []Entry{
		{Sender: "machine", Body: &events.Heartbeat{Resources: processors(8)}},
		{
			At: 10_000, Sender: "unknown", Body: &events.Request{ID: "1", Resources: processors(8), Estimate: seconds(45)},
			Runs: &Runs{Other: Run{Lasts: seconds(30)}}, RealStart: new(events.Time(15_000)),
		},
		{At: 20_000, Sender: "u7", Body: &events.Request{ID: "2", Resources: processors(4), Estimate: seconds(60)}, Runs: &Runs{Other: Run{Lasts: seconds(60)}}},
	}
	for name, text := range map[string]string{
		"clean":        swfHeader + swfRows,
		"gzipped":      gzipped(swfHeader + swfRows),
		"windows":      "\ufeff" + strings.ReplaceAll(swfHeader+swfRows, "\n", "\r\n\r\n"),
		"only nodes":   ";maxnodes : 8\n; MaxProcs: -1\n" + swfRows,
		"title":        "Jobs of 2024\n" + swfHeader + "job submit wait run\n" + swfRows + "# the end",
		"tabs":         swfHeader + strings.ReplaceAll(swfRows, " ", "\t"),
		"spreadsheet":  "; MaxProcs: 8,,,\n" + strings.ReplaceAll(swfRows, " ", ",") + strings.Repeat(",", 17),
		"semicolons":   swfHeader + strings.ReplaceAll(swfRows, " ", ";"),
		"more columns": swfHeader + strings.ReplaceAll(swfRows, "\n", " 7 "+strings.Repeat("n1,n2,n3,", 21)+"n4"+strings.Repeat(" x", 20)+"\n"),
		"more cells":   swfHeader + strings.NewReplacer(" ", ",", "\n", ",\"n1,n2,n3\"\n").Replace(swfRows),
		"remarks":      swfHeader + strings.ReplaceAll(swfRows, "\n", " ; checked\n"),
	} {
		if diff := cmp.Diff(want, read(t, text).Entries); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestSWFDropsAreCountedByReason(t *testing.T) {
	got := read(t, swfHeader+swfRows+swfRow("0 0 5 9 0 0 1 5")+swfRow("0 0 5 1 0 0 9 5")+swfRow("0 0 5 0 0 0 -1 5")+
		swfRow("0 0 0 1 0 0 1 5")+swfRow("-1 0 5 1 0 0 1 5")+swfRow("0 0 5 1 0 0 1 -1")+swfRow("99 0 5 1 0 0 1 5"))
	if diff := cmp.Diff(Drops{tooLarge: 2, noSize: 1, noRunTime: 1, noSubmit: 1, noEstimate: 1}, got.Dropped); diff != "" {
		t.Error(diff)
	}
	if id := got.Entries[3].Body.(*events.Request).ID; id != "1@11" {
		t.Errorf("a job whose number is taken has the id %s", id)
	}
	if got := read(t, swfHeader+swfRow("0 0 5 1 0 0 1 -1")); len(got.Entries) != 2 {
		t.Errorf("a log with no requested times at all loses its jobs: %v", got.Dropped)
	}
}

func TestSWFJobThatRanInPartsIsOneJob(t *testing.T) {
	row := func(number, submit, run, status string) string {
		return number + " " + submit + " 0 " + run + " 2 -1 -1 2 900 -1 " + status + " 1 1 -1 -1 -1 -1 -1\n"
	}
	got := read(t, swfHeader+
		row("1", "0", "100", "1")+row("1", "0", "60", "2")+row("1", "-1", "40", "3")+
		row("2", "5", "10", "2")+row("3", "6", "1", "2")+row("2", "-1", "20", "2")+row("2", "-1", "30", "4")+ // 2 has no summary
		row("3", "-1", "2", "3")+row("3", "6", "3", "0")+row("4", "7", "9", "5"))
	want := map[string]Runs{}
	for id, run := range map[string]float64{"1": 100, "2": 60, "3": 3, "4": 9} {
		want[id] = Runs{Other: Run{Lasts: seconds(run)}}
	}
	if diff := cmp.Diff(want, runsByID(got)) + cmp.Diff(Drops{}, got.Dropped); diff != "" {
		t.Error(diff)
	}
}

func TestSWFErrorsNameTheLineAndTheCause(t *testing.T) {
	whole := gzipped(swfHeader + swfRows)
	for text, want := range map[string]string{
		swfRows:                                  "stdin: the size of the machine is not given",
		swfHeader:                                "stdin: there are no jobs",
		"; MaxProcs: 2000000\n" + swfRows:        "the machine is too large",
		swfHeader + "1 2 3\n":                    "stdin:3: the row has 3 fields",
		swfHeader + swfRows + "Total\n":          "stdin:5: the row has 1 field",
		swfHeader + swfRow("0 0 5m 1 0 0 1 5"):   `stdin:3: field 4: expected a number, or -1 if it is unknown, got "5m"`,
		swfHeader + swfRow("0 0 NaN 1 0 0 1 5"):  "stdin:3: field 4: expected a number",
		swfHeader + swfRow("1e30 0 5 1 0 0 1 5"): "stdin:3: field 2: 1e30 is beyond the limit",
		swfHeader + "0 1 0 0 5 1 0 0 1 5 2048 1 1 1 -1 -1 -1 -1 -1\n": "stdin:3: the row has 19 fields, and the first 18 are not a job",
		whole[:len(whole)-10]: "unexpected EOF",
	} {
		if _, err := Read("-", strings.NewReader(text), nil, Period{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
