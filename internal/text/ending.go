package text

import (
	"fmt"

	"github.com/allot/allot/events"
)

// CutShort says which allocation ended its request's work early, and how.
func CutShort(r *events.Released) string {
	return fmt.Sprintf("%s%s on %s %s", r.Allocation, otherIndex(r), r.Node, HowItEnded(r))
}

// HowItEnded completes a sentence that starts with an allocation's name.
func HowItEnded(r *events.Released) string {
	switch {
	case r.FailedToStart:
		return "could not start" + inBrackets(r.Message)
	case r.Overran:
		return AtTimeLimit
	case r.Reason == events.ReleaseCompleted:
		return fmt.Sprint("exited with ", r.ExitCode)
	case r.Losses > 1:
		return fmt.Sprintf("was lost with its node soon after its start, %d times running%s", r.Losses, Pick(r.Requeued, "", " (max_losses)"))
	case r.Losses == 1 && !r.Requeued: // the release does not tell which of the two it was
		return "was lost with its node soon after its start (max_losses is 1, or requeue is off)"
	}
	return "was " + string(r.Reason)
}

// Ending says why a request was skipped, or which allocation spoilt it. It is empty if neither happened.
func Ending(because events.RequestID, e events.Ending) string {
	return Safe(clauses("; ", skipCause(because), Failure(e)))
}

// Failure says which allocation spoilt a request, and how. It is empty if none did.
func Failure(e events.Ending) string {
	if e.Reason == "" {
		return ""
	}
	how := "was " + words(e.Reason)
	switch {
	case e.Reason == events.EndFailedToStart:
		how = "could not start" + inBrackets(e.Message)
	case e.Reason == events.EndMaxRun:
		how = AtTimeLimit
	case e.Reason == events.EndMaxLosses:
		how = "was lost with its node soon after its start, too many times running (max_losses)"
	case e.ExitCode != nil:
		how = fmt.Sprint("exited with ", *e.ExitCode)
	}
	return fmt.Sprintf("%s on %s %s", e.Allocation, e.Node, how)
}

// outcomeCell is an outcome, with the cause of a failure in a word or two.
func outcomeCell(outcome events.Outcome, e events.Ending) string {
	cause := Pick(string(e.Reason) == string(outcome), "", string(e.Reason))
	if e.Reason == events.EndExited && e.ExitCode != nil {
		cause = fmt.Sprint("exit ", *e.ExitCode)
	}
	return words(outcome) + inBrackets(cause)
}

// AtTimeLimit is how an allocation ended that reached its max_run.
const AtTimeLimit = "was stopped at its time limit (max_run)"

func otherIndex(r *events.Released) string {
	return Pick(hasOtherIndex(r.Allocation, r.Index), " (index "+indexText(r.Index)+")", "")
}
