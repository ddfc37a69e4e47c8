package audit_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/audit"
	"github.com/allot/allot/internal/journal/chain"
	"github.com/allot/allot/internal/journal/logfile"
	"github.com/allot/allot/snapshot"
)

// checkpoint returns the checkpoint after some number of inputs. Like a server, it uses only the stored decisions and the inputs' headers.
func (h history) checkpoint(inputs int) *snapshot.Checkpoint {
	if inputs == 0 {
		return nil
	}
	a, rest := allocator.New(), h.decisions
	var at snapshot.Position
	for _, m := range h.inputs[:inputs] {
		var step []events.Decision
		for ; len(rest) > 0 && rest[0].Decision.Cause == m.Seq; rest = rest[1:] {
			step = append(step, must(events.DecodeDecision(rest[0].Decision.Encode())))
			at.N, at.Chain = rest[0].Decision.N, rest[0].Chain
		}
		a.Follow(m.Header(), step, allocator.Rules)
		at.Input, at.InputHash = m.Seq, chain.Input(at.InputHash, m)
	}
	return &snapshot.Checkpoint{Header: snapshot.Header{Position: at}, Image: a.Image()}
}

// span returns the input and decision files for the inputs in (from, to].
func (h history) span(opening *snapshot.Checkpoint, from, to int) (inputs, decisions []byte) {
	part := history{inputs: h.inputs[from:to]}
	for _, s := range h.decisions {
		if cause := int(s.Decision.Cause); from < cause && cause <= to {
			part.decisions = append(part.decisions, s)
		}
	}
	var lines bytes.Buffer
	must(0, logfile.WriteOpening(&lines, opening))
	inputs, decisions = part.exported()
	return append(lines.Bytes(), inputs...), decisions
}

// joined concatenates the spans between cuts.
func (h history) joined(t *testing.T, checkpoint func(int) *snapshot.Checkpoint, cuts ...int) audit.Logs {
	var inputs, decisions []byte
	for i, from := range cuts[:len(cuts)-1] {
		in, out := h.span(checkpoint(from), from, cuts[i+1])
		inputs, decisions = append(inputs, in...), append(decisions, out...)
	}
	return files(t, inputs, decisions)
}

// underWay lists the kinds of activity that are in progress in a state.
func underWay(image *state.Image) (kinds []string) {
	for _, r := range image.Requests {
		for _, v := range r.Claims {
			kinds = append(kinds, fmt.Sprint("reservation, held: ", v.Reserved.Held))
		}
		if len(r.Claims) > 1 {
			kinds = append(kinds, "several claims")
		}
		if r.Progress.Protection.Until != 0 {
			kinds = append(kinds, "turn")
		}
	}
	for _, a := range image.Allocations {
		if a.Rank > 0 {
			kinds = append(kinds, "gang")
		}
		if a.Stopping != "" {
			kinds = append(kinds, string(a.Stopping))
		}
	}
	return kinds
}

func TestLogsCutAnywhereKeepTheirHead(t *testing.T) {
	met := map[string]int{}
	for seed := range uint64(20) {
		h := randomHistory(seed)
		end := len(h.inputs)
		cuts := []int{1 + rand.New(rand.NewPCG(seed, 0)).IntN(end), end}
		// Random cuts seldom fall in the short time that a preemption takes.
		for _, kind := range []events.Kind{events.KindPreempting, events.KindReserved, events.KindYielded} {
			for _, s := range h.decisions {
				if s.Decision.Fact.Kind() == kind {
					cuts = append(cuts, int(s.Decision.Cause))
					break
				}
			}
		}
		cuts = slices.Compact(slices.Sorted(slices.Values(cuts)))
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			for _, cut := range cuts {
				c := h.checkpoint(cut)
				for _, kind := range underWay(c.Image) {
					met[kind]++
				}
				if cut == end {
					continue // a checkpoint alone does not pass
				}
				report := pass(t, h.joined(t, h.checkpoint, cut, end), new(h.head()))
				if want := (audit.Opening{Input: uint64(cut), Head: audit.Head{N: c.Position.N, Chain: c.Position.Chain}}); report.Head != h.head() ||
					report.Opening != want || report.Decided != uint64(end-cut) {
					t.Errorf("from input %d of %d: %+v", cut, end, report)
				}
			}
			whole := pass(t, h.files(t), nil)
			whole.Confirmed = uint64(len(cuts) - 1)
			if got := pass(t, h.joined(t, h.checkpoint, append([]int{0}, cuts...)...), nil); got != whole {
				t.Errorf("joined at %v: got %+v, want %+v", cuts, got, whole)
			}
			if len(cuts) == 1 {
				return
			}
			if got := pass(t, h.joined(t, h.checkpoint, append(cuts, end)...), nil); got.Confirmed != whole.Confirmed {
				t.Errorf("joined at %v, from the first of those: %+v", cuts, got)
			}
		})
	}
	for _, kind := range []string{"gang", "reservation, held: true", "reservation, held: false", string(events.StopPreemption), string(events.StopDrain)} {
		if met[kind] == 0 {
			t.Errorf("no cut met this under way: %s; they met %v", kind, met)
		}
	}
}

