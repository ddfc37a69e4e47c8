package ledger_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/ledger"
)

// manyFinished records requests that are accepted and at once cancelled. Request i finishes at time i+1, with decision 2i+2.
func manyFinished(t testing.TB, count int) *ledger.Ledger {
	l := must(ledger.OfFinished())
	t.Cleanup(l.Close)
	var decisions []events.Decision
	for i := range count {
		id, at := finishedID(i), finishedAt(i+1)
		decisions = append(decisions,
			events.Decision{N: at.N - 1, Time: at.Time, Fact: &events.Accepted{Request: id, Queue: "root.ml", Count: 1}},
			events.Decision{N: at.N, Time: at.Time, Fact: &events.Finished{Request: id, Outcome: events.OutcomeCancelled}})
	}
	for batch := range slices.Chunk(decisions, 10_000) {
		if err := l.Record(batch); err != nil {
			t.Fatal(err)
		}
	}
	return l
}

func finishedID(i int) events.RequestID { return events.RequestID(fmt.Sprintf("u%d/Job%d", i%3, i)) }

// finishedAt is the moment at which so many have finished.
func finishedAt(count int) events.Moment {
	return events.Moment{N: uint64(2 * count), Time: events.Time(count)}
}

func latestIDs(t *testing.T, l *ledger.Ledger, at events.Moment, filter ledger.Filter, skip, limit int) (ids []events.RequestID) {
	for _, row := range must(l.LatestFinished(t.Context(), at, filter, skip, limit)) {
		ids = append(ids, row.Request)
	}
	return ids
}

func TestFinishedRequestsAreCountedAndPagedAtAnyMoment(t *testing.T) {
	l := manyFinished(t, 2000)
	for _, filter := range []ledger.Filter{{}, {User: "u1"}, {Text: "job1"}, {Text: "99", User: "u0"}, {Text: "none"}} {
		// The count goes on from an earlier one, and then answers about the past.
		for _, finished := range []int{700, 701, 2000, 1, 256, 257, 1500} {
			var want []events.RequestID
			for i := finished - 1; i >= 0; i-- {
				if id := finishedID(i); strings.HasPrefix(string(id), filter.User) && strings.Contains(strings.ToLower(string(id)), filter.Text) {
					want = append(want, id)
				}
			}
			if got := must(l.CountFinished(t.Context(), finishedAt(finished), filter)); got != len(want) {
				t.Fatalf("%+v counts %d of the first %d, want %d", filter, got, finished, len(want))
			}
			var got []events.RequestID
			for skip := 0; skip <= len(want); skip += 300 {
				got = append(got, latestIDs(t, l, finishedAt(finished), filter, skip, 300)...)
			}
			if !slices.Equal(got, want) {
				t.Fatalf("%+v lists %v of the first %d, want %v", filter, got, finished, want)
			}
		}
	}
}

func TestACountThatIsCutShortGoesOn(t *testing.T) {
	l := manyFinished(t, 600)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := l.CountFinished(ended, finishedAt(600), ledger.Filter{}); codeOf(err) != events.CodeUnavailable {
		t.Errorf("got %v, want it unavailable", err)
	}
	if got := must(l.CountFinished(t.Context(), finishedAt(600), ledger.Filter{})); got != 600 {
		t.Errorf("counted %d, want 600", got)
	}
}

func TestTheLatestFinishedAgreeWithTheQueryAcrossATrim(t *testing.T) {
	for seed := range uint64(4) {
		r := randomRun(seed)
		dir, position := t.TempDir(), r.state.Position()
		at := events.Moment{N: position.N, Seq: position.Seq, Time: position.Time}
		for range 2 {
			l, stop := r.caughtUp(t, dir)
			want := idsOf(must(views(l, r.state).Finished(t.Context(), events.RequestsQuery{})).Requests)
			slices.Reverse(want)
			if got := latestIDs(t, l, at, ledger.Filter{}, 0, len(want)+1); !slices.Equal(got, want) {
				t.Fatalf("seed %d lists %v, want %v", seed, got, want)
			}
			for _, id := range want {
				row := must(l.FindFinished(t.Context(), at, id))
				if _, live := r.state.RequestDetail(id); (row == nil) != live {
					t.Fatalf("seed %d: found %+v for %s", seed, row, id)
				}
			}
			stop()
			r.opening.Store(r.states[len(r.states)/2])
		}
	}
}

func BenchmarkLatestFinished(b *testing.B) {
	const count = 100_000
	l := manyFinished(b, count)
	b.Run("new filter", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			must(l.LatestFinished(b.Context(), finishedAt(count), ledger.Filter{Text: fmt.Sprint("job", i)}, 0, 50))
		}
	})
	b.Run("again", func(b *testing.B) {
		must(l.CountFinished(b.Context(), finishedAt(count), ledger.Filter{}))
		for b.Loop() {
			must(l.LatestFinished(b.Context(), finishedAt(count), ledger.Filter{}, count/2, 50))
		}
	})
}
