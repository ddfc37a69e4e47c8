package allocator_test

import (
	"fmt"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// changesNothing checks that an input's one decision leaves the state as time alone would have.
func changesNothing(a *allocator.Allocator, in events.Input) error {
	answered, spared := a.Clone(), a.Clone()
	step := answered.Step(in)
	if len(answerOf(step)) != 1 {
		return fmt.Errorf("it has %d decisions", len(step))
	}
	header := events.Input{Seq: in.Seq, Time: in.Time}
	if in.Kind == events.InputTick {
		header.Kind = in.Kind // even a bad tick is counted
	}
	spared.Follow(header, step[:len(step)-1], allocator.Rules)
	want := spared.Image()
	want.Header.N, want.Header.Rules = want.Header.N+1, allocator.Rules
	return sameJSON("image", answered.Image(), want)
}

// answerOf leaves out a shift of the clock, which any input may cause.
func answerOf(step []events.Decision) []events.Decision {
	if len(step) > 0 && step[0].Fact.Kind() == events.KindClockShifted {
		return step[1:]
	}
	return step
}

func isRejection(step []events.Decision) bool {
	step = answerOf(step)
	return len(step) > 0 && step[0].Fact.Kind() == events.KindRejected
}

func TestBadInputChangesNothing(t *testing.T) {
	t.Parallel()
	forEachSeed(t, func(h *history) error {
		return h.beforeEachInput(func(a *allocator.Allocator, i int) error {
			if _, bad := h.inputs[i].Body.(*events.Error); bad || isRejection(h.steps[i]) {
				return changesNothing(a, h.inputs[i])
			}
			return nil
		})
	})
}

// Answers are worked out in trials that change the state, and every such change must be undone.
func TestViewsChangeNothing(t *testing.T) {
	t.Parallel()
	forEachSeed(t, func(h *history) error {
		return h.beforeEachInput(func(a *allocator.Allocator, i int) error {
			unasked := a.Clone()
			for _, id := range waitingIn(a) {
				a.Why(id)
				a.Request(id)
			}
			for n := range a.Nodes("") {
				a.Node(n.Node)
			}
			a.Queues()
			a.WaitingByVerdict()
			if a.Due() != unasked.Due() {
				return fmt.Errorf("%+v is due, and %+v was", a.Due(), unasked.Due())
			}
			if h.horizon(i) < len(h.inputs) {
				return nil
			}
			return sameState(a, unasked)
		})
	})
}

func TestEveryUserIsAnswered(t *testing.T) {
	t.Parallel()
	forEachSeed(t, func(h *history) error {
		for i, in := range h.inputs {
			if len(answerOf(h.steps[i])) == 0 && !in.Kind.FromNode() && in.Kind != events.InputTick {
				return fmt.Errorf("input %d passes in silence", in.Seq)
			}
		}
		return nil
	})
}

func TestTickDecidesNothingUnlessDue(t *testing.T) {
	t.Parallel()
	forEachSeed(t, func(h *history) error {
		return h.beforeEachInput(func(a *allocator.Allocator, _ int) error {
			a = a.Clone()
			tick := func(at events.Time) []events.Decision {
				return a.Try(at, "", &events.Tick{})
			}
			now := a.Position().Time
			// A tick that preempts or moves a reservation may open the way to more, but not for ever.
			for ticks := 0; a.Due().Review && ticks < 10; ticks++ {
				tick(now)
			}
			due, latest := a.Due(), now+86_400_000
			if due.Review {
				return fmt.Errorf("ten ticks leave a review due")
			}
			for _, deadline := range []events.Time{due.Wait, due.NodeLoss} {
				if deadline != 0 {
					latest = min(latest, deadline-1)
				}
			}
			if step := tick(latest); latest >= now && len(step) > 0 {
				return fmt.Errorf("%+v is due, and a tick at %d decides %s", due, latest, asJSON(step))
			}
			return nil
		})
	})
}
