package ledger_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/projector/ledger"
	"github.com/allot/allot/projector/topic"
	"github.com/allot/allot/test/journaltest"
)

func codeOf(err error) events.Code {
	if refusal, ok := errors.AsType[*events.Error](err); ok {
		return refusal.Code
	}
	return ""
}

// caughtUp follows the run in a folder, and returns once the ledger has all of it.
func (r *run) caughtUp(t *testing.T, dir string) (l *ledger.Ledger, stop func()) {
	l, stop = r.follow(t, dir)
	must(views(l, r.state).Usage(t.Context(), events.UsageQuery{}))
	return l, stop
}

// answers collects a ledger's replies and refusals, for usage and for every request that the run ever had.
func (r *run) answers(t *testing.T, l *ledger.Ledger, at *allocator.Allocator) map[string]string {
	v, answers := views(l, at), map[string]string{}
	note := func(q events.Query, reply any, err error) {
		answers[string(must(json.Marshal(q)))] = fmt.Sprint(string(must(json.Marshal(reply))), err)
	}
	finished := events.RequestsQuery{State: events.PhaseFinished, Limit: 5}
	requests, err := v.Finished(t.Context(), finished)
	note(&finished, requests, err)
	allocations, err := v.Allocations(t.Context(), events.AllocationsQuery{Limit: 11})
	note(&events.AllocationsQuery{}, allocations, err)
	stories := map[events.HistoryQuery]bool{}
	for _, d := range r.decisions {
		if id := topic.NamesOf(d.Fact).Request; id != "" {
			stories[events.HistoryQuery{Request: id, Limit: 7}] = true
		}
		if accepted, ok := d.Fact.(*events.Accepted); ok {
			stories[events.HistoryQuery{Request: accepted.Request, Accepted: d.N}] = true
			stories[events.HistoryQuery{Request: accepted.Request, Accepted: d.N + 1}] = true
			usage := events.UsageQuery{Queue: accepted.Queue, To: d.Time, By: groupings[int(d.N)%len(groupings)], Limit: 2}
			reply, err := v.Usage(t.Context(), usage)
			note(&usage, reply, err)
		}
	}
	for q := range stories {
		reply, err := v.History(t.Context(), q)
		note(&q, reply, err)
	}
	return answers
}

func TestATrimmedLedgerAgreesWithOneBegunAtTheOpening(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			r, dir, random := randomRun(seed), t.TempDir(), rand.New(rand.NewPCG(seed, 0))
			whole := must(ledger.OfUsage())
			defer whole.Close()
			must(0, whole.Record(r.decisions))
			_, stop := r.caughtUp(t, dir)
			for cut := 0; ; {
				stop()
				cut += 1 + random.IntN(len(r.states)*2/3)
				if cut >= len(r.states) {
					return
				}
				opening := r.states[cut]
				if opening.Position().N == 0 {
					continue
				}
				r.opening.Store(opening)
				fresh := &run{state: r.state, decisions: r.decisions, batch: r.batch}
				fresh.opening.Store(opening)
				seeded, stopSeeded := fresh.caughtUp(t, t.TempDir())
				var trimmed *ledger.Ledger
				trimmed, stop = r.caughtUp(t, dir)
				for _, at := range []*allocator.Allocator{r.state, r.states[cut+random.IntN(len(r.states)-cut)]} {
					if diff := cmp.Diff(r.answers(t, seeded, at), r.answers(t, trimmed, at)); diff != "" {
						t.Fatalf("trimmed through input %d (-seeded +trimmed):\n%s", cut+1, diff)
					}
					r.checkAllocations(t, views(trimmed, at), at, random)
				}
				got := must(views(trimmed, r.state).Usage(t.Context(), events.UsageQuery{}))
				want := must(views(whole, r.state).Usage(t.Context(), events.UsageQuery{From: opening.Position().Time}))
				if diff := cmp.Diff(want.Usage, got.Usage); diff != "" || got.From != want.From || got.Trimmed == nil {
					t.Fatalf("usage from %d, and not %d (-whole +trimmed):\n%s", got.From, want.From, diff)
				}
				stopSeeded()
			}
		})
	}
}

