package allocator_test

import (
	"bytes"
	"flag"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal/logfile"
	"github.com/allot/allot/test/workload"
)

var (
	seedCount = flag.Uint64("seeds", 16, "how many random logs each property is tried on")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first random log")
	shrinks   = flag.Bool("shrink", true, "stop at the first random log that fails, and shrink it; otherwise list all that fail")
)

// history is a log, and what an allocator that never stopped decided for each input.
type history struct {
	seed   uint64
	log    []events.Message
	inputs []events.Input
	steps  [][]events.Decision
}

func replay(seed uint64, log []events.Message) *history {
	h, a := &history{seed: seed, log: log}, allocator.New()
	for _, m := range log {
		in := m.Decode()
		h.inputs, h.steps = append(h.inputs, in), append(h.steps, a.Step(in))
	}
	return h
}

// randomLog returns a seed's log. A panic is left for the property to meet again, and to report with its log.
func randomLog(seed uint64) []events.Message {
	a, panicked := allocator.New(), false
	return workload.Generate(seed, func(in events.Input) (decisions []events.Decision) {
		if !panicked {
			panicked = guarded(func() error { decisions = a.Step(in); return nil }) != nil
		}
		return decisions
	})
}

func guarded(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return run()
}

// forEachSeed tries a property on the rare logs, and then on random
// ones. It reports the first of those that fails, shrunk to the inputs that matter.
func forEachSeed(t *testing.T, property func(*history) error) {
	t.Helper()
	forEachRareLog(t, property)
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		try := func(log []events.Message) error { return guarded(func() error { return property(replay(seed, log)) }) }
		log := randomLog(seed)
		if err := try(log); err != nil && !*shrinks {
			t.Errorf("seed %d: %v", seed, err)
		} else if err != nil {
			log = shrink(log, try)
			t.Fatalf("seed %d: %v\n\nRun it again with -run '^%s$' -seed %[1]d -seeds 1. Its log, shrunk, for allot replay:\n%[4]s",
				seed, try(log), t.Name(), formatLog(log))
		}
	}
}

// forEachRareLog tries a property on situations that random logs seldom reach.
func forEachRareLog(t *testing.T, property func(*history) error) {
	t.Helper()
	paths, _ := filepath.Glob("testdata/rare/*.jsonl") // the pattern is well formed
	for _, path := range paths {
		log := readLog(t, path)
		if err := guarded(func() error { return property(replay(0, log)) }); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func shrink(log []events.Message, try func([]events.Message) error) []events.Message {
	for _, size := range []int{32, 8, 2, 1, 1} {
		for end := len(log); end > 0; end -= size {
			if shorter := slices.Concat(log[:max(0, end-size)], log[end:]); try(shorter) != nil {
				log = shorter
			}
		}
	}
	return log
}

func formatLog(log []events.Message) string {
	var text strings.Builder
	for i, m := range log {
		m.Seq = uint64(i + 1)       // a shrunk log has gaps, which no file may have
		_ = logfile.Write(&text, m) // a builder cannot fail
	}
	return text.String()
}

// sameStep compares the decisions for an input byte for byte.
func sameStep(in events.Input, got, want []events.Decision) error {
	for i := range max(len(got), len(want)) {
		if i >= min(len(got), len(want)) || !bytes.Equal(got[i].Encode(), want[i].Encode()) {
			return fmt.Errorf("input %d, after %d equal decisions:\n got %s\nwant %s",
				in.Seq, i, asJSON(got[i:min(i+1, len(got))]), asJSON(want[i:min(i+1, len(want))]))
		}
	}
	return nil
}

// goesOn checks that an allocator decides the inputs in a range as the history has it.
func (h *history) goesOn(a *allocator.Allocator, from, to int) error {
	for i := from; i < to; i++ {
		if err := sameStep(h.inputs[i], a.Step(h.inputs[i]), h.steps[i]); err != nil {
			return err
		}
	}
	return nil
}

// beforeEachInput calls check with an allocator that has decided all earlier inputs.
func (h *history) beforeEachInput(check func(a *allocator.Allocator, i int) error) error {
	a := allocator.New()
	for i, in := range h.inputs {
		if err := check(a, i); err != nil {
			return fmt.Errorf("before input %d: %w", in.Seq, err)
		}
		if err := h.goesOn(a, i, i+1); err != nil {
			return err
		}
	}
	return nil
}

// horizon returns how far to follow a copy that is made before an input: a
// few inputs as a rule, and now and then to the end of the log.
func (h *history) horizon(i int) int {
	if (h.inputs[i].Seq+h.seed)%25 == 0 {
		return len(h.inputs)
	}
	return min(i+2, len(h.inputs))
}
