package ledger_test

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/test/journaltest"
)

// recordsOf lists every allocation of some decisions.
func recordsOf(decisions []events.Decision) (all []events.AllocationRecord) {
	latest := map[events.AllocationID]int{}
	for _, d := range decisions {
		switch f := d.Fact.(type) {
		case *events.Allocated:
			latest[f.Allocation], all = len(all), append(all, recordOf(f, d.Time))
		case *events.Released:
			all[latest[f.Allocation]].AllocationEnd = &events.AllocationEnd{Ended: d.Time, Reason: f.Reason, ExitCode: f.ExitCode, Overran: f.Overran}
		}
	}
	return all
}

func recordOf(a *events.Allocated, started events.Time) events.AllocationRecord {
	return events.AllocationRecord{Allocation: a.Allocation, Queue: a.Queue, Node: a.Node, Resources: a.Resources, GPUs: append([]int{}, a.GPUs...), Started: started}
}

func heldIn(state *allocator.Allocator) []events.AllocationRecord {
	held := []events.AllocationRecord{}
	for node := range state.Nodes("") {
		_, allocations, _ := state.Node(node.Node)
		for _, a := range allocations {
			held = append(held, recordOf(&a.Allocated, a.Started))
		}
	}
	return byID(held)
}

func byID(records []events.AllocationRecord) []events.AllocationRecord {
	slices.SortFunc(records, func(a, b events.AllocationRecord) int { return cmp.Compare(a.Allocation, b.Allocation) })
	return records
}

func matches(q events.AllocationsQuery, a events.AllocationRecord) bool {
	request, _ := a.Allocation.Split()
	ranAtFrom := a.Started <= q.From && (a.AllocationEnd == nil || a.Ended > q.From || a.Started == q.From)
	beganWithin := a.Started > q.From && (q.To == 0 || a.Started < q.To)
	return (ranAtFrom || beganWithin) && cmp.Or(q.Node, a.Node) == a.Node && cmp.Or(q.User, request.User()) == request.User() &&
		cmp.Or(q.Request, request) == request && (q.Queue == "" || strings.HasPrefix(a.Queue+".", q.Queue+"."))
}

// anyPeriod has ends that are often the very times of decisions.
func (r *run) anyPeriod(random *rand.Rand) (from, to events.Time) {
	anyTime := func() events.Time {
		return r.decisions[random.IntN(len(r.decisions))].Time + events.Time(random.IntN(3)*random.IntN(2000))
	}
	a, b := anyTime(), anyTime()
	return min(a, b), max(a, b)
}

func sometimes[T any](random *rand.Rand, value T) (none T) {
	if random.IntN(3) == 0 {
		return value
	}
	return none
}

// anyQueueAbove returns a queue's path, or that of one of its ancestors.
func anyQueueAbove(random *rand.Rand, path string) string {
	names := strings.Split(path, ".")
	return strings.Join(names[:1+random.IntN(len(names))], ".")
}

func (r *run) anyAllocationsQuery(random *rand.Rand, like events.AllocationRecord) events.AllocationsQuery {
	request, _ := like.Allocation.Split()
	from, to := r.anyPeriod(random)
	periods := [][2]events.Time{{from, to}, {from, to}, {from, from}, {from, 0}, {0, to}, {}}
	period := periods[random.IntN(len(periods))]
	return events.AllocationsQuery{
		From: period[0], To: period[1], Limit: random.IntN(3) * 4,
		Node: sometimes(random, like.Node), Queue: sometimes(random, anyQueueAbove(random, like.Queue)),
		User: sometimes(random, request.User()), Request: sometimes(random, sometimes(random, request)),
	}
}

// sumRecords adds up how much of each allocation lies in a period, by queue and user.
func sumRecords(records []events.AllocationRecord, from, to events.Time) sums {
	totals := exactSums{}
	for _, a := range records {
		request, _ := a.Allocation.Split()
		end := to
		if a.AllocationEnd != nil {
			end = min(to, a.Ended)
		}
		totals.add(events.Usage{Queue: a.Queue, User: request.User()}, a.Resources, end-max(from, a.Started))
	}
	return totals.sums()
}

// checkAllocations checks that the allocations that run are those of the state, and that usage is the sum over those of a period.
func (r *run) checkAllocations(t *testing.T, v client.Views, state *allocator.Allocator, random *rand.Rand) (compared int) {
	t.Helper()
	running := must(v.Allocations(t.Context(), events.AllocationsQuery{Running: true, Limit: 9}))
	if diff := gocmp.Diff(heldIn(state), byID(running.Allocations)); diff != "" || running.Trimmed != nil {
		t.Fatalf("after input %d, trimmed %v (-state +allocations):\n%s", running.Seq, running.Trimmed, diff)
	}
	from, to := r.anyPeriod(random)
	for _, period := range [][2]events.Time{{}, {from, to}} {
		usage, refusal := v.Usage(t.Context(), events.UsageQuery{From: period[0], To: period[1]})
		list, err := v.Allocations(t.Context(), events.AllocationsQuery{From: period[0], To: period[1]})
		if codeOf(refusal) == events.CodeNotKept && codeOf(err) == events.CodeNotKept {
			continue
		}
		want := sumsOf(must(usage, refusal))
		if diff := gocmp.Diff(want, sumRecords(must(list, err).Allocations, usage.From, usage.To)); diff != "" || usage.Trimmed != nil && list.Trimmed == nil {
			t.Fatalf("after input %d, in %v, trimmed %v (-usage +allocations):\n%s", list.Seq, period, list.Trimmed, diff)
		}
		compared += len(want)
	}
	return min(compared, len(running.Allocations))
}

