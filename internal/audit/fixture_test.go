package audit_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/audit"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/chain"
	"github.com/allot/allot/internal/journal/logfile"
	"github.com/allot/allot/test/journaltest"
	"github.com/allot/allot/test/workload"
)

const (
	cluster    = events.DefaultCluster
	otherRules = allocator.Rules - 1
)

func must[T any](value T, err error) T { return journaltest.Must(value, err) }

// history is both logs, for a test to tamper with.
type history struct {
	inputs    []events.Message
	decisions []journal.Stored
}

func decide(inputs []events.Message) history {
	h, a := history{inputs: inputs}, allocator.New()
	for _, m := range inputs {
		for _, d := range a.Step(m.Decode()) {
			h.decisions = append(h.decisions, journal.Stored{Decision: d, Rules: allocator.Rules})
		}
	}
	return h.sealed()
}

func randomHistory(seed uint64) history {
	return decide(workload.Generate(seed, allocator.New().Step))
}

func (h history) clone() history { return history{slices.Clone(h.inputs), slices.Clone(h.decisions)} }

// sealed recomputes the chain, as a server or a thorough forger would.
func (h history) sealed() history {
	h = h.clone()
	var inputs, value chain.Hash
	hashed := 0
	for i, s := range h.decisions {
		for ; hashed < min(int(s.Decision.Cause), len(h.inputs)); hashed++ {
			inputs = chain.Input(inputs, h.inputs[hashed])
		}
		_, value = journal.Seal(cluster, s.Decision, s.Rules, value, inputs)
		h.decisions[i].Chain = value
	}
	return h
}

func (h history) renumbered() history {
	for i := range h.decisions {
		h.decisions[i].Decision.N = uint64(i + 1)
	}
	return h.sealed()
}

var onlyUnderNewRules = regexp.MustCompile(`"(protected_until|indexes|max_running|blocked|retries|requeue_at_max_run|max_grace|failed_to_start|` +
	`unhealthy|windows|maintenance_until|cancelling|kept_off|booked)"|"losses":[2-9]|"kind":"accepted".*"(max_run|grace)"`)

// withoutIndexes takes out of a decision what the older rules did not record of any work.
func withoutIndexes(d events.Decision) events.Decision {
	switch f := d.Fact.(type) {
	case *events.Allocated:
		older := *f
		older.Index, older.Attempt, d.Fact = nil, 0, &older
	case *events.Released:
		older := *f
		older.Index, older.Strikes, older.Losses, d.Fact = nil, 0, 0, &older
	case *events.Finished:
		older := *f
		older.Tally, d.Fact = nil, &older
	}
	return d
}

// underEitherRules cuts a history before the first step that the older rules' invariants would not allow:
// one with a second claim, a borrower's claim, a turn, or batch work.
func (h history) underEitherRules() history {
	claims, borrows, partitions := 0, false, map[string]string{}
	for _, s := range h.decisions {
		switch f := s.Decision.Fact.(type) {
		case *events.NodeJoined:
			partitions[f.Node] = f.Partition
		case *events.NodeChanged:
			partitions[f.Node] = f.Partition
		case *events.Accepted:
			partitions[string(f.Request)] = f.Partition
		case *events.Reserved:
			claims, borrows = claims+1, len(f.Nodes) > 0 && partitions[f.Nodes[0]] != partitions[string(f.Request)]
		}
		if claims > 1 || borrows || onlyUnderNewRules.Match(must(json.Marshal(s.Decision))) {
			return decide(h.inputs[:s.Decision.Cause-1])
		}
	}
	return h
}

// underOtherRules attributes the first count decisions to an older release, and lets this release decide the rest.
func (h history) underOtherRules(count int) history {
	older, a := h.decisions[:count], allocator.New()
	upgraded := history{inputs: h.inputs}
	keep := func(decisions []events.Decision, rules int) {
		for _, d := range decisions {
			upgraded.decisions = append(upgraded.decisions, journal.Stored{Decision: d, Rules: rules})
		}
	}
	for _, m := range h.inputs {
		if len(older) == 0 {
			keep(a.Step(m.Decode()), allocator.Rules)
			continue
		}
		var step []events.Decision
		for ; len(older) > 0 && older[0].Decision.Cause == m.Seq; older = older[1:] {
			step = append(step, withoutIndexes(older[0].Decision))
		}
		keep(step, otherRules)
		if len(step) == 0 || step[len(step)-1].Last {
			a.Follow(m.Header(), step, otherRules)
		} else {
			keep(a.Resume(m.Decode(), step, otherRules), allocator.Rules)
		}
	}
	return upgraded.sealed()
}

func (h history) head() audit.Head {
	last := h.decisions[len(h.decisions)-1]
	return audit.Head{N: last.Decision.N, Chain: last.Chain}
}

func (h history) exported() (inputs, decisions []byte) {
	var lines bytes.Buffer
	for _, m := range h.inputs {
		must(0, logfile.Write(&lines, m))
	}
	for _, s := range h.decisions {
		decisions = append(append(decisions, must(s.MarshalJSON())...), '\n')
	}
	return lines.Bytes(), decisions
}

func (h history) files(t testing.TB) audit.Logs {
	inputs, decisions := h.exported()
	return files(t, inputs, decisions)
}

func files(t testing.TB, inputs, decisions []byte) audit.Logs {
	folder := t.TempDir()
	save := func(name string, content []byte) string {
		path := filepath.Join(folder, name)
		return must(path, os.WriteFile(path, content, 0o600))
	}
	return audit.Files(logfile.File(save("inputs.jsonl", inputs), nil), logfile.File(save("decisions.jsonl", decisions), nil))
}

func pass(t testing.TB, logs audit.Logs, expect *audit.Head) audit.Report {
	t.Helper()
	report, err := audit.Run(t.Context(), logs, expect)
	if difference, ok := errors.AsType[*audit.Difference](err); ok {
		t.Fatalf("the audit found %+v", *difference)
	}
	return must(report, err)
}

func fail(t *testing.T, logs audit.Logs, expect *audit.Head, problem string) audit.Difference {
	t.Helper()
	report, err := audit.Run(t.Context(), logs, expect)
	difference, ok := errors.AsType[*audit.Difference](err)
	if !ok || !strings.Contains(difference.Problem, problem) {
		t.Fatalf("got %+v and the error %v, want a difference with %q", report, err, problem)
	}
	return *difference
}
