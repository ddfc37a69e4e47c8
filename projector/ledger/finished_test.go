package ledger_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/allot/allot/events"
	"github.com/allot/allot/test/journaltest"
)

func TestFinishedRequestsAreListedInPages(t *testing.T) {
	r := newRun()
	r.send(1000, "n1", journaltest.Node(9))
	for _, id := range []events.RequestID{"joe/old", "joe/a", "ann/b", "joe/c", "joe/live"} {
		r.send(1000, id.User(), journaltest.Request(string(id[len("joe/"):]), 1))
	}
	r.send(2000, "joe", &events.Cancel{Request: "joe/old"})
	r.send(8000, "n1", &events.Complete{Allocation: "joe/c/0", ExitCode: 1})
	r.send(9000, "n1", &events.Complete{Allocation: "ann/b/0", ExitCode: 1})
	r.send(9000, "n1", &events.Complete{Allocation: "joe/a/0"})
	l, _ := r.caughtUp(t, t.TempDir())
	for _, c := range []struct {
		query events.RequestsQuery
		want  []events.RequestID
	}{
		{events.RequestsQuery{State: events.PhaseFinished}, []events.RequestID{"joe/old", "joe/c", "ann/b", "joe/a"}},
		{events.RequestsQuery{Outcome: events.OutcomeFailed, User: "joe", Queue: "default"}, []events.RequestID{"joe/c"}},
		{events.RequestsQuery{Since: events.Duration(time.Second)}, []events.RequestID{"joe/c", "ann/b", "joe/a"}},
		{events.RequestsQuery{State: events.PhaseFinished, App: "a"}, []events.RequestID{"joe/a"}},
		{events.RequestsQuery{State: events.PhaseFinished, Queue: "gone"}, nil},
	} {
		c.query.Limit = 1
		var got []events.RequestID
		for _, row := range must(views(l, r.state).Finished(t.Context(), c.query)).Requests {
			got = append(got, row.Request)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v, want %v", c.query, got, c.want)
		}
	}
}

// finishedViews has what the request query gave for each request, at the end of the step that finished it.
func (r *run) finishedViews() (all []events.RequestView) {
	for _, d := range r.decisions {
		if finished, ok := d.Fact.(*events.Finished); ok {
			view, _, _ := r.states[d.Cause-1].Request(finished.Request)
			all = append(all, view)
		}
	}
	return all
}

func TestFinishedRowsAgreeWithTheRequestQueryAndWithTheirFilters(t *testing.T) {
	outcomes := map[events.Outcome]bool{}
	for seed := range uint64(16) {
		r, random := randomRun(seed), rand.New(rand.NewPCG(seed, 3))
		l, stop := r.caughtUp(t, t.TempDir())
		list := func(q events.RequestsQuery) []events.RequestView {
			return must(views(l, r.state).Finished(t.Context(), q)).Requests
		}
		all := list(events.RequestsQuery{})
		onlyListed := cmpopts.IgnoreFields(events.RequestView{}, "Indexes", "MaxRunning", "Labels", "Command")
		if diff := cmp.Diff(r.finishedViews(), all, onlyListed, cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("seed %d (-request +requests):\n%s", seed, diff)
		}
		for _, like := range all {
			outcomes[like.Outcome] = true
			q := events.RequestsQuery{
				User: sometimes(random, like.Request.User()), Queue: sometimes(random, anyQueueAbove(random, like.Queue)), App: sometimes(random, like.App),
				Partition: sometimes(random, like.Partition), Outcome: sometimes(random, like.Outcome), Labels: sometimes(random, like.Labels),
				Since: sometimes(random, events.Duration(r.state.Position().Time-like.Finished)*1e6), Limit: random.IntN(3) * 4,
			}
			want := slices.DeleteFunc(slices.Clone(all), func(row events.RequestView) bool {
				return !hasTerms(q, row) || q.Since != 0 && row.Finished < like.Finished
			})
			if diff := cmp.Diff(idsOf(want), idsOf(list(q))); diff != "" {
				t.Fatalf("seed %d, %+v (-want +got):\n%s", seed, q, diff)
			}
		}
		stop()
	}
	if len(outcomes) < 6 {
		t.Errorf("the logs have only the outcomes %v", outcomes)
	}
}

func idsOf(rows []events.RequestView) (ids []events.RequestID) {
	for _, row := range rows {
		ids = append(ids, row.Request)
	}
	return ids
}

func hasTerms(q events.RequestsQuery, row events.RequestView) bool {
	for key, value := range q.Labels {
		if got, has := row.Labels[key]; !has || got != value {
			return false
		}
	}
	is := func(filter, value string) bool { return filter == "" || filter == value }
	return is(q.User, row.Request.User()) && is(q.App, row.App) && is(q.Partition, row.Partition) && is(string(q.Outcome), string(row.Outcome)) &&
		(q.Queue == "" || strings.HasPrefix(row.Queue+".", q.Queue+"."))
}
