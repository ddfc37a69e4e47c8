package audit_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/audit"
	"github.com/allot/allot/internal/journal"
)

const seeds = 8

func TestHonestFilesPass(t *testing.T) {
	for seed := range uint64(seeds) {
		h := randomHistory(seed)
		inputs := uint64(len(h.inputs))
		silent := inputs - h.decisions[len(h.decisions)-1].Decision.Cause
		if got, want := pass(t, h.files(t), new(h.head())), (audit.Report{Head: h.head(), Decided: inputs, Uncovered: silent}); got != want {
			t.Errorf("seed %d: got %+v, want %+v", seed, got, want)
		}
		h = randomHistory(4*seed + 1).underEitherRules() // these seeds have little batch work
		inputs = uint64(len(h.inputs))
		// The upgrade may fall within a step.
		for _, count := range []int{1 + int(seed)*len(h.decisions)/seeds, len(h.decisions)} {
			upgraded := h.underOtherRules(count)
			got := pass(t, upgraded.files(t), nil)
			if got.Head != upgraded.head() || got.Decided+got.Followed != inputs || got.Followed < h.decisions[count-1].Decision.Cause ||
				count < len(h.decisions) && got.Followed > h.decisions[count].Decision.Cause {
				t.Errorf("seed %d, with %d decisions of other rules: got %+v", seed, count, got)
			}
		}
	}
}

func TestFilesWithNothingToVerifyFail(t *testing.T) {
	h, cut := busyCut(t)
	inputs, decisions := h.exported()
	checkpoint, _ := h.span(h.checkpoint(cut), cut, cut)
	for name, c := range map[string]struct {
		logs audit.Logs
		want string
	}{
		"empty":            {files(t, nil, nil), "hold no decision"},
		"blank":            {files(t, []byte("\n \r\n"), []byte("\ufeff\n")), "hold no decision"},
		"silent":           {script("tick {}").files(t), "hold no decision"},
		"a checkpoint":     {files(t, checkpoint, nil), "only a checkpoint"},
		"no inputs":        {files(t, nil, decisions), "the inputs end at 0"},
		"no decisions":     {files(t, inputs, nil), "the decisions end at 0"},
		"inputs twice":     {files(t, inputs, inputs), "decisions.jsonl:1: the line has no n"},
		"decisions twice":  {files(t, decisions, decisions), "inputs.jsonl:1: "},
		"swapped":          {files(t, decisions, inputs), "inputs.jsonl:1: "},
		"decisions joined": {files(t, inputs, slices.Concat(decisions, decisions)), "decision 1 "},
	} {
		if _, err := audit.Run(t.Context(), c.logs, nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
	}
}

// tamperings corrupt the decision at an index, which must not be the last.
var tamperings = map[string]func(decisions []journal.Stored, i int) []journal.Stored{
	"changed": func(ds []journal.Stored, i int) []journal.Stored {
		ds[i].Decision.Fact = &events.Duplicate{User: "eve"}
		return ds
	},
	"retimed": func(ds []journal.Stored, i int) []journal.Stored { ds[i].Decision.Time++; return ds },
	"missing": func(ds []journal.Stored, i int) []journal.Stored { return slices.Delete(ds, i, i+1) },
	"added":   func(ds []journal.Stored, i int) []journal.Stored { return slices.Insert(ds, i, ds[i]) },
	"swapped": func(ds []journal.Stored, i int) []journal.Stored { ds[i], ds[i+1] = ds[i+1], ds[i]; return ds },
}

func TestTamperedDecisionsFail(t *testing.T) {
	for name, tamper := range tamperings {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(seeds) {
				honest := randomHistory(seed)
				last := len(honest.decisions) - 2
				i := []int{0, last, rand.New(rand.NewPCG(seed, 0)).IntN(last)}[min(seed%5, 2)]
				h, foreign := honest.clone(), honest.underOtherRules(last+2)
				h.decisions, foreign.decisions = tamper(h.decisions, i), tamper(foreign.decisions, i)
				fail(t, foreign.files(t), nil, "")
				for _, logs := range []audit.Logs{h.files(t), h.renumbered().files(t)} {
					d := fail(t, logs, nil, "")
					if d.Input == "" || d.Place != lineAt(i) && d.Place != lineAt(i+1) {
						t.Errorf("seed %d, at line %d: got %+v", seed, i+1, d)
					}
				}
			}
		})
	}
}

