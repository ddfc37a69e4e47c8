package allocator_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal/logfile"
	"github.com/allot/allot/test/releasetest"
)

var recordGolden = flag.Bool("golden", false, "record what the golden logs decide, unless these rules have been released")

// An audit decides again what its own version of the rules decided, so a
// released version must always decide alike. Each log in testdata/golden has a record
// beside it: the version, and a hash of the decisions for each input.
func TestGoldenLogs(t *testing.T) {
	for _, path := range goldenLogs(t) {
		h, recordPath := replay(0, readLog(t, path)), strings.TrimSuffix(path, ".jsonl")+".record"
		got := h.record()
		data, err := os.ReadFile(recordPath)
		want := strings.Split(string(data), "\n")
		switch recorded := err == nil && want[0] == got[0]; {
		case *recordGolden && (!recorded || allocator.Rules > releasetest.Rules):
			must(t, os.WriteFile(recordPath, []byte(strings.Join(got, "\n")), 0o644))
		case !recorded:
			t.Errorf("%s has no record for %s; make one with go test ./allocator -run Golden -golden", path, got[0])
		case len(got) != len(want):
			t.Errorf("%s has changed since %s was made", path, recordPath)
		case !slices.Equal(got, want):
			i := 0
			for got[i+1] == want[i+1] {
				i++
			}
			t.Errorf("%s: input %d is decided differently. If that is meant, see \"Changing a rule or a format\" in docs/development.md. It now gives:\n%s",
				path, h.inputs[i].Seq, showSteps(true, h.steps[i]))
		}
	}
}

func (h *history) record() []string {
	lines := []string{fmt.Sprint("rules ", allocator.Rules)}
	for i, step := range h.steps {
		hash := sha256.New()
		for _, d := range step {
			hash.Write(append([]byte(d.Fact.Topic()), d.Encode()...))
		}
		lines = append(lines, fmt.Sprintf("%d %x", h.inputs[i].Seq, hash.Sum(nil)[:6]))
	}
	return append(lines, "")
}

func goldenLogs(t testing.TB) []string {
	paths, _ := filepath.Glob("testdata/golden/*.jsonl")
	if len(paths) == 0 {
		t.Fatal("there are no golden logs")
	}
	return paths
}

func readLog(t testing.TB, path string) (log []events.Message) {
	for e, err := range logfile.File(path, nil).Entries() {
		must(t, err)
		log = append(log, e.Message)
	}
	return log
}
