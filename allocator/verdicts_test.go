package allocator_test

import (
	"cmp"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/test/naive"
)

// published has the verdict of each request's last veto.
type published map[events.RequestID]events.Verdict

func (p published) note(steps ...[]events.Decision) {
	for _, step := range steps {
		for _, d := range step {
			switch f := d.Fact.(type) {
			case *events.Vetoed:
				p[f.Request] = f.Verdict
			case *events.VetoCleared:
				delete(p, f.Request)
			}
		}
	}
}

func (p published) count(verdict events.Verdict) (n int) {
	for _, v := range p {
		if v == verdict {
			n++
		}
	}
	return n
}

// showsVerdicts fails unless every view has the wanted verdicts.
func showsVerdicts(a *allocator.Allocator, want published) error {
	listed, single := published{}, published{}
	requests, allocations, inDemand := map[events.Verdict]int{}, map[events.Verdict]int{}, map[events.Verdict]int{}
	for _, r := range a.Requests(0) {
		if r.Pending > 0 {
			view, _, _ := a.Request(r.Request)
			listed[r.Request], single[r.Request] = r.Verdict, view.Verdict
			requests[r.Verdict]++
			allocations[r.Verdict] += r.Pending
		}
	}
	delete(allocations, events.VerdictBlocked) // they make no demand
	for _, d := range a.Demand(func(_, _ string) bool { return true }) {
		for verdict, pending := range d.Verdicts {
			inDemand[verdict] += pending
		}
	}
	return cmp.Or(sameJSON("requests", listed, want), sameJSON("each request", single, want),
		sameJSON("counts", a.WaitingByVerdict(), requests), sameJSON("demand", inDemand, allocations))
}

// A follower has placed nothing itself, so it takes another path to the same verdicts.
func TestViewsShowPresentVerdicts(t *testing.T) {
	t.Parallel()
	forEachSeed(t, func(h *history) error {
		a, follower, model := allocator.New(), allocator.New(), naive.New()
		for i, in := range h.inputs {
			follower.Follow(in, a.Step(in), allocator.Rules)
			model.Step(in)
			if (in.Seq+h.seed)%4 != 0 && !isRejection(h.steps[i]) {
				continue
			}
			want := published{}
			for _, id := range waitingIn(a) {
				e, _ := model.Explain(id)
				want[id] = e.Verdict
			}
			if err := cmp.Or(showsVerdicts(a, want), showsVerdicts(follower, want)); err != nil {
				return fmt.Errorf("after input %d: %w", in.Seq, err)
			}
		}
		return nil
	})
}

func TestVetoesHavePresentVerdictsOnceNoReviewIsDue(t *testing.T) {
	t.Parallel()
	forEachSeed(t, func(h *history) error {
		a, vetoes := allocator.New(), published{}
		for _, in := range h.inputs {
			if vetoes.note(a.Step(in)); a.Due().Review {
				continue
			}
			if err := showsVerdicts(a, vetoes); err != nil {
				return fmt.Errorf("after input %d: %w", in.Seq, err)
			}
		}
		return nil
	})
}

// Every request's verdict changes twice. Only the first change is exempt from the user's budget.
func TestAllVerdictsArePutRightHoweverTicksAreSpaced(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		requests  int
		gap       time.Duration
		mostTicks int
	}{
		{3000, time.Second, 25},
		{3000, 10 * time.Second, 4},
		{3000, time.Minute, 2},
		{9000, time.Minute, 8},
	} {
		t.Run(fmt.Sprint(c.requests, " every ", c.gap), func(t *testing.T) {
			s, vetoes := newScript(true), published{}
			s.configure(t, "node_timeout: 0s")
			for i := range c.requests {
				ask := &events.Request{ID: fmt.Sprint("r", i), Resources: events.Resources{events.CPU: 2 * events.Unit}}
				vetoes.note(s.send(t, events.InputRequest, "ann", events.Encode(ask)))
			}
			for _, change := range []struct {
				line    string
				verdict events.Verdict
			}{{"heartbeat n1 cpu: 2", events.VerdictNoRoom}, {"heartbeat n1 cpu: 1", events.VerdictNeverFits}} {
				vetoes.note(s.run(t, change.line)...)
				for ticks := 0; s.Due().Review && ticks < c.mostTicks; ticks++ {
					vetoes.note(s.run(t, fmt.Sprintf("+%v tick", c.gap))...)
				}
				if right := vetoes.count(change.verdict); right != c.requests-1 || s.Due().Review {
					t.Fatalf("%d vetoes say %s, and %+v is due", right, change.verdict, s.Due())
				}
			}
		})
	}
}

// One user's 300 small requests change their verdict at every tick, which is more than the budget allows.
func TestChangingVerdictsStarveNoOther(t *testing.T) {
	t.Parallel()
	s, vetoes := newScript(true), published{}
	config := "node_timeout: 0s\nqueues: [{name: default, max_running_apps: %d}]"
	s.configure(t, fmt.Sprintf(config, 1))
	vetoes.note(s.run(t, "+1s heartbeat n1 cpu: 2\nrequest bob id: old, cpu: 2\nrequest ann id: r{1..300}, cpu: 1\nrequest ann id: last, cpu: 3")...)
	flap := func(times int) {
		for i := range 2 * times {
			s.configure(t, fmt.Sprintf(config, 2-i%2))
			vetoes.note(s.run(t, "+1s tick")...)
		}
	}
	for _, line := range []string{"heartbeat n1 cpu: 3", "heartbeat n1 cpu: 2"} {
		before := maps.Clone(vetoes)
		s.run(t, "maintenance root node: n1, mode: cordon\n"+line)
		flap(3)
		if was, is := before["ann/last"], vetoes["ann/last"]; (was == events.VerdictNeverFits) == (is == events.VerdictNeverFits) {
			t.Errorf("after %q, the last request's verdict goes from %s to %s", line, was, is)
		}
	}
}
