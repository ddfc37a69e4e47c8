package ledger_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/test/journaltest"
)

// lastVetoes returns, for each state, the verdicts of its requests' last vetoes, by the decisions that accepted them.
func lastVetoes(states []*allocator.Allocator) (vetoes []map[uint64]events.Verdict) {
	for _, state := range states {
		verdicts := map[uint64]events.Verdict{}
		for _, r := range state.Image().Requests {
			verdicts[r.Progress.Born] = r.Progress.Veto.Verdict
		}
		vetoes = append(vetoes, verdicts)
	}
	return vetoes
}

// timeUnderVerdicts computes waits from the state between inputs, independently of how the ledger reads vetoes.
func timeUnderVerdicts(states []*allocator.Allocator, vetoes []map[uint64]events.Verdict, accepted uint64) map[events.Verdict]int64 {
	waits := map[events.Verdict]int64{}
	for i, state := range states[:len(states)-1] {
		if verdict, elapsed := vetoes[i][accepted], states[i+1].Position().Time-state.Position().Time; verdict != "" && elapsed > 0 {
			waits[verdict] += int64(elapsed)
		}
	}
	return waits
}

// mentions matches what names a request, and is no part of its story.
var mentions = regexp.MustCompile(`"after":\[[^]]*]|"set_aside":\{"request"`)

// naming finds a request's decisions by searching their text.
func naming(id events.RequestID, accepted uint64, decisions []events.Decision, texts [][]byte) (ns []uint64) {
	lives := 0
	for i, d := range decisions {
		if !bytes.Contains(texts[i], []byte(`"request":"`+id+`"`)) && !bytes.Contains(texts[i], []byte(`"for":"`+id+`"`)) {
			continue
		}
		if d.Fact.Kind() == events.KindAccepted {
			if d.N > accepted {
				break
			}
			lives++
			if lives > 1 {
				ns = nil
			}
		}
		ns = append(ns, d.N)
	}
	return ns
}

func TestStoriesAgreeWithTheStates(t *testing.T) {
	waited := 0
	for seed := range uint64(20) {
		r := randomRun(seed)
		l, stop := r.follow(t, t.TempDir())
		vetoes := lastVetoes(r.states)
		var texts [][]byte
		for _, d := range r.decisions {
			texts = append(texts, mentions.ReplaceAll(must(json.Marshal(d)), nil))
		}
		for _, states := range [][]*allocator.Allocator{r.states[:len(r.states)/2], r.states} {
			state := states[len(states)-1]
			decisions := r.decisions[:state.Position().N]
			for _, d := range decisions {
				accepted, ok := d.Fact.(*events.Accepted)
				if !ok {
					continue
				}
				got := must(views(l, state).History(t.Context(), events.HistoryQuery{Request: accepted.Request, Accepted: d.N, Limit: int(seed % 4)}))
				waits, ns := map[events.Verdict]int64{}, []uint64{}
				for _, w := range got.Waits {
					waits[w.Verdict] += w.Millis
				}
				for _, told := range got.Decisions {
					ns = append(ns, told.N)
				}
				diff := cmp.Diff(naming(accepted.Request, d.N, decisions, texts), ns) + cmp.Diff(timeUnderVerdicts(states, vetoes, d.N), waits,
					cmpopts.IgnoreMapEntries(func(_ events.Verdict, millis int64) bool { return millis == 0 }))
				if view, _, known := state.Request(accepted.Request); known && view.Submitted == d.Time {
					diff += cmp.Diff([]any{view.State, vetoes[len(states)-1][d.N]}, []any{got.State, got.Verdict})
				}
				waited += len(waits)
				if diff != "" {
					t.Fatalf("seed %d, %s after input %d (-want +got):\n%s", seed, accepted.Request, len(states), diff)
				}
			}
		}
		stop()
	}
	if waited < 100 {
		t.Errorf("only %d waits were compared", waited)
	}
}

func TestAnIDThatIsUsedAgainHasAStoryForEachUse(t *testing.T) {
	const hour = 3_600_000
	r := newRun()
	r.send(1, "joe", &events.Request{ID: "a", Queue: "nowhere", Resources: events.Resources{events.CPU: events.Unit}})
	for life := range events.Time(3) {
		r.send(2*hour*life+1000, "joe", journaltest.Request("a", 1))
		r.send(2*hour*life+1000*(2+life), "joe", &events.Cancel{Request: "joe/a"})
	}
	l, _ := r.follow(t, t.TempDir())
	var waits []int64
	var first events.Kind
	for q, more := (events.HistoryQuery{Request: "joe/a"}), true; more; {
		story := must(views(l, r.state).History(t.Context(), q))
		waits, first = append(waits, story.Waits[0].Millis), story.Decisions[0].Fact.Kind()
		q.Accepted, more = story.Earlier, story.Earlier != 0
	}
	if !slices.Equal(waits, []int64{3000, 2000, 1000}) || first != events.KindRejected {
		t.Errorf("going back, they waited %v, and the oldest story starts with %s", waits, first)
	}
	if story := must(views(l, r.states[0]).History(t.Context(), events.HistoryQuery{Request: "joe/a"})); story.State != events.PhaseRejected {
		t.Errorf("before it was accepted, its state is %q", story.State)
	}
	for _, q := range []events.HistoryQuery{{Request: "joe/b"}, {Request: "joe/a", Accepted: 1}, {Request: "joe/a", Accepted: 3}} {
		_, err := views(l, r.state).History(t.Context(), q)
		if refusal, ok := errors.AsType[*events.Error](err); !ok || refusal.Code != events.CodeNotFound {
			t.Errorf("%+v: got %v", q, err)
		}
	}
}

