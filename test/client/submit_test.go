package clienttest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	// A build with a cold cache can outlast a test's cluster, so it comes first.
	program := filepath.Join(t.TempDir(), "client.test")
	if out, err := exec.Command("go", "test", "-c", "-o", program, "../../client").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	c := start(t, nil)
	run := exec.Command(program, "-test.v")
	run.Env = append(os.Environ(), "ALLOT_EXAMPLE_SERVER="+c.ClientURL())
	if out, err := run.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: Example") {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestSubmitIsAnsweredWithItsWholeStep(t *testing.T) {
	t.Parallel()
	c := start(t, nil)
	c.join(2, "n1.example", "n2.example")
	jane := c.connect("jane.doe")
	web := events.Request{ID: "web", Resources: cpu(2), Count: 3}

	answer := c.submit(jane, web)
	if len(answer.Allocations) != 2 || answer.Veto == nil || answer.Veto.Pending != 1 || answer.Duplicate {
		t.Errorf("want two allocations, and a veto of the third: %+v", answer)
	}
	if again := c.submit(jane, web); !again.Duplicate || len(again.Allocations) != 0 {
		t.Errorf("want a duplicate: %+v", again)
	}
	now := c.submit(jane, events.Request{ID: "now", Resources: cpu(1), MaxWait: new(events.Duration(0))})
	if now.Outcome != events.OutcomeTimedOut {
		t.Errorf("want now or never to time out: %+v", now)
	}
	web.Count++
	_, err := jane.Submit(c.ctx, web)
	wantCode(t, err, events.CodeConflict)
}

func TestBadRequestsDoNotStopABatch(t *testing.T) {
	t.Parallel()
	c := start(t, nil)
	answers := collect(t, c.connect("joe").SubmitAll(c.ctx, []events.Request{
		{ID: "no good", Resources: cpu(1)},
		{ID: "huge", Resources: cpu(1), Payload: strings.Repeat("x", 2<<20)},
		{ID: "large", Resources: cpu(1), Payload: strings.Repeat("x", events.MaxBodyBytes)},
		{ID: "fine", Resources: cpu(1)},
	}))
	wantCode(t, answers[0].Err(), events.CodeInvalid)
	wantCode(t, answers[1].Err(), events.CodeTooLarge)
	wantCode(t, answers[2].Err(), events.CodeTooLarge)
	if !hasKind(answers[3].Decisions, events.KindAccepted) {
		t.Errorf("want the last accepted: %+v", answers[3])
	}
}

func batch(size int) []events.Request {
	requests := make([]events.Request, size)
	for i := range requests {
		requests[i] = events.Request{ID: fmt.Sprint("job", i), Resources: cpu(1)}
	}
	return requests
}

func TestBatchesAreAnsweredOnceThroughARestart(t *testing.T) {
	t.Parallel()
	const each, room = 900, 1000
	c := start(t, nil)
	c.join(room, "n1")
	var users sync.WaitGroup
	placed, underWay := make([]int, 2), make(chan struct{}, 2)
	for u := range placed {
		user, requests := c.connect(fmt.Sprint("user", u)), batch(each)
		users.Go(func() {
			i := 0
			for answer, err := range user.SubmitAll(c.ctx, requests) {
				if i == 0 {
					underWay <- struct{}{}
				}
				if err != nil || answer.Request != events.NewRequestID(user.Name(), requests[i].ID) ||
					!hasKind(answer.Decisions, events.KindAccepted) || (answer.Veto == nil) != (len(answer.Allocations) == 1) {
					t.Errorf("answer %d: %+v, %v", i, answer, err)
					return
				}
				placed[u], i = placed[u]+len(answer.Allocations), i+1
			}
		})
	}
	receive(c, underWay)
	c.stop()
	c.resume()
	users.Wait()
	if placed[0]+placed[1] != room {
		t.Errorf("the answers placed %v, want %d in all", placed, room)
	}
	if live := collect(t, c.connect("ops").Requests(c.ctx, events.RequestsQuery{Limit: 500})); len(live) != 2*each {
		t.Errorf("%d requests are live, want %d", len(live), 2*each)
	}
}