func lineAt(index int) string { return fmt.Sprintf("line %d of the decisions", index+1) }

func TestEveryChangedInputFails(t *testing.T) {
	honest := randomHistory(1)
	for _, honest := range []history{honest, honest.underOtherRules(len(honest.decisions))} {
		for i := range int(honest.decisions[len(honest.decisions)-1].Decision.Cause) {
			h := honest.clone()
			switch m := &h.inputs[i]; i % 3 {
			case 0:
				m.Time--
			case 1:
				m.Data = []byte(`{"running":["eve/x/0"]}`)
			default:
				h.inputs = slices.Delete(h.inputs, i, i+1)
				h.inputs = append(h.inputs, events.Message{Seq: uint64(len(honest.inputs) + 1), Subject: "allot.in.tick"})
			}
			fail(t, h.files(t), nil, "")
		}
	}
}

func script(lines ...string) history {
	var inputs []events.Message
	for i, line := range lines {
		subject, body, _ := strings.Cut(line, " ")
		inputs = append(inputs, events.Message{Seq: uint64(i + 1), Time: events.Time(1000 + i), Subject: "allot.in." + subject, Data: []byte(body)})
	}
	return decide(inputs)
}

func smallHistory() history {
	return script(`heartbeat.n1 {"resources":{"cpu":2.0,"memory":8e9}}`, `heartbeat.n1 {}`, `heartbeat.n1 {}`,
		`request.joe {"id":"a","resources":{"cpu":0.50},"payload":"<1.0 \"é\" 2.0>"}`, `request.joe {"id":1.50}`)
}

func TestChangedSilentInputIsNarrowedDown(t *testing.T) {
	h := smallHistory()
	h.inputs[1].Data = []byte(`{"running":[]}`)
	fail(t, h.files(t), nil, "one of inputs 2 to 4 was changed")
}

func TestEditedLinesFail(t *testing.T) {
	inputs, decisions := smallHistory().exported()
	fail(t, files(t, bytes.Replace(inputs, []byte(`"cpu":2.0`), []byte(`"cpu":3.0`), 1), decisions), nil, "decision 1 is not what")
	for _, h := range []history{smallHistory(), smallHistory().underOtherRules(3)} {
		inputs, decisions := h.exported()
		fail(t, files(t, inputs, bytes.Replace(decisions, []byte(`"node":`), []byte(`"extra":1,"node":`), 1)), nil, "decision 1")
	}
}

func TestOtherRulesMustKeepInvariants(t *testing.T) {
	h := smallHistory().underOtherRules(4)
	grant := *h.decisions[2].Decision.Fact.(*events.Allocated)
	grant.Node = "n9"
	h.decisions[2].Decision.Fact = &grant
	fail(t, h.sealed().files(t), nil, "invariant")

	h = smallHistory().underOtherRules(4)
	h.decisions = slices.Delete(h.decisions, 1, 3)
	fail(t, h.renumbered().files(t), nil, "input 4 lacks decision 2")
}

func TestRulesChangeOnlyAtAnUpgrade(t *testing.T) {
	relabelled := func(h history, i, rules int) audit.Logs {
		h.decisions[i].Rules = rules
		return h.sealed().files(t)
	}
	fail(t, relabelled(smallHistory(), 3, otherRules), nil, "with no upgrade between them")
	fail(t, relabelled(smallHistory(), 3, allocator.Rules+1), nil, "with no upgrade between them")
	fail(t, relabelled(smallHistory().underOtherRules(4), 3, allocator.Rules), nil, "decision 4 is not what input 5 calls for")

	for _, unknown := range []int{0, allocator.Rules + 1} {
		h := smallHistory()
		for i := range h.decisions {
			h.decisions[i].Rules = unknown
		}
		fail(t, h.sealed().files(t), nil, "does not know")
	}

	twice := smallHistory().underOtherRules(1)
	twice.decisions = slices.Insert(twice.decisions, 2, twice.decisions[1])
	fail(t, twice.renumbered().files(t), nil, "")
}

