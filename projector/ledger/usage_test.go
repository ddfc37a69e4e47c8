package ledger_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/events"
	"github.com/allot/allot/test/journaltest"
)

// sums has exact resource-seconds by row and resource.
type sums map[string]string

func keyOf(row events.Usage, resource string) string {
	return fmt.Sprintf("%s %s %q %s", row.Queue, row.User, row.Label, resource)
}

func rowOf(r *events.Accepted, by events.Grouping) events.Usage {
	switch label, byLabel := by.Label(); {
	case byLabel:
		return events.Usage{Label: r.Labels[label]}
	case by == events.ByQueue:
		return events.Usage{Queue: r.Queue}
	case by == events.ByUser:
		return events.Usage{User: r.Request.User()}
	}
	return events.Usage{Queue: r.Queue, User: r.Request.User()}
}

var groupings = []events.Grouping{"", events.ByUser, events.ByQueue, events.ByLabel("team"), events.ByLabel("te")}

// sumOverlaps adds up, allocation by allocation, how much of each lies in a period.
func sumOverlaps(decisions []events.Decision, from, to events.Time, by events.Grouping) sums {
	totals, rows := exactSums{}, map[events.RequestID]events.Usage{}
	for i, d := range decisions {
		if accepted, ok := d.Fact.(*events.Accepted); ok {
			rows[accepted.Request] = rowOf(accepted, by)
		}
		grant, ok := d.Fact.(*events.Allocated)
		if !ok {
			continue
		}
		end := to
		for _, later := range decisions[i:] {
			if released, ok := later.Fact.(*events.Released); ok && released.Allocation == grant.Allocation {
				end = min(to, later.Time)
				break
			}
		}
		totals.add(rows[grant.Request], grant.Resources, end-max(from, d.Time))
	}
	return totals.sums()
}

type exactSums map[string]*big.Rat

func (totals exactSums) add(row events.Usage, resources events.Resources, millis events.Time) {
	for name, amount := range resources {
		if key := keyOf(row, name); millis > 0 && amount > 0 {
			used, _ := new(big.Rat).SetString(amount.Number(name).String())
			used.Mul(used, big.NewRat(int64(millis), 1000))
			if totals[key] != nil {
				used.Add(used, totals[key])
			}
			totals[key] = used
		}
	}
}

func (totals exactSums) sums() sums {
	all := sums{}
	for key, total := range totals {
		all[key] = total.RatString()
	}
	return all
}

func sumsOf(reply *events.UsageReply) sums {
	got := sums{}
	for _, row := range reply.Usage {
		for name, seconds := range row.ResourceSeconds {
			exact, _ := new(big.Rat).SetString(seconds.String())
			got[keyOf(row, name)] += exact.RatString() // appending exposes a duplicate row
		}
	}
	return got
}

func TestUsageIsTheSumOfOverlaps(t *testing.T) {
	compared := 0
	for seed := range uint64(30) {
		r, random := randomRun(seed), rand.New(rand.NewPCG(seed, 1))
		l, stop := r.follow(t, t.TempDir())
		for i := range 15 {
			state := r.states[random.IntN(len(r.states))]
			now, q := state.Position(), events.UsageQuery{By: groupings[i%len(groupings)]}
			q.From, q.To = r.anyPeriod(random)
			q.Limit = random.IntN(4)
			want := sumOverlaps(r.decisions[:now.N], q.From, min(q.To, now.Time), q.By)
			if q.From < q.To && random.IntN(2) == 0 {
				q.From, q.Since = 0, events.Duration(q.To-q.From)*1e6
			}
			if diff := cmp.Diff(want, sumsOf(must(views(l, state).Usage(t.Context(), q)))); diff != "" {
				t.Fatalf("seed %d, after input %d, %+v (-want +got):\n%s", seed, now.Seq, q, diff)
			}
			compared += len(want)
		}
		stop()
	}
	if compared < 250 {
		t.Errorf("only %d sums were compared", compared)
	}
}

func TestUsageDoesNotOverflow(t *testing.T) {
	const century = 100 * 365 * 24 * 3600 * 1000
	r, vast := newRun(), events.Resources{events.Memory: 1 << 50, events.CPU: 999_999_999}
	r.send(1, "n1", &events.Heartbeat{Resources: vast})
	r.send(2, "joe", &events.Request{ID: "all", Resources: vast})
	r.send(century+1, "", &events.Tick{SpareNodes: true})
	l, _ := r.follow(t, t.TempDir())
	want := sumOverlaps(r.decisions, 0, century+1, "")
	if diff := cmp.Diff(want, sumsOf(must(views(l, r.state).Usage(t.Context(), events.UsageQuery{})))); diff != "" || len(want) != 2 {
		t.Errorf("%v (-want +got):\n%s", want, diff)
	}
}

func TestUsageIsFilteredByUserAndByQueueEvenIfThatIsGone(t *testing.T) {
	r := newRun()
	r.send(1, "root", &events.Config{Queues: []events.Queue{{Name: "a", Queues: []events.Queue{{Name: "x"}}}, {Name: "a-b"}, {Name: "ab"}}})
	r.send(1, "n1", journaltest.Node(8))
	for i, queue := range []string{"x", "a-b", "ab"} {
		for _, user := range []string{"ann", "anne"} {
			r.send(1, user, &events.Request{ID: fmt.Sprint(i), Queue: queue, Resources: events.Resources{events.CPU: events.Unit}})
			r.send(events.Time(1000*len(r.states)), user, &events.Cancel{Request: events.NewRequestID(user, fmt.Sprint(i))})
		}
	}
	before := r.state.Clone()
	r.send(0, "root", &events.Config{})
	l, _ := r.follow(t, t.TempDir())
	list := func(reply *events.UsageReply, err error) (rows string) {
		if err != nil {
			return err.Error()
		}
		for _, row := range reply.Usage {
			rows += row.Queue + "/" + row.User + " "
		}
		return rows
	}
	for _, c := range []struct{ got, want string }{
		{list(views(l, before).Usage(t.Context(), events.UsageQuery{Queue: "x"})), "root.a.x/ann root.a.x/anne "},
		{list(views(l, r.state).Usage(t.Context(), events.UsageQuery{Queue: "a", User: "ann"})), "root.a.x/ann "},
		{list(views(l, r.state).Usage(t.Context(), events.UsageQuery{User: "anne", Limit: 1})), "root.a-b/anne root.a.x/anne root.ab/anne "},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
	if got := list(views(l, r.state).Usage(t.Context(), events.UsageQuery{Queue: "a-"})); !strings.Contains(got, "there is no queue") {
		t.Errorf("a misspelt queue gives %q", got)
	}
}
