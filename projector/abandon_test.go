package projector_test

import (
	"context"
	"errors"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
)

func TestATrialStopsOnceNobodyWaitsForIt(t *testing.T) {
	cores := func(n events.Quantity) events.Resources { return events.Resources{events.CPU: n * events.Unit} }
	a := allocator.New()
	a.Try(1, "n1", &events.Heartbeat{Resources: cores(events.MaxCount - 1)})
	a.Try(1, "joe", &events.Request{ID: "wide", Resources: cores(events.MaxCount)})
	asker := projector.Offline(a).As("joe")
	plan := &events.PlanQuery{Request: events.Request{Count: events.MaxCount, Resources: cores(1)}}

	over, cancel := context.WithCancel(t.Context())
	cancel()
	for _, q := range []events.Query{plan, &events.WhyQuery{Request: "joe/wide", Fix: true}, &events.DryRunQuery{Config: &events.Config{}}} {
		_, err := asker.Ask(over, q)
		if refusal, ok := errors.AsType[*events.Error](err); !ok || refusal.Code != events.CodeUnavailable {
			t.Errorf("%s: got %v", q.Name(), err)
		}
	}
	reply, err := asker.Ask(t.Context(), plan)
	if err != nil || reply.(*events.PlanReply).Starts != events.MaxCount-1 {
		t.Errorf("the largest plan gave a wrong count, or %v", err)
	}
}