func TestTheEndsOfFiles(t *testing.T) {
	whole := randomHistory(2)
	for count := len(whole.decisions) - 20; count < len(whole.decisions); count++ {
		cut := history{whole.inputs, whole.decisions[:count]}
		if d := fail(t, cut.files(t), nil, fmt.Sprint("the decisions end at ", count)); !strings.HasPrefix(d.Expected, fmt.Sprintf(`{"n":%d,`, count+1)) {
			t.Errorf("cut to %d: got %+v", count, d)
		}
	}
	for count := range int(whole.decisions[len(whole.decisions)-1].Decision.Cause) {
		if d := fail(t, history{whole.inputs[:count], whole.decisions}.files(t), nil, fmt.Sprint("the inputs end at ", count)); !strings.Contains(d.Advice, "export --out") {
			t.Errorf("cut to %d inputs: got %+v", count, d)
		}
	}

	added := whole.decisions[len(whole.decisions)-1]
	added.Decision.N++
	fail(t, history{whole.inputs, append(slices.Clone(whole.decisions), added)}.sealed().files(t), nil, "no input calls for")
	added.Decision.Cause = uint64(len(whole.inputs) + 1)
	fail(t, history{whole.inputs, append(slices.Clone(whole.decisions), added)}.sealed().files(t), nil, "cannot be verified")
}

func TestExpectCatchesWhatIsConsistent(t *testing.T) {
	honest := randomHistory(3)
	cut := decide(honest.inputs[:len(honest.inputs)/2])
	pass(t, honest.files(t), new(cut.head()))
	pass(t, cut.files(t), nil)
	fail(t, cut.files(t), new(honest.head()), "cut")

	inputs := slices.Clone(honest.inputs)
	inputs[0].Time--
	for _, rewritten := range []history{decide(inputs), honest.underOtherRules(1)} {
		pass(t, rewritten.files(t), nil)
		fail(t, rewritten.files(t), new(cut.head()), "rewritten")
	}
}

// reformat rewrites JSON lines as another tool might: sorted, spaced, escaped, and with every number converted to a float.
func reformat(lines []byte, format func(float64) string) []byte {
	var convert func(any) any
	convert = func(value any) any {
		switch v := value.(type) {
		case float64:
			return json.Number(format(v))
		case []any:
			for i := range v {
				v[i] = convert(v[i])
			}
		case map[string]any:
			for key := range v {
				v[key] = convert(v[key])
			}
		}
		return value
	}
	out := []byte("\uFEFF")
	for line := range bytes.Lines(lines) {
		var value any
		must(0, json.Unmarshal(line, &value))
		out = append(out, bytes.ReplaceAll(must(json.MarshalIndent(convert(value), "", " ")), []byte("\n"), nil)...)
		out = append(out, "\r\n\r\n"...)
	}
	return out
}

func TestReformattedFilesPass(t *testing.T) {
	formats := []func(float64) string{
		func(f float64) string { return fmt.Sprint(f) },
		func(f float64) string {
			text := string(must(json.Marshal(f)))
			if !strings.ContainsAny(text, ".e") {
				text += ".0"
			}
			return text
		},
	}
	large := script(`request.joe {"id":"a","resources":{"cpu":1},"payload":"` + strings.Repeat("<", events.MaxBodyBytes/2) + `"}`)
	for _, h := range []history{smallHistory(), large, randomHistory(4), randomHistory(5).underOtherRules(40)} {
		inputs, decisions := h.exported()
		for _, format := range formats {
			pass(t, files(t, reformat(inputs, format), reformat(decisions, format)), new(h.head()))
		}
	}
}

func TestBrokenLinesAreNamed(t *testing.T) {
	inputs, decisions := smallHistory().exported()
	for _, broken := range []string{`{"n":5,"cau`, `[]`, `{}`, `{"n":-1}`, `{"n":5,"chain":"abc","rules":1}`, `{"n":5} {}`} {
		_, err := audit.Run(t.Context(), files(t, inputs, append(slices.Clone(decisions), broken...)), nil)
		if err == nil || !strings.Contains(err.Error(), "decisions.jsonl:5: ") {
			t.Errorf("%s: got %v", broken, err)
		}
	}
}