func TestAStoryWhoseStartWasTrimmedSaysSo(t *testing.T) {
	r := newRun()
	r.send(1000, "n1", journaltest.Node(1))
	for _, id := range []string{"gone", "again"} {
		r.send(1000, "joe", journaltest.Request(id, 1))
		r.send(1000, "joe", &events.Cancel{Request: events.NewRequestID("joe", id)})
	}
	r.send(2000, "joe", journaltest.Request("runs", 1))
	r.send(3000, "joe", journaltest.Request("waits", 1))
	r.send(5000, "", &events.Tick{})
	r.opening.Store(r.state.Clone())
	r.send(6000, "joe", journaltest.Request("again", 1))
	r.send(9000, "joe", &events.Cancel{Request: "joe/runs"})
	l, _ := r.caughtUp(t, t.TempDir())
	story := func(id events.RequestID) (*events.HistoryReply, error) {
		return views(l, r.state).History(t.Context(), events.HistoryQuery{Request: id})
	}
	opening := must(r.Earliest(t.Context()))

	if s := must(story("joe/runs")); *s.Trimmed != opening || *s.Submitted != 2000 || s.Started != nil || s.Outcome != events.OutcomeCancelled {
		t.Errorf("one that ran: got %+v", s.Story)
	}
	if s := must(story("joe/waits")); *s.Trimmed != opening || *s.Started != 9000 || len(s.Waits) != 1 || s.Waits[0].Millis != 4000 {
		t.Errorf("one that waited: got %+v", s.Story)
	}
	if s := must(story("joe/again")); *s.Trimmed != opening || s.State != events.PhaseFinished || len(s.Decisions) != 1 {
		t.Errorf("one that had finished, and was sent again: got %+v", s)
	}
	if _, err := story("joe/gone"); codeOf(err) != events.CodeNotKept || !strings.Contains(err.Error(), string(events.AtTime(5000))) {
		t.Errorf("one that is gone: got %v", err)
	}
	if _, err := views(l, r.state).Usage(t.Context(), events.UsageQuery{To: 4000}); codeOf(err) != events.CodeNotKept {
		t.Errorf("usage that is gone: got %v", err)
	}
}

func keysIn(dir string) (tables map[byte]int) {
	tables = map[byte]int{}
	must(0, edit(dir, func(db *pebble.DB) error {
		keys := must(db.NewIter(nil))
		for ok := keys.First(); ok; ok = keys.Next() {
			tables[keys.Key()[1]]++
		}
		return keys.Close()
	}))
	return tables
}

func TestALedgerInUseDeletesWhatIsTrimmedAndExpiresItsPages(t *testing.T) {
	t.Parallel()
	r, dir := busyRun(5000, 1), t.TempDir()
	l, stop := r.caughtUp(t, dir)
	p := projector.Offline(r.state)
	p.SetLedger(l)
	q := events.UsageQuery{Limit: 1}
	q.Page = must(p.As("").Ask(t.Context(), &q)).(*events.UsageReply).Next

	r.opening.Store(r.state.Clone())
	deadline := time.Now().Add(time.Minute)
	for l.Opening().N == 0 && time.Now().Before(deadline) {
		time.Sleep(10 * time.Millisecond)
	}
	if _, err := p.As("").Ask(t.Context(), &q); codeOf(err) != events.CodeExpired {
		t.Errorf("a page from before the trim: got %v", err)
	}
	// Each restart interrupts the deletions, and the next run continues them.
	for stop(); len(keysIn(dir)) > 1; stop() {
		if time.Now().After(deadline) {
			t.Fatalf("more than the cursor is left: %q", slices.Sorted(maps.Keys(keysIn(dir))))
		}
		_, stop = r.caughtUp(t, dir)
	}
}

func TestAStoreBehindATrimBeginsAgainAtTheOpening(t *testing.T) {
	dir := t.TempDir()
	_, stop := busyRun(100, 1).caughtUp(t, dir)
	stop()
	r, opening := busyRun(400, 1), busyRun(200, 1).state
	r.opening.Store(opening)
	l, _ := r.caughtUp(t, dir)
	want := sumOverlaps(r.decisions, opening.Position().Time, r.state.Position().Time, "")
	if diff := cmp.Diff(want, sumsOf(must(views(l, r.state).Usage(t.Context(), events.UsageQuery{})))); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestAServerThatIsBehindOnQuietInputsGoesOnWithAPage(t *testing.T) {
	r := busyRun(3, 1)
	behind := projector.Offline(r.state.Clone())
	r.decide(events.Message{Seq: r.state.Position().Seq + 1, Time: 5000, Subject: events.DefaultCluster.InputSubject(events.InputTick, ""), Data: []byte("{}")}.Decode())
	ahead := projector.Offline(r.state)
	l, _ := r.caughtUp(t, t.TempDir())
	ahead.SetLedger(l)
	behind.SetLedger(l)
	q := events.UsageQuery{Limit: 1}
	q.Page = must(ahead.As("").Ask(t.Context(), &q)).(*events.UsageReply).Next
	if diff := cmp.Diff(must(ahead.As("").Ask(t.Context(), &q)), must(behind.As("").Ask(t.Context(), &q))); diff != "" {
		t.Errorf("-ahead +behind:\n%s", diff)
	}
}
