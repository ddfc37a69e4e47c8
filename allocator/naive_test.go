package allocator_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/checker"
	"github.com/allot/allot/internal/naive"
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
	var waiting []events.RequestID
	for _, r := range a.Requests(0) {
		if r.Pending > 0 {
			waiting = append(waiting, r.Request)
		}
	}
	if len(waiting) == 0 {
		return nil
	}
	id := waiting[turn%len(waiting)]
	why, _ := a.Why(id)
	want, _ := model.Explain(id)
	return sameJSON("why "+string(id), why.Explanation, want)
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

func newChecker() *checker.Checker {
	c := checker.New()
	c.Thorough = true
	return c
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
	forEachSeed(t, func(h *history) error { return check(newChecker(), h.steps...) })
}

// The properties prove nothing about a rule that no random log reaches.
func TestRandomLogsReachEveryRule(t *testing.T) {
	t.Parallel()
	reached := map[string]int{}
	for seed := uint64(1); seed <= 100; seed++ {
		for _, d := range slices.Concat(replay(seed, randomLog(seed)).steps...) {
			for _, feature := range featuresOf(d.Fact) {
				reached[string(d.Fact.Kind())+" "+feature]++
			}
		}
	}
	for kind, features := range map[events.Kind][]string{
		events.KindVetoed: {
			"never_fits", "limit", "delayed", "no_room", "more nodes help: false", "more nodes help: true",
			"queue_max", "user_limit", "app_limit", "strict_order",
			"partition", "dedicated", "constraint", "maintenance", "spread", "insufficient", "locality", "borrow_wait",
		},
		events.KindRejected: {
			"malformed", "unknown_key", "invalid", "too_large", "bad_subject", "not_found", "forbidden", "conflict", "queue_limit",
		},
		events.KindFinished:  {"cancelled", "timed_out", "failed", "lost", "completed"},
		events.KindReleased:  {"completed", "released", "cancelled", "lost"},
		events.KindAllocated: {"borrowed: true", "devices: 1", "devices: 2"},
		events.KindNodeLost:  {"none", "cordon", "remove"},

		events.KindUpdated: {""}, events.KindDropped: {""}, events.KindDuplicate: {""}, events.KindVetoCleared: {""},
		events.KindNodeChanged: {""}, events.KindConfigured: {""}, events.KindMarked: {""},
	} {
		for _, feature := range features {
			if times := reached[string(kind)+" "+feature]; times < 5 {
				t.Errorf("%s %s comes up only %d times", kind, feature, times)
			}
		}
	}
}

func featuresOf(fact events.Fact) []string {
	switch f := fact.(type) {
	case *events.Vetoed:
		features := []string{string(f.Verdict), fmt.Sprint("more nodes help: ", f.MoreNodesHelp)}
		for _, limit := range f.Limits {
			features = append(features, string(limit.Code))
		}
		for _, reason := range f.Reasons {
			features = append(features, string(reason.Code))
		}
		return features
	case *events.Rejected:
		return []string{string(f.Code)}
	case *events.Finished:
		return []string{string(f.Outcome)}
	case *events.Released:
		return []string{string(f.Reason)}
	case *events.Allocated:
		return []string{fmt.Sprint("borrowed: ", f.Borrowed), fmt.Sprint("devices: ", len(f.GPUs))}
	case *events.NodeLost:
		return []string{string(f.Maintenance)}
	}
	return []string{""}
}
