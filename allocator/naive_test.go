package allocator_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/audit/checker"
	"github.com/allot/allot/test/naive"
)

func TestDecidesAsTheNaiveAllocator(t *testing.T) {
	t.Parallel()
	forEachSeed(t, func(h *history) error {
		model := naive.New()
		return h.beforeEachInput(func(a *allocator.Allocator, i int) error {
			if err := explainsAlike(a, model, i); err != nil {
				return err
			}
			return sameStep(h.inputs[i], unworded(h.steps[i]), model.Step(h.inputs[i]))
		})
	})
}

// explainsAlike compares the answers to why one request waits, which vetoes show only when they change.
func explainsAlike(a *allocator.Allocator, model *naive.Allocator, turn int) error {
	waiting := waitingIn(a)
	if len(waiting) == 0 {
		return nil
	}
	id := waiting[turn%len(waiting)]
	why, _ := a.Why(id)
	want, _ := model.Explain(id)
	return cmp.Or(sameJSON("why "+string(id), why.Explanation, want), foreseesAlike(why, model))
}

// foreseesAlike compares when a request's reservation should let it start, and what preemption would stop for it.
func foreseesAlike(why events.Why, model *naive.Allocator) error {
	start := cmp.Or(why.Reservation, &events.ReservationView{}).ExpectedStart
	if want := model.ExpectedStart(why.Request); start != want {
		return fmt.Errorf("%s is expected to start at %d, not at %d", why.Request, start, want)
	}
	preemption := cmp.Or(why.Preemption, &events.PreemptionOutlook{})
	helps := preemption.Prospect == events.ProspectPlanned
	if victims, want := model.Victims(why.Request); helps != want || preemption.Victims != victims {
		return fmt.Errorf("preemption for %s: got %+v, want %d victims, and helping to be %t", why.Request, preemption, victims, want)
	}
	return nil
}

func waitingIn(a *allocator.Allocator) (waiting []events.RequestID) {
	for _, r := range a.Requests(0) {
		if r.Pending > 0 {
			waiting = append(waiting, r.Request)
		}
	}
	return waiting
}

// unworded returns a step without the message of its rejection.
func unworded(step []events.Decision) []events.Decision {
	step = slices.Clone(step)
	for i, d := range step {
		if rejected, ok := d.Fact.(*events.Rejected); ok {
			bare := *rejected
			bare.Message, step[i].Fact = "", &bare
		}
	}
	return step
}

func check(c *checker.Checker, steps ...[]events.Decision) error {
	for _, d := range slices.Concat(steps...) {
		if err := c.Check(d); err != nil {
			return fmt.Errorf("input %d: %w", d.Cause, err)
		}
	}
	return nil
}

func TestSatisfiesTheChecker(t *testing.T) {
	t.Parallel()
	forEachSeed(t, func(h *history) error {
		a, c := allocator.New(), checker.New()
		for _, in := range h.inputs {
			step := a.Step(in)
			if err := cmp.Or(check(c, step), a.CheckSettled(step)); err != nil {
				return err
			}
		}
		return nil
	})
}
