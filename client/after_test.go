package client

import (
	"strings"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/projector/ledger"
)

// story is a cluster with no server, whose clock the test sets. A broker's clock cannot be moved on by hours.
type story struct {
	*testing.T
	state  *allocator.Allocator
	ledger *ledger.Ledger
	seq    uint64
	now    events.Time
}

func newStory(t *testing.T) *story {
	l, err := ledger.OfRequest("joe/good", "joe/bad", "joe/recent", "joe/next")
	if err != nil {
		t.Fatal(err)
	}
	s := &story{T: t, state: allocator.NewWithConfig(&events.Config{NodeTimeout: new(events.Duration)}), ledger: l, now: 1000}
	s.send("n1", &events.Heartbeat{Resources: oneCPU})
	return s
}

var oneCPU = events.Resources{events.CPU: events.Unit}

func (s *story) send(sender string, body events.Body) events.Fact {
	s.seq++
	m := events.Message{Seq: s.seq, Time: s.now, Subject: events.DefaultCluster.InputSubject(body.Kind(), sender), Data: events.Encode(body)}
	decisions := s.state.Step(m.Decode())
	if err := s.ledger.Record(decisions); err != nil {
		s.Fatal(err)
	}
	for _, d := range decisions {
		if !d.Fact.Kind().IsPreface() {
			return d.Fact
		}
	}
	return nil
}

func (s *story) run(id string, exitCode int) {
	s.send("joe", &events.Request{ID: id, Resources: oneCPU})
	s.send("n1", &events.Complete{Allocation: events.NewRequestID("joe", id).Allocation(0), ExitCode: exitCode})
}

// idle lets time pass with no input, so that the log's clock is behind.
func (s *story) idle(d time.Duration) { s.now = s.now.Add(events.Duration(d)) }

func (s *story) views() Views {
	p := projector.Offline(s.state.Clone())
	p.SetLedger(s.ledger)
	return NewViews(p.As("joe"))
}

func (s *story) submit(after ...events.Dependency) (events.Fact, error) {
	request, err := newDependencies(s.views(), s.now).settle(s.Context(), "joe", &events.Request{ID: "next", Resources: oneCPU, After: after})
	if err != nil {
		return nil, err
	}
	return s.send("joe", request), nil
}

func TestForgottenDependenciesAreLookedUp(t *testing.T) {
	s := newStory(t)
	s.run("good", 0)
	s.run("bad", 1)
	s.idle(2 * time.Hour)
	for _, never := range []events.Dependency{{Request: "bad"}, {Request: "joe/good", On: events.OnFailure}} {
		if _, err := s.submit(never); err == nil || !strings.Contains(err.Error(), "could never start") {
			t.Errorf("%v: got %v", never, err)
		}
	}
	if fact, err := s.submit(events.Dependency{Request: "good"}, events.Dependency{Request: "typo"}); err != nil ||
		!strings.Contains(fact.(*events.Rejected).Message, "joe/typo") {
		t.Errorf("got %+v (%v), want a rejection that names the unknown request", fact, err)
	}

	after := []events.Dependency{{Request: "good"}, {Request: "recent"}, {Request: "bad", On: events.OnFailure}}
	s.run("recent", 0)
	if plan, err := s.views().Plan(t.Context(), events.Request{Resources: oneCPU, After: after}); err != nil || plan.Starts != 1 {
		t.Errorf("got the plan %+v (%v), want it to start", plan, err)
	}
	if fact, err := s.submit(after...); err != nil || len(fact.(*events.Accepted).After) != 1 {
		t.Fatalf("got %+v (%v), want it accepted with only the recent dependency", fact, err)
	}
	for range 2 { // the second time, the recent one has been forgotten too
		if fact, err := s.submit(after...); err != nil || fact.Kind() != events.KindDuplicate {
			t.Errorf("sent again, it got %+v (%v)", fact, err)
		}
		s.idle(2 * time.Hour)
	}
	if reply, err := s.views().Find(t.Context(), "joe/bad"); err != nil || reply.Request.Outcome != events.OutcomeFailed {
		t.Errorf("found %+v (%v), want it failed", reply, err)
	}
}
