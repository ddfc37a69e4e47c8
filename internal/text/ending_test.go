package text

import (
	"testing"

	"github.com/allot/allot/events"
)

func TestCutShortNamesTheCause(t *testing.T) {
	for want, r := range map[string]events.Released{
		"could not start (no disk)":               {Reason: events.ReleaseCompleted, ExitCode: 126, FailedToStart: true, Message: "no disk"},
		"was stopped at its time limit (max_run)": {Reason: events.ReleasePreempted, Overran: true},
		"was preempted":                           {Reason: events.ReleasePreempted},
		"was lost with its node soon after its start, 3 times running (max_losses)": {Reason: events.ReleaseLost, Losses: 3},
	} {
		r.Allocation, r.Node = "joe/a/2", "n1"
		replaced, exited := &events.Released{Reason: events.ReleaseLost, Requeued: true}, &events.Released{Reason: events.ReleaseCompleted, ExitCode: 1}
		first := events.Decisions{{Fact: replaced}, {Fact: exited}, {Fact: &r}}.FirstCutShort()
		if got := CutShort(first); got != "joe/a/2 on n1 "+want {
			t.Errorf("got %q, want it to end in %q", got, want)
		}
	}
}
