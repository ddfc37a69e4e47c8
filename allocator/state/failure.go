package state

import "github.com/allot/allot/events"

// noteFailure keeps the first of the worst releases that were not replaced, for the request's finished decision.
func (r *Request) noteFailure(fact *events.Released) {
	reason := r.endReason(fact)
	if reason == "" || r.Failure != nil && !isWorse(reason.Outcome(), r.Failure.Reason.Outcome()) {
		return
	}
	r.Failure = &events.Ending{Allocation: fact.Allocation, Node: fact.Node, Reason: reason, Message: fact.Message}
	if reason == events.EndExited || reason == events.EndFailedToStart {
		r.Failure.ExitCode = new(fact.ExitCode)
	}
}

func (r *Request) endReason(fact *events.Released) events.EndReason {
	switch outcome := outcomeOf(fact); {
	case outcome == events.OutcomeCompleted || outcome == events.OutcomeCancelled:
		return ""
	case fact.Overran:
		return events.EndMaxRun
	case fact.FailedToStart:
		return events.EndFailedToStart
	case outcome == events.OutcomeFailed:
		return events.EndExited
	case outcome == events.OutcomePreempted:
		return events.EndPreempted
	case fact.Losses > 0 && r.Requeue:
		return events.EndMaxLosses
	}
	return events.EndLost
}

// EndingOf explains an outcome, given the request's failure, which may be nil.
func EndingOf(outcome events.Outcome, failure *events.Ending) events.Ending {
	switch {
	case outcome == events.OutcomeCompleted:
		return events.Ending{ExitCode: new(0)}
	case failure != nil:
		return *failure
	}
	return events.Ending{}
}
