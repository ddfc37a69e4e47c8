package projector_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/test/workload"
)

func demandOf(t testing.TB, state *allocator.Allocator, q events.DemandQuery) []events.Demand {
	reply, err := client.NewViews(projector.Offline(state).As("")).Demand(t.Context(), q)
	if err != nil {
		t.Fatal(err)
	}
	return reply.Demand
}

func demandKey(queue, partition string, resources events.Resources, constraints []events.Constraint) string {
	set := func(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
	var rules []string
	for _, c := range constraints {
		rules = append(rules, fmt.Sprint(c.Attribute, set(c.In), set(c.NotIn), c.Limit, c.Same, c.Exists != nil, c.Exists != nil && *c.Exists))
	}
	return fmt.Sprint(queue, " ", partition, resources, set(rules))
}

func TestDemandSumsUpWhatWhySays(t *testing.T) {
	type tally struct{ Rows, Requests, Pending, Helped int }
	helps := map[bool]int{}
	for seed := range uint64(30) {
		state := allocator.New()
		workload.Generate(seed, func(in events.Input) []events.Decision {
			decisions := state.Step(in)
			if in.Seq%25 != 0 {
				return decisions
			}
			want, got := map[string]tally{}, map[string]tally{}
			for _, request := range state.Requests(0) {
				if why, _ := state.Why(request.Request); why.Pending > 0 && why.Verdict != events.VerdictBlocked {
					key := demandKey(why.Queue, why.Partition, why.Resources, why.Constraints)
					sum := tally{1, want[key].Requests + 1, want[key].Pending + why.Pending, want[key].Helped}
					helps[why.MoreNodesHelp]++
					if why.MoreNodesHelp && request.MaxRunning > 0 {
						sum.Helped += min(why.Pending, request.MaxRunning-request.Running)
					} else if why.MoreNodesHelp {
						sum.Helped += why.Pending
					}
					want[key] = sum
				}
			}
			for _, d := range demandOf(t, state, events.DemandQuery{Limit: 3 * int(seed%3)}) {
				key := demandKey(d.Queue, d.Partition, d.Resources, d.Constraints)
				if len(d.Limits)+len(d.Constraints) > 0 { // why takes each request alone, and together they may get less
					d.Helped = max(d.Helped, want[key].Helped)
				}
				got[key] = tally{got[key].Rows + 1, d.Requests, d.Pending, d.Helped}
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("seed %d, after input %d (-want +got):\n%s", seed, in.Seq, diff)
			}
			return decisions
		})
	}
	if helps[true] == 0 || helps[false] == 0 {
		t.Errorf("more nodes help and do not help in %v cases", helps)
	}
}

// flooded submits more requests in one second than the allocator explains in that time. Every other one is for a capped queue.
func flooded(nodes, requests int) *allocator.Allocator {
	state := allocator.New()
	send := func(kind events.InputKind, sender, body string) {
		subject := events.DefaultCluster.InputSubject(kind, sender)
		state.Step(events.Message{Seq: state.Position().Seq + 1, Subject: subject, Data: []byte(body)}.Decode())
	}
	send(events.InputConfig, "root", `{"queues": [{"name": "q0"}, {"name": "q1", "max": {"cpu": 1}}]}`)
	for i := range nodes {
		send(events.InputHeartbeat, fmt.Sprint("n", i), `{"resources": {"cpu": 1}}`)
	}
	for i := range requests {
		send(events.InputRequest, "joe", fmt.Sprintf(`{"id": "%d", "queue": "q%d", "resources": {"cpu": 2}}`, i, i%2))
	}
	return state
}

func TestDemandCoversBriefVetoes(t *testing.T) {
	const requests = 3000
	state := flooded(1000, requests)
	open := demandOf(t, state, events.DemandQuery{Queue: "q0"})
	if len(open) != 1 || open[0].Pending != requests/2 || open[0].Helped != requests/2 || open[0].Verdicts[events.VerdictNeverFits] != requests/2 {
		t.Errorf("got %+v", open)
	}
	if capped := demandOf(t, state, events.DemandQuery{Queue: "q1"}); len(capped) != 1 || capped[0].MoreNodesHelp {
		t.Errorf("in the capped queue: got %+v", capped)
	}
}

func BenchmarkDemand(b *testing.B) {
	state := flooded(5000, 100_000)
	for b.Loop() {
		demandOf(b, state, events.DemandQuery{})
	}
}