func TestAllocationsAgreeWithTheStateWithUsageAndWithTheLog(t *testing.T) {
	compared, listed := 0, 0
	for seed := range uint64(16) {
		r, random := randomRun(seed), rand.New(rand.NewPCG(seed, 2))
		l, stop := r.caughtUp(t, t.TempDir())
		for range 15 {
			state := r.states[random.IntN(len(r.states))]
			compared += r.checkAllocations(t, views(l, state), state, random)
			all := recordsOf(r.decisions[:state.Position().N])
			if len(all) == 0 {
				continue
			}
			q := r.anyAllocationsQuery(random, all[random.IntN(len(all))])
			want := slices.DeleteFunc(all, func(a events.AllocationRecord) bool { return !matches(q, a) })
			if diff := gocmp.Diff(want, must(views(l, state).Allocations(t.Context(), q)).Allocations); diff != "" {
				t.Fatalf("seed %d, after input %d, %+v (-want +got):\n%s", seed, state.Position().Seq, q, diff)
			}
			listed += len(want)
		}
		stop()
	}
	if compared < 125 || listed < 500 {
		t.Errorf("only %d sums and %d rows were compared", compared, listed)
	}
}

func TestWorkOfAnyLengthIsFoundUntilItsLastMillisecond(t *testing.T) {
	r := newRun()
	r.send(1, "root", &events.Config{NodeTimeout: new(events.Duration(0))})
	r.send(1, "n1", journaltest.Node(200))
	const start = 1767225600000
	var lengths []events.Time
	for power := range 41 {
		lengths = append(lengths, 3<<power, 4<<power-1, 4<<power)
	}
	for i := range lengths {
		r.send(start, "joe", journaltest.Request(fmt.Sprint(i), 1))
	}
	for i, length := range lengths {
		r.send(start+length, "n1", &events.Complete{Allocation: events.NewRequestID("joe", fmt.Sprint(i)).Allocation(0)})
	}
	l, _ := r.caughtUp(t, t.TempDir())
	for i, length := range lengths {
		want := len(lengths) - min(i, slices.Index(lengths, length))
		if got := must(views(l, r.state).Allocations(t.Context(), events.AllocationsQuery{From: start + length - 1})).Allocations; len(got) != want {
			t.Errorf("%d ms after their start: got %d, want %d", length-1, len(got), want)
		}
	}
}

func TestASelectiveQuestionTakesOnePage(t *testing.T) {
	t.Parallel()
	const jobs = 2*events.MaxPageRows + 100 // more than a page examines
	r := newRun()
	r.send(1, "n1", journaltest.Node(jobs))
	r.send(1, "joe", journaltest.Request("many", jobs))
	r.send(2000, "joe", &events.Cancel{Request: "joe/many"})
	r.send(2000, "n2", journaltest.Node(2*jobs))
	r.send(3000, "ann", &events.Request{ID: "one", Resources: events.Resources{events.CPU: (jobs + 1) * events.Unit}})
	l, _ := r.caughtUp(t, t.TempDir())
	p := projector.Offline(r.state)
	p.SetLedger(l)
	for _, q := range []events.AllocationsQuery{{Node: "n2"}, {User: "ann"}, {Request: "ann/one"}, {From: 2001}, {Running: true}} {
		if page := must(p.As("").Ask(t.Context(), &q)).(*events.AllocationsReply); len(page.Allocations) != 1 || page.Next != "" {
			t.Errorf("%+v: got %d rows, and the next page %q", q, len(page.Allocations), page.Next)
		}
	}
}

func TestAPageTokenFromBeforeAllTimeIsNotTakenForDamage(t *testing.T) {
	r := busyRun(3, 1)
	l, _ := r.caughtUp(t, t.TempDir())
	token := `{"q": "allocations", "k": {"at": {"n": 13, "time": 3001}, "after": {"time": -5}}}`
	reply, err := views(l, r.state).Allocations(t.Context(), events.AllocationsQuery{Page: base64.RawURLEncoding.EncodeToString([]byte(token))})
	if err != nil || len(reply.Allocations) != 3 {
		t.Errorf("got %+v, %v", reply, err)
	}
}
