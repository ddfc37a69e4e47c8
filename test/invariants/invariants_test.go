//go:build invariants

package invariants

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/test/workload"
)

var (
	seeds   = flag.Uint64("seeds", 16, "how many random logs to decide")
	reached = flag.String("reached", "", "codes that must each be in some veto, with commas between them")
)

// The allocator panics if it breaks an invariant.
func TestRandomLogs(t *testing.T) {
	seen := map[string]bool{}
	for seed := range *seeds {
		a := allocator.New()
		workload.Generate(seed, func(in events.Input) []events.Decision {
			decisions := a.Step(in)
			for _, d := range decisions {
				noteCodes(seen, d.Fact)
			}
			return decisions
		})
	}
	for code := range strings.SplitSeq(string(events.CheckInsufficient)+","+*reached, ",") {
		if code != "" && !seen[code] {
			t.Errorf("no veto names %s", code)
		}
	}
}

func noteCodes(seen map[string]bool, fact events.Fact) {
	if veto, is := fact.(*events.Vetoed); is && veto.Findings != nil {
		for _, reason := range veto.Reasons {
			seen[string(reason.Code)] = true
		}
		for _, limit := range veto.Limits {
			seen[string(limit.Code)] = true
		}
	}
}

// The rules of testdata/made_up.go are compiled into the allocator, with no change to any index.
func TestMadeUpRules(t *testing.T) {
	program := buildWithMadeUpRules(t)
	run := func(mistake string, logs uint64) (string, error) {
		command := exec.Command(program, "-test.run=RandomLogs", "-seeds", strconv.FormatUint(logs, 10),
			"-reached=low_priority,half_full,big_app,busy_leaf,warm_up,user_cap")
		command.Env = append(os.Environ(), "MISTAKE="+mistake)
		out, err := command.CombinedOutput()
		return string(out), err
	}
	if out, err := run("", *seeds); err != nil {
		t.Fatalf("with true declarations: %v\n%s", err, out)
	}
	for _, mistake := range []string{"low_priority reads", "big_app wakes", "busy_leaf wakes"} {
		// Few logs show a missing wake, since much else wakes a request. The run ends at the first that does.
		if out, _ := run(mistake, 8**seeds); !strings.Contains(out, "invariant broken") {
			t.Errorf("leaving out what %s is not noticed:\n%s", mistake, out)
		}
	}
}

func buildWithMadeUpRules(t *testing.T) (program string) {
	dir, rules := t.TempDir(), must(filepath.Abs("../../allocator/rules"))
	replace := map[string]string{filepath.Join(rules, "made_up.go"): must(filepath.Abs("testdata/made_up.go"))}
	for _, table := range []struct{ file, after, lines string }{
		{"checks.go", "&maintenance,", "&lowPriority, &halfFull, &bigApp, &busyLeaf, &warmUp,"},
		{"limits.go", "&userLimit,", "&userCap,"},
	} {
		original, edited := filepath.Join(rules, table.file), filepath.Join(dir, table.file)
		write(t, edited, []byte(strings.Replace(string(must(os.ReadFile(original))), table.after, table.after+table.lines, 1)))
		replace[original] = edited
	}
	overlay, program := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "made-up.test")
	write(t, overlay, must(json.Marshal(struct{ Replace map[string]string }{replace})))
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-tags=invariants", "-overlay", overlay, "-o", program).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return program
}

func write(t *testing.T, path string, data []byte) {
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
