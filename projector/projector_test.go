package projector_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/snapshot"
)

// world is an allocator that decides, and a projector that follows it.
type world struct {
	*projector.Projector
	client.Views
	t       *testing.T
	decider *allocator.Allocator
	decided []events.Decision
	pages   int
}

func newWorld(t *testing.T) *world {
	w := &world{Projector: projector.Offline(allocator.New()), t: t, decider: allocator.New()}
	w.Views = client.NewViews(w)
	return w
}

// Ask checks that every reply fits in a NATS message.
func (w *world) Ask(ctx context.Context, q events.Query) (events.Reply, error) {
	reply, err := w.As("joe").Ask(ctx, q)
	if data, _ := json.Marshal(reply); len(data) > 1<<20 {
		w.t.Errorf("a reply to %s has %d bytes", q.Name(), len(data))
	}
	w.pages++
	return reply, err
}

func (w *world) send(sender string, body events.Body) {
	w.t.Helper()
	msg := events.Message{
		Seq: w.decider.Position().Seq + 1, Subject: events.DefaultCluster.InputSubject(body.Kind(), sender), Data: events.Encode(body),
	}
	decisions := w.decider.Step(msg.Decode())
	if rejected, ok := decisions[0].Fact.(*events.Rejected); ok {
		w.t.Fatal(rejected.Message)
	}
	w.decided = append(w.decided, decisions...)
	bytes := 0
	for _, d := range decisions {
		bytes += len(d.Encode())
	}
	w.Apply(msg.Header(), decisions, allocator.Rules, snapshot.Position{}, bytes)
}

func cpu(cores int) events.Resources {
	return events.Resources{events.CPU: events.Quantity(cores) * events.Unit}
}

func collect[T any](t *testing.T, rows iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for row, err := range rows {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, row)
	}
	return all
}

func codeOf(err error) events.Code {
	if refusal, ok := errors.AsType[*events.Error](err); ok {
		return refusal.Code
	}
	return ""
}

func TestLargeRowsArePagedByBytes(t *testing.T) {
	w, text := newWorld(t), strings.Repeat("x", 200<<10)
	const count = 12
	for i := range count {
		w.send(fmt.Sprint("n", i), &events.Heartbeat{Resources: cpu(count), Attributes: events.Map[events.Values]{"note": {text}}})
	}
	w.send("joe", &events.Request{ID: "web", Resources: cpu(1), Count: count, Payload: text,
		Constraints: []events.Constraint{{Attribute: "host", In: events.Values{"n3"}}}})

	node, err := w.Node(t.Context(), "n3")
	request, err2 := w.Request(t.Context(), "joe/web")
	if err != nil || err2 != nil || len(node.Allocations) != count || !cmp.Equal(node.Allocations, request.Allocations) {
		t.Fatalf("want the same %d allocations of the node and the request: %v, %v", count, err, err2)
	}
	for k, a := range node.Allocations {
		if a.Allocation != request.Request.Request.Allocation(k) || a.Payload != text {
			t.Errorf("allocation %d is %s, with a payload of %d bytes", k, a.Allocation, len(a.Payload))
		}
	}
	if nodes := collect(t, w.Nodes(t.Context(), events.NodesQuery{})); len(nodes) != count {
		t.Errorf("got %d nodes, want %d", len(nodes), count)
	}
	if got := collect(t, w.Decisions(t.Context(), events.DecisionsQuery{})); !cmp.Equal(got, w.decided) {
		t.Errorf("the %d decisions listed are not the %d made", len(got), len(w.decided))
	}
}

func TestOnlyRecentDecisionsAreHeld(t *testing.T) {
	w := newWorld(t)
	w.send("n1", &events.Heartbeat{Resources: cpu(100)})
	w.send("joe", &events.Request{ID: "web", Resources: cpu(1), Count: 100, Payload: strings.Repeat("x", 200<<10)})
	if _, err := w.Ask(t.Context(), &events.DecisionsQuery{}); codeOf(err) != events.CodeUnsupported {
		t.Errorf("got %v, want the oldest to need the stored log", err)
	}
	if got := collect(t, w.Decisions(t.Context(), events.DecisionsQuery{After: w.Moment().N - 5})); !cmp.Equal(got, w.decided[len(w.decided)-5:]) {
		t.Errorf("got %d decisions, want the last 5", len(got))
	}
}

