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

// AtTimeLimit is how an allocation ended that reached its max_run.
const AtTimeLimit = "was stopped at its time limit (max_run)"

func otherIndex(r *events.Released) string {
	return Pick(hasOtherIndex(r.Allocation, r.Index), " (index "+indexText(r.Index)+")", "")
}