// busyCut returns a history, and an input in the middle of it after which something is running.
func busyCut(t *testing.T) (history, int) {
	h := randomHistory(1)
	for _, s := range h.decisions[len(h.decisions)/3:] {
		if cut := int(s.Decision.Cause); len(h.checkpoint(cut).Image.Allocations) > 0 {
			return h, cut
		}
	}
	t.Fatal("nothing runs in the log")
	return h, 0
}

func TestForgedCheckpoints(t *testing.T) {
	h, cut := busyCut(t)
	for name, c := range map[string]struct {
		forge func(*snapshot.Checkpoint)
		// alone is empty if auditing the span by itself need not detect the forgery.
		joined, alone string
	}{
		"chain":      {func(c *snapshot.Checkpoint) { c.Position.Chain[0]++ }, "has the head", "does not extend the chain"},
		"input hash": {func(c *snapshot.Checkpoint) { c.Position.InputHash[0]++ }, "another input hash", "does not extend the chain"},
		"node":       {func(c *snapshot.Checkpoint) { c.Image.Allocations[0].Node = "nowhere" }, "does not hold the state", "a state that cannot be"},
		"config":     {func(c *snapshot.Checkpoint) { c.Image.Header.Config = nil }, "does not hold the state", "a state that cannot be"},
		"payload":    {func(c *snapshot.Checkpoint) { c.Image.Requests[0].Accepted.Payload += "x" }, "does not hold the state", ""},
		"ended":      {func(c *snapshot.Checkpoint) { c.Image.Ended = append(c.Image.Ended, state.Ended{Request: "eve/x"}) }, "does not hold the state", ""},
	} {
		t.Run(name, func(t *testing.T) {
			forged := func(inputs int) *snapshot.Checkpoint {
				checkpoint := h.checkpoint(inputs)
				if checkpoint != nil {
					c.forge(checkpoint)
				}
				return checkpoint
			}
			if d := fail(t, h.joined(t, forged, 0, cut, len(h.inputs)), nil, c.joined); !strings.HasSuffix(d.Place, fmt.Sprint("inputs.jsonl:", cut+1)) {
				t.Errorf("the difference is put at %q", d.Place)
			}
			if c.alone != "" {
				fail(t, h.joined(t, forged, cut, len(h.inputs)), nil, c.alone)
			}
		})
	}
}

func TestExpectedHeadAroundTheOpening(t *testing.T) {
	h, cut := busyCut(t)
	logs, n := h.joined(t, h.checkpoint, cut, len(h.inputs)), h.checkpoint(cut).Position.N
	pass(t, logs, &audit.Head{N: n, Chain: h.decisions[n-1].Chain})
	fail(t, logs, &audit.Head{N: n, Chain: h.decisions[n].Chain}, "rewritten")
	_, err := audit.Run(t.Context(), logs, &audit.Head{N: n - 1, Chain: h.decisions[n-2].Chain})
	if _, accused := errors.AsType[*audit.Difference](err); err == nil || accused || !strings.Contains(err.Error(), "audit the archive") {
		t.Errorf("a head before the opening gave %v", err)
	}
}

func TestTrimBetweenTheExports(t *testing.T) {
	h, cut := busyCut(t)
	end := len(h.inputs)
	allInputs, allDecisions := h.exported()
	keptInputs, keptDecisions := h.span(h.checkpoint(cut), cut, end)
	fail(t, files(t, keptInputs, allDecisions), nil, "the decisions from 1 to")
	fail(t, files(t, allInputs, keptDecisions), nil, "trimmed between the two exports")
	earlierInputs, _ := h.span(h.checkpoint(cut/2), cut/2, end)
	fail(t, files(t, earlierInputs, keptDecisions), nil, "trimmed between the two exports")
	noInputs, _ := h.span(h.checkpoint(cut/2), cut/2, cut/2)
	fail(t, files(t, noInputs, keptDecisions), nil, "trimmed between the two exports")
}