func TestEachInputGetsItsAnswerOnWhateverSubject(t *testing.T) {
	t.Parallel()
	c := start(t, &events.Config{Admins: []string{"boss"}})
	c.join(4, "n1")
	joe := c.connect("joe")
	ann, boss := joe.As("ann"), joe.As("boss")
	web := c.submit(joe, events.Request{ID: "web", Resources: cpu(1), Count: 2})

	grown, err := joe.Update(c.ctx, events.Update{Request: web.Request, Count: new(4)})
	if err != nil || len(grown.Allocations) != 2 {
		t.Errorf("update: %+v, %v", grown, err)
	}
	// This step ends with a decision about ann.
	c.submit(ann, events.Request{ID: "next", Resources: cpu(1)})
	released, err := joe.Release(c.ctx, web.Allocations[0].Allocation)
	if err != nil || !hasKind(released.Decisions, events.KindAllocated) || len(released.Allocations) != 0 {
		t.Errorf("release: %+v, %v", released, err)
	}
	_, err = ann.Cancel(c.ctx, web.Request)
	wantCode(t, err, events.CodeForbidden)
	for _, duplicate := range []bool{false, true} {
		cancelled, err := boss.Cancel(c.ctx, web.Request)
		if err != nil || cancelled.Duplicate != duplicate || cancelled.Outcome != events.OutcomeCancelled {
			t.Errorf("cancel: %+v, %v", cancelled, err)
		}
	}
	if outcome, err := ann.Wait(c.ctx, web.Request); outcome != events.OutcomeCancelled {
		t.Errorf("wait: %q, %v", outcome, err)
	}
	cordoned, err := boss.SetMaintenance(c.ctx, "n1", events.ModeCordon)
	if err != nil || !hasKind(cordoned.Decisions, events.KindNodeChanged) {
		t.Errorf("maintenance: %+v, %v", cordoned, err)
	}
	configured, err := boss.Configure(c.ctx, &events.Config{Placement: events.PlacementPack})
	if err != nil || !hasKind(configured.Decisions, events.KindConfigured) {
		t.Errorf("config: %+v, %v", configured, err)
	}
	if config, err := joe.Config(c.ctx); err != nil || config.Placement != events.PlacementPack {
		t.Errorf("the config in force: %+v, %v", config, err)
	}
}

func TestNoServer(t *testing.T) {
	t.Parallel()
	c := start(t, nil)
	options := client.Options{Name: "joe", Server: c.ClientURL(), Patience: 200 * time.Millisecond}
	joe, err := client.Connect(options)
	check(t, err)
	defer joe.Close()
	options.Cluster = "other"
	astray, err := client.Connect(options)
	check(t, err)
	defer astray.Close()

	wantNoServer := func(what string, err error) {
		t.Helper()
		if !errors.Is(err, client.ErrNoServer) {
			t.Errorf("%s: got %v, want ErrNoServer", what, err)
		}
	}
	_, err = astray.Wait(c.ctx, "joe/web")
	wantNoServer("another cluster", err)
	c.stop()
	_, err = joe.Submit(c.ctx, events.Request{ID: "web", Resources: cpu(1)})
	wantNoServer("a server that stopped", err)
	_, err = client.Connect(options)
	wantNoServer("nothing listening", err)

	c.resume()
	_, err = c.connect("joe").Why(c.ctx, "joe/web")
	wantCode(t, err, events.CodeNotFound)
}

func TestCallsEndWithTheirContextOrConnection(t *testing.T) {
	t.Parallel()
	c := start(t, nil)
	joe := c.connect("joe")
	id := c.submit(joe, events.Request{ID: "web", Resources: cpu(1)}).Request
	ctx, cancel := context.WithTimeout(c.ctx, 50*time.Millisecond)
	defer cancel()
	if _, err := joe.Wait(ctx, id); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
	var last error
	for _, last = range joe.Follow(c.ctx, "", 0) {
		joe.Close()
	}
	if last == nil || c.ctx.Err() != nil {
		t.Errorf("got %v, want Follow to fail once the connection is closed", last)
	}
}

func TestANameCannotChangeASubject(t *testing.T) {
	t.Parallel()
	c := start(t, nil)
	joe := c.connect("joe")
	for _, name := range []string{"", "a b", "*", "a..b", "joe.", strings.Repeat("x", 5000)} {
		_, err := joe.As(name).Submit(c.ctx, events.Request{ID: "web", Resources: cpu(1)})
		if _, refused := errors.AsType[*events.Error](err); !refused {
			t.Errorf("%.20q: got %v, want a refusal", name, err)
		}
	}
}

func BenchmarkSubmit(b *testing.B) {
	c := start(b, nil)
	c.join(1_000_000, "n1")
	joe, i := c.connect("joe"), 0
	for b.Loop() {
		i++
		c.submit(joe, events.Request{ID: fmt.Sprint("job", i), Resources: cpu(1)})
	}
}

func BenchmarkSubmitAll(b *testing.B) {
	c := start(b, nil)
	c.join(1_000_000, "n1")
	joe, requests := c.connect("joe"), batch(b.N)
	b.ResetTimer()
	collect(b, joe.SubmitAll(c.ctx, requests))
}

func BenchmarkLargestRequestView(b *testing.B) {
	c := start(b, nil)
	c.join(events.MaxCount, "n1")
	joe := c.connect("joe")
	answer := c.submit(joe, events.Request{ID: "wide", Resources: cpu(1), Count: events.MaxCount})
	for b.Loop() {
		view, err := joe.Request(c.ctx, answer.Request)
		if err != nil || len(view.Allocations) != len(answer.Allocations) {
			b.Fatalf("want all %d allocations: %v", len(answer.Allocations), err)
		}
	}
}

// BenchmarkPublish is the floor under BenchmarkSubmitAll: the same writes, with no answers read.
func BenchmarkPublish(b *testing.B) {
	c := start(b, nil)
	c.join(1_000_000, "n1")
	joe, inputs := c.connect("joe"), make([]client.Input, b.N)
	for i, request := range batch(b.N) {
		inputs[i].Body = &request
	}
	b.ResetTimer()
	check(b, joe.Publish(c.ctx, inputs...))
}