func TestRequestsAreFiltered(t *testing.T) {
	w := newWorld(t)
	w.send("ops", &events.Config{Queues: []events.Queue{{Name: "ml", Queues: []events.Queue{{Name: "train"}}}, {Name: "mlops"}}})
	w.send("n1", &events.Heartbeat{Resources: cpu(2)})
	w.send("joe", &events.Request{ID: "a", Queue: "train", App: "shop", Resources: cpu(2), Labels: events.Map[string]{"team": "a", "run": ""}})
	w.send("ann", &events.Request{ID: "b", Queue: "mlops", Resources: cpu(1), Labels: events.Map[string]{"team": "a"}})
	w.send("joe", &events.Request{ID: "c", Queue: "mlops", Resources: cpu(9)})
	for q, want := range map[*events.RequestsQuery]string{
		{Limit: 1}:                                           "[joe/a ann/b joe/c]",
		{User: "joe", Limit: 1}:                              "[joe/a joe/c]",
		{Queue: "ml"}:                                        "[joe/a]",
		{Queue: "root.mlops", User: "ann"}:                   "[ann/b]",
		{App: "shop"}:                                        "[joe/a]",
		{Partition: "gpu"}:                                   "[]",
		{State: events.PhaseWaiting}:                         "[ann/b joe/c]",
		{Verdict: events.VerdictNeverFits}:                   "[joe/c]",
		{Labels: events.Map[string]{"team": "a"}}:            "[joe/a ann/b]",
		{Labels: events.Map[string]{"team": "a", "run": ""}}: "[joe/a]",
		{Labels: events.Map[string]{"team": "b"}}:            "[]",
	} {
		var got []events.RequestID
		for _, r := range collect(t, w.Requests(t.Context(), *q)) {
			got = append(got, r.Request)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%+v: got %v, want %s", q, got, want)
		}
	}
}

func TestARareRowIsFoundInBoundedSteps(t *testing.T) {
	w := newWorld(t)
	const many = 2*events.MaxPageRows + 1
	for i := range many {
		w.send("joe", &events.Request{ID: fmt.Sprint(i), Resources: cpu(1)})
	}
	w.send("ann", &events.Request{ID: "needle", Resources: cpu(1)})
	if got := collect(t, w.Requests(t.Context(), events.RequestsQuery{User: "ann"})); len(got) != 1 || w.pages < 2 {
		t.Errorf("got %v in %d pages, want one request after a page without any", got, w.pages)
	}
	if waiting := slices.Collect(w.Waiting()); len(waiting) != many+1 {
		t.Errorf("%d requests wait, want %d", len(waiting), many+1)
	}
}

func TestPagesOfQueuesShowOneMoment(t *testing.T) {
	w := newWorld(t)
	w.send("ops", &events.Config{Queues: []events.Queue{{Name: "a"}, {Name: "b"}, {Name: "c"}}})
	w.send("n1", &events.Heartbeat{Resources: cpu(90)})
	page := func(token string) (*events.QueuesReply, error) {
		reply, err := w.Ask(t.Context(), &events.QueuesQuery{Limit: 2, Page: token})
		queues, _ := reply.(*events.QueuesReply)
		return queues, err
	}
	before := w.decider.Queues()
	first, _ := page("")
	w.send("joe", &events.Request{ID: "web", Queue: "a", Resources: cpu(1)}) // a now goes last
	second, err := page(first.Next)
	if err != nil || second.Next != "" || !cmp.Equal(slices.Concat(first.Queues, second.Queues), before) {
		t.Fatalf("got %+v and %+v (%v), want %+v", first, second, err, before)
	}
	for i := range 10 {
		w.send("joe", &events.Request{ID: fmt.Sprint(i), Queue: "b", Resources: cpu(1)})
		if got, err := w.Queues(t.Context(), events.QueuesQuery{Limit: 1}); err != nil || !cmp.Equal(got, w.decider.Queues()) {
			t.Fatalf("got %+v (%v), want %+v", got, err, w.decider.Queues())
		}
	}
	if _, err := page(first.Next); codeOf(err) != events.CodeExpired {
		t.Errorf("got %v, want the old list to have expired", err)
	}
}

func TestAwaitAndClone(t *testing.T) {
	w := newWorld(t)
	clone, _ := w.Clone()
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	if err := w.AwaitInput(gone, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v before input 1 was decided", err)
	}
	seen := make(chan uint64)
	go func() {
		_ = w.AwaitInput(t.Context(), 2)
		seen <- w.Moment().N
	}()
	w.send("n1", &events.Heartbeat{Resources: cpu(1)})
	w.send("n2", &events.Heartbeat{Resources: cpu(1)})
	if n := <-seen; n != 2 || clone.Objects() != 0 {
		t.Errorf("the wait ended at decision %d, and the clone has %d objects", n, clone.Objects())
	}
}

func TestAReplyIsReadWithoutKindsFromALaterRelease(t *testing.T) {
	var reply events.DecisionsReply
	err := json.Unmarshal([]byte(`{"n": 2, "decisions": [{"n": 1, "kind": "teleported"}, {"n": 2, "kind": "marked"}]}`), &reply)
	if err != nil || len(reply.Decisions) != 1 || reply.Decisions[0].N != 2 {
		t.Errorf("got %+v, %v", reply, err)
	}
}