func TestALongStoryComesInPagesOfOneMomentAndWithoutPayloads(t *testing.T) {
	const count = 12_000
	r, request := newRun(), journaltest.Request("wide", count)
	request.Payload = "s3cret"
	r.send(1, "n1", journaltest.Node(count))
	r.send(1, "joe", request)
	first := projector.Offline(r.state.Clone())
	r.send(2, "joe", &events.Cancel{Request: "joe/wide"})
	l, _ := r.follow(t, t.TempDir())
	later := projector.Offline(r.state)
	first.SetLedger(l)
	later.SetLedger(l)

	told, q := 0, events.HistoryQuery{Request: "joe/wide"}
	for p := first; p == first || q.Page != ""; p = later {
		page := must(p.As("joe").Ask(t.Context(), &q)).(*events.HistoryReply)
		text := string(must(json.Marshal(page)))
		if len(text) > 1<<20 || strings.Contains(text, request.Payload) || page.State != events.PhaseRunning {
			t.Fatalf("after %d decisions, a page of %d bytes: %.500s", told, len(text), text)
		}
		told, q.Page = told+len(page.Decisions), page.Next
	}
	if told != 1+count {
		t.Errorf("got %d decisions, want %d", told, 1+count)
	}
}

// A guess at a payload could be checked against the digest.
func TestOnlyItsOwnerSeesTheDigestOfARequestWithAPayload(t *testing.T) {
	r, secret, plain := newRun(), journaltest.Request("secret", 1), journaltest.Request("plain", 1)
	secret.Payload = "s3cret"
	r.send(1, "joe", secret)
	r.send(1, "joe", plain)
	l, _ := r.follow(t, t.TempDir())
	p := projector.Offline(r.state)
	p.SetLedger(l)
	for _, request := range []*events.Request{secret, plain} {
		for _, asker := range []string{"joe", "ann", ""} {
			q := &events.HistoryQuery{Request: events.NewRequestID("joe", request.ID)}
			text := string(must(json.Marshal(must(p.As(asker).Ask(t.Context(), q)))))
			if shown := strings.Contains(text, request.Digest()); shown != (asker == "joe" || request == plain) {
				t.Errorf("%q asks about %s, and gets %s", asker, request.ID, text)
			}
		}
	}
}

func TestAStoryHasItsBlockItsTallyAndItsLabels(t *testing.T) {
	r, one := newRun(), events.Resources{events.CPU: events.Unit}
	r.send(1000, "n1", journaltest.Node(1))
	r.send(1000, "joe", &events.Request{ID: "sweep", Resources: one, Indexes: "5-7", Retries: 1, NotBefore: 4000, Labels: events.Map[string]{"team": "a"}})
	r.send(1000, "joe", &events.Request{ID: "next", Resources: one, After: []events.Dependency{{Request: "sweep"}}})
	r.send(4000, "", &events.Tick{})
	for k, code := range []int{1, 0, 1, 1} { // 5 fails, 6 is done, 7 fails, and 5 fails again
		r.send(5000, "n1", &events.Complete{Allocation: events.RequestID("joe/sweep").Allocation(k), ExitCode: code})
	}
	live := r.state.Clone()
	r.send(6000, "joe", &events.Cancel{Request: "joe/sweep", Graceful: true})
	r.send(7000, "n1", &events.Complete{Allocation: "joe/sweep/4", Stopped: true})
	r.send(9_000_000, "", &events.Tick{SpareNodes: true})
	l, _ := r.follow(t, t.TempDir())

	tally := events.Tally{Count: 3, Done: 1, Failed: 1, FailedIndexes: "5"}
	if s := must(views(l, live).History(t.Context(), events.HistoryQuery{Request: "joe/sweep", Limit: 2})); s.Tally == nil || *s.Tally != tally {
		t.Errorf("while it runs, its tally is %+v", s.Tally)
	}
	s := must(views(l, r.state).History(t.Context(), events.HistoryQuery{Request: "joe/sweep"}))
	if *s.Tally != tally || s.Labels["team"] != "a" || s.Waits[0] != (events.Wait{Verdict: events.VerdictBlocked, Millis: 3000}) {
		t.Errorf("got %+v", s.Story)
	}
	for _, kind := range []events.Kind{events.KindUnblocked, events.KindCancelling} {
		if !slices.ContainsFunc(s.Decisions, func(d events.Decision) bool { return d.Fact.Kind() == kind }) {
			t.Errorf("it has no decision %s", kind)
		}
	}
	next := must(views(l, r.state).History(t.Context(), events.HistoryQuery{Request: "joe/next"}))
	if next.Outcome != events.OutcomeSkipped || next.Because != "joe/sweep" || next.Waits[0].Millis != 6000 { // until the sweep finishes
		t.Errorf("got %+v", next.Story)
	}
}
