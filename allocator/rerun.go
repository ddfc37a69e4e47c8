package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

const (
	// mostFailedStarts is how often an index that failed to start is tried elsewhere without using a retry.
	mostFailedStarts = 2
	// failedStartCode is the exit code of a failed start for which the node gave none. Shells use it for a command that cannot be run.
	failedStartCode = 126
	// soonLostMillis is how soon after its start the loss of a node counts against an allocation, unless node_timeout is too long for that.
	soonLostMillis = 10 * 60_000
	// How long a failed index waits for another node. Work that ran for a while casts little doubt on its node, which should not stand idle.
	avoidMillis, avoidAfterQuickFailureMillis = 10 * 60_000, 24 * 3_600_000
)

// decideRerun fills in whether an allocation is replaced. The first member of a gang that fails or is interrupted
// settles that for all the members that end after it.
func (a *Allocator) decideRerun(r *state.Request, task state.Task, fact *events.Released) {
	gangHasFailed := r.Gang && r.Outcome != events.OutcomeCompleted
	if r.Cancelling || fact.Reason == events.ReleaseCancelled || gangHasFailed {
		return
	}
	switch most := *a.s.Policy.MaxLosses; {
	case r.Gang && r.Missing() > 0:
		fact.Requeued = r.Requeue || r.Restarts()
	case fact.FailedToStart && task.FailedStarts < mostFailedStarts && a.fit.HasOtherNode(r, append(slices.Clone(task.FailedOn), fact.Node)):
		fact.Requeued, fact.AvoidUntil = true, a.avoidUntil(r, task, fact)
	case fact.Overran || fact.Reason == events.ReleaseCompleted && fact.ExitCode != 0:
		if task.Retries < r.Retries {
			fact.Requeued, fact.Retry, fact.AvoidUntil = true, task.Retries+1, a.avoidUntil(r, task, fact)
		}
	case most == 0 || fact.Losses < most:
		fact.Requeued = r.Requeue && interrupted(fact.Reason)
	}
}

// avoidUntil keeps the wait short once the work itself is the likelier cause, so that a typo does not take days to fail on a busy cluster.
func (a *Allocator) avoidUntil(r *state.Request, task state.Task, failure *events.Released) events.Time {
	shape := a.s.Shape(r.Shape)
	// Its own allocations may bar the other nodes for good, and in a strict leaf it holds up everyone.
	mayWait := !shape.Spreads && len(shape.Same) == 0 && !rules.InStrictLeaf(a.s, r)
	if mayWait && a.failedAtOnce(failure) && !slices.Contains(task.FailedOn, failure.Node) && !a.failsEverywhere(r) {
		return a.s.Now + avoidAfterQuickFailureMillis
	}
	return a.s.Now + avoidMillis
}
