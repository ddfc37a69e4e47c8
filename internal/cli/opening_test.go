package cli

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal/archive"
	"github.com/allot/allot/test/brokertest"
	"github.com/allot/allot/test/journaltest"
	"github.com/allot/allot/test/workload"
)

func TestTrimmedExportShowsWhatTheWholeOneDoes(t *testing.T) {
	for seed := range uint64(3) {
		ctx, conn, dir := t.Context(), brokertest.Start(t), t.TempDir()
		inputs := workload.Generate(seed, allocator.New().Step)
		log, checkpoints := journaltest.Fill(t, conn, inputs, uint64(len(inputs))/3)
		run := func(stdin string, args ...string) string { return journaltest.Must(printed(ctx, stdin, args...)) }
		whole, opening := run("", "export", "--server", conn.ConnectedUrl()), checkpoints[1]
		journaltest.Must(0, errors.Join(
			archive.Write(ctx, dir, log, nil, checkpoints[0].Position), archive.Write(ctx, dir, log, checkpoints[0], opening.Position),
			log.Share(ctx, opening), log.Trim(ctx, opening.Position)))
		trimmed := run("", "export", "--server", conn.ConnectedUrl())

		decisions := regexp.MustCompile(`(?m),"chain":"\w+","rules":\d+}$`).ReplaceAllString(run("", "export", "--decisions", "--server", conn.ConnectedUrl()), "}")
		if diff := cmp.Diff(decisions, run(trimmed, "replay", "-")); diff != "" || decisions == "" {
			t.Errorf("seed %d: the replay is not the stored decisions:\n%s", seed, diff)
		}
		if diff := cmp.Diff(run(whole, "replay", "-"), run("", "replay", dir)+decisions); diff != "" {
			t.Errorf("seed %d: the archive and the rest are not the whole:\n%s", seed, diff)
		}
		first := opening.Position.Input
		for _, at := range []uint64{first, first + 1, uint64(len(inputs))} {
			for _, view := range []string{"queues", "nodes --all", "requests", "demand"} {
				args := strings.Fields(fmt.Sprint(view, " --json --log - --at ", at))
				if diff := cmp.Diff(run(whole, args...), run(trimmed, args...)); diff != "" {
					t.Errorf("seed %d, %s:\n%s", seed, args, diff)
				}
			}
		}
		_, err := printed(ctx, trimmed, "queues", "--log", "-", "--at", fmt.Sprint(first-1))
		if refusal, ok := errors.AsType[*events.Error](err); !ok || refusal.Code != events.CodeNotKept {
			t.Errorf("seed %d: a moment before the opening gave %v", seed, err)
		}
	}
}

// onWrite discards all writes, and calls a function at the first.
type onWrite struct{ do func() }

func (w *onWrite) Write(p []byte) (int, error) {
	if w.do != nil {
		w.do()
		w.do = nil
	}
	return len(p), nil
}

func TestExportThatATrimOvertakes(t *testing.T) {
	conn := brokertest.Start(t)
	// Send far more inputs than a reader prefetches.
	inputs := slices.Repeat([]events.Message{{Subject: "allot.in.tick", Data: make([]byte, 256<<10)}}, 60)
	log, checkpoints := journaltest.Fill(t, conn, inputs, 55)
	root := newRoot()
	root.SetArgs([]string{"export", "--user", "ann", "--server", conn.ConnectedUrl()})
	root.SetErr(io.Discard)
	root.SetOut(&onWrite{func() {
		journaltest.Must(0, errors.Join(log.Share(t.Context(), checkpoints[0]), log.Trim(t.Context(), checkpoints[0].Position)))
	}})
	if err := root.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), "trimmed through input 55 while they were being read") {
		t.Errorf("got %v", err)
	}
}
