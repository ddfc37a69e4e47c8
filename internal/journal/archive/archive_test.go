package archive_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/internal/audit"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/archive"
	"github.com/allot/allot/snapshot"
	"github.com/allot/allot/test/brokertest"
	"github.com/allot/allot/test/journaltest"
	"github.com/allot/allot/test/workload"
)

func must[T any](value T, err error) T { return journaltest.Must(value, err) }

// logs are a seeded workload on a real broker, with a foreign message among the decisions.
type logs struct {
	*journal.Journal
	t *testing.T
	// cuts are the span boundaries: the start of the logs, and then four checkpoints.
	cuts []*snapshot.Checkpoint
}

func newLogs(t *testing.T, seed uint64) *logs {
	inputs := slices.Repeat(workload.Generate(seed, allocator.New().Step), 2) // a random log may have only 60
	log, checkpoints := journaltest.Fill(t, brokertest.Start(t), inputs[:100], 22)
	return &logs{log, t, slices.Insert(checkpoints, 0, nil)}
}

func (l *logs) write(dir string, from, to int) {
	must(0, archive.Write(l.t.Context(), dir, l.Journal, l.cuts[from], l.cuts[to].Position))
}

func (l *logs) head(cut int) audit.Head {
	return audit.Head{N: l.cuts[cut].Position.N, Chain: l.cuts[cut].Position.Chain}
}

func auditFolder(t *testing.T, dir string) (audit.Report, error) {
	inputs, decisions, err := archive.Files(dir)
	if err != nil {
		return audit.Report{}, err
	}
	return audit.Run(t.Context(), audit.Files(inputs, decisions), nil)
}

func refused(t *testing.T, dir, want string) {
	t.Helper()
	if _, err := auditFolder(t, dir); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestArchiveAndTrimmedLogsAddUp(t *testing.T) {
	for seed := range uint64(3) {
		ctx, l, dir := t.Context(), newLogs(t, seed), filepath.Join(t.TempDir(), "new", "archive")
		whole := must(audit.Run(ctx, must(audit.Streams(ctx, l)), nil))
		for cut := 1; cut < len(l.cuts); cut++ {
			must(0, l.Share(ctx, l.cuts[cut]))
			must(0, archive.Write(ctx, dir, l.Journal, must(l.Opening(ctx)), l.cuts[cut].Position))
			must(0, l.Trim(ctx, l.cuts[cut].Position))
			old := must(auditFolder(t, dir))
			kept := must(audit.Run(ctx, must(audit.Streams(ctx, l)), &old.Head))
			if old.Head != l.head(cut) || old.Confirmed != uint64(cut-1) || kept.Opening.Head != old.Head ||
				kept.Head != whole.Head || old.Decided+kept.Decided != whole.Decided {
				t.Fatalf("seed %d, cut %d: the archive has %+v, the streams %+v, and they had %+v", seed, cut, old, kept, whole)
			}
		}
		inputs, _, _ := archive.Files(dir)
		if !slices.IsSorted(inputs.Paths) {
			t.Errorf("the names do not sort in log order: %v", inputs.Paths)
		}
		for _, file := range must(os.ReadDir(dir)) {
			if mode := must(file.Info()).Mode(); mode != 0o600 || !strings.HasPrefix(file.Name(), "allot.") {
				t.Errorf("the archive has %s, with the mode %s", file.Name(), mode)
			}
		}
	}
}

func TestSpansWrittenAgainAfterCrashes(t *testing.T) {
	l, dir := newLogs(t, 1), t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, ".allot.partial.1"), []byte("half"), 0o600))
	for _, span := range [][2]int{{0, 2}, {0, 1}, {0, 1}, {1, 2}, {1, 3}, {3, 4}} {
		l.write(dir, span[0], span[1])
	}
	if report := must(auditFolder(t, dir)); report.Head != l.head(4) || report.Opening.Input != 0 {
		t.Errorf("got %+v", report)
	}
	if files := must(os.ReadDir(dir)); len(files) != 2*5 {
		t.Errorf("five different spans left %v", files)
	}
}

func TestFoldersThatAreNotOneWholeLog(t *testing.T) {
	l, dir := newLogs(t, 1), t.TempDir()
	refused(t, dir, "has no span")
	l.write(dir, 1, 2)
	l.write(dir, 3, 4)
	refused(t, dir, "inputs 45 to 66 are missing")
	l.write(dir, 2, 3)
	if report := must(auditFolder(t, dir)); report.Opening.Head != l.head(1) || report.Head != l.head(4) {
		t.Errorf("got %+v", report)
	}

	inputs, _, _ := archive.Files(dir)
	last := inputs.Paths[len(inputs.Paths)-1]
	lines := slices.Collect(strings.Lines(string(must(os.ReadFile(last)))))
	must(0, os.Remove(last))
	refused(t, dir, "the inputs end at 66")
	must(0, os.WriteFile(last, []byte(strings.Join(lines[:len(lines)-1], "")), 0o600))
	refused(t, dir, last+" was cut")

	newLogs(t, 2).write(dir, 2, 3)
	if files := must(os.ReadDir(dir)); len(files) != 2*4 {
		t.Errorf("a cluster that was made anew left %v", files)
	}
	refused(t, dir, "two logs")
}

func TestSpanThatItsEndDoesNotBearOut(t *testing.T) {
	l, dir := newLogs(t, 1), t.TempDir()
	for _, change := range []func(*journal.Position){
		func(to *journal.Position) { to.InputHash[0]++ },
		func(to *journal.Position) { to.Chain[0]++ },
		func(to *journal.Position) { to.N += 1000 },
	} {
		to := l.cuts[2].Position
		change(&to)
		err := archive.Write(t.Context(), dir, l.Journal, l.cuts[1], to)
		if files := must(os.ReadDir(dir)); !errors.Is(err, journal.ErrDamaged) || len(files) > 0 {
			t.Errorf("got %v, and the files %v", err, files)
		}
	}
}
