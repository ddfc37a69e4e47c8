package projector_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/test/workload"
)

var trialSeeds = flag.Uint64("trial-seeds", 30, "how many random logs fixes and plans are tried on")

// duringRandomLogs calls visit before each input of each log.
func duringRandomLogs(t *testing.T, visit func(a *allocator.Allocator, next events.Input) error) {
	t.Helper()
	for seed := range *trialSeeds {
		a := allocator.New()
		workload.Generate(seed, func(in events.Input) []events.Decision {
			if err := visit(a, in); err != nil {
				t.Fatalf("seed %d, before input %d: %v", seed, in.Seq, err)
			}
			return a.Step(in)
		})
	}
}

func viewsOf(a *allocator.Allocator, user string) client.Views {
	return client.NewViews(projector.Offline(a).As(user))
}

// sendFix sends a fix's inputs exactly as given in JSON, and counts the allocations of its request that start. After
// a fix that preempts, it also sends ticks until the expected start, and one more, since they may be out of step with the trial's.
func sendFix(a *allocator.Allocator, fix events.Fix) (starts int, err error) {
	count := func(d events.Decision) {
		if grant, ok := d.Fact.(*events.Allocated); ok && grant.Request == fix.Request {
			starts++
		}
	}
	for _, in := range fix.Inputs {
		at := a.Position()
		for _, d := range a.Step(events.Message{Seq: at.Seq + 1, Time: at.Time - a.Clock().Ahead, Subject: in.Subject, Data: in.Body}.Decode()) {
			if rejected, ok := d.Fact.(*events.Rejected); ok {
				return 0, fmt.Errorf("%s is rejected: %s", in.Subject, rejected.Message)
			}
			count(d)
		}
	}
	for at := a.Position().Time; fix.Preempts > 0 && starts == 0 && at < fix.ExpectedStart+2000; at += 1000 {
		for _, d := range a.Try(at, "", &events.Tick{SpareNodes: true}) {
			count(d)
		}
	}
	return starts, nil
}

func TestEveryFixStartsItsRequest(t *testing.T) {
	t.Parallel()
	kinds := map[string]int{
		"ask for ": 0, "drop the constraint": 0, "use the queue": 0, "use the partition": 0, "end the maintenance": 0,
		"raise the max of": 0, "raise its priority": 0, "add ": 0, "turn preemption on": 0, ", and ": 0,
	}
	duringRandomLogs(t, func(a *allocator.Allocator, next events.Input) error {
		var waiting []events.RequestID
		for _, r := range a.Requests(0) {
			if r.Pending > 0 {
				waiting = append(waiting, r.Request)
			}
		}
		if len(waiting) == 0 || next.Seq%16 != 0 {
			return nil
		}
		id, before := waiting[int(next.Seq/16)%len(waiting)], a.Position()
		reply, err := viewsOf(a, id.User()).Fixes(t.Context(), id)
		if err != nil || a.Position() != before {
			return fmt.Errorf("asking moved the cluster on, or failed: %w", err)
		}
		cancelled := false
		for _, fix := range reply.Fixes.Fixes {
			keeps := fix.Request == id || reply.Chain != nil && fix.Request == reply.Chain.End.Request
			if cancelled && keeps {
				return fmt.Errorf("%q keeps %s, and comes after a fix that cancels it", fix.Text, id)
			}
			cancelled = !keeps
			if len(fix.Inputs) == 0 && fix.ExpectedStart == reply.ExpectedStart && fix.ExpectedStart != 0 {
				continue // it is waiting, which the allocator's tests of forecasts cover
			}
			if starts, err := sendFix(a.Clone(), fix); err != nil || starts != fix.Starts && fix.Preempts == 0 || starts == 0 {
				return fmt.Errorf("%q for %s starts %d, and not %d: %w", fix.Text, id, starts, fix.Starts, err)
			}
			for kind := range kinds {
				kinds[kind] += strings.Count(fix.Text, kind)
			}
		}
		return nil
	})
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		if kinds[kind] == 0 {
			t.Errorf("no fix ever said %q", kind)
		}
	}
}

func TestPlanAgreesWithSubmit(t *testing.T) {
	starting, waiting := 0, 0
	duringRandomLogs(t, func(a *allocator.Allocator, next events.Input) error {
		request, ok := next.Body.(*events.Request)
		if !ok {
			return nil
		}
		plan, err := viewsOf(a, next.Sender).Plan(t.Context(), *request)
		if err != nil {
			return err
		}
		next.Seq, next.Time = plan.Seq+1, plan.Time-a.Clock().Ahead
		submitted := a.Clone()
		want, _ := json.Marshal(submitted.Step(next))
		got, _ := json.Marshal(plan.Decisions)
		// Others' payloads are hidden from the planner.
		if !bytes.Equal(got, want) && !bytes.Contains(want, []byte(`"payload"`)) {
			return fmt.Errorf("planned %s\nand decided %s", got, want)
		}
		if why, _ := submitted.Why(plan.Request); plan.Rejected == nil && why.Pending > 0 {
			waiting++
			if plan.Why == nil || plan.Why.Verdict != why.Verdict {
				return fmt.Errorf("it waits as %s, and the plan says %+v", why.Verdict, plan.Why)
			}
			if asked, err := viewsOf(submitted, "").Why(t.Context(), plan.Request); err != nil || asked.ExpectedStart != plan.Why.ExpectedStart {
				return fmt.Errorf("the plan expects it at %d, and why says %+v: %w", plan.Why.ExpectedStart, asked, err)
			}
		}
		if plan.Why != nil && plan.Why.Preemption != nil && plan.Why.Preemption.Victims != len(plan.Preempts)+plan.PreemptsLeftOut {
			return fmt.Errorf("the plan lists %d victims, and says %+v", len(plan.Preempts), plan.Why.Preemption)
		}
		starting += plan.Starts
		return nil
	})
	if starting == 0 || waiting == 0 {
		t.Errorf("%d allocations were planned to start, and %d requests to wait", starting, waiting)
	}
}

func TestPlanTakesARequestInAURL(t *testing.T) {
	values, _ := url.ParseQuery(`user=joe&id=7&resources={"cpu":2}&count=3&priority=-1&gang=true&max_wait=90s`)
	q, err := events.DecodeURLQuery(events.QueryPlan, values)
	if err != nil {
		t.Fatal(err)
	}
	got, _ := json.Marshal(q)
	if want := `{"id":"7","resources":{"cpu":2},"count":3,"priority":-1,"gang":true,"max_wait":"1m30s","user":"joe"}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
