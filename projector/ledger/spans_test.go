package ledger_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/ledger"
)

func TestSpansAreTheAllocationsThatEnded(t *testing.T) {
	seen := 0
	for seed := range uint64(10) {
		r := randomRun(seed)
		l, _ := r.follow(t, t.TempDir())
		for i := len(r.states) - 1; i > 0; i -= 1 + len(r.states)/5 {
			at := r.states[i].Position()
			records := recordsOf(r.decisions[:at.N])
			if len(records) == 0 {
				continue
			}
			middle := records[len(records)/2]
			request, _ := middle.Allocation.Split()
			for _, q := range []ledger.SpansQuery{
				{Resource: events.CPU},
				{Resource: events.Memory, Since: middle.Started},
				{Resource: events.GPU, Since: middle.Started, Node: middle.Node},
				{Queue: middle.Queue, User: request.User()},
				{Request: request},
			} {
				var got []ledger.Span
				must(0, l.Spans(t.Context(), events.Moment{N: at.N, Seq: at.Seq, Time: at.Time}, q, func(s *ledger.Span) bool {
					got = append(got, *s)
					return true
				}))
				if diff := cmp.Diff(spansOf(records, q), got); diff != "" {
					t.Fatalf("seed %d, input %d, %+v: (-want +got)\n%s", seed, at.Seq, q, diff)
				}
				seen += len(got)
			}
		}
	}
	if seen == 0 {
		t.Error("no allocation ended")
	}
}

func spansOf(records []events.AllocationRecord, q ledger.SpansQuery) (spans []ledger.Span) {
	for _, a := range records {
		if a.AllocationEnd != nil && a.Ended >= q.Since && matches(events.AllocationsQuery{Node: q.Node, Queue: q.Queue, User: q.User, Request: q.Request}, a) {
			spans = append(spans, ledger.Span{
				Allocation: a.Allocation, Queue: a.Queue, Node: a.Node, Amount: a.Resources[q.Resource], Started: a.Started, AllocationEnd: *a.AllocationEnd,
			})
		}
	}
	return spans
}
