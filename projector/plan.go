package projector

import (
	"cmp"
	"context"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// plan submits the request to a clone of the allocator, and reports what happened.
func plan(ctx context.Context, trial *allocator.Allocator, q *events.PlanQuery, asker string) (events.Reply, error) {
	user, request := cmp.Or(q.User, asker), q.Planned()
	if user == "" {
		return nil, refuse(events.CodeInvalid, "user: required, where it is not known who asks")
	}
	reply := &events.PlanReply{Moment: momentOf(trial), Request: events.NewRequestID(user, request.ID), Preempts: []events.Preempting{}}
	var retry *allocator.Allocator
	if request.MaxWait != nil && *request.MaxWait == 0 {
		retry = trial.Clone()
	}
	decisions := trial.Try(reply.Time, user, request)
	if dropped := summarize(reply, decisions, asker); dropped && retry != nil {
		// A dropped request has no explanation, so submit it again without max_wait and explain why it waits.
		request.MaxWait = nil
		retry.Try(reply.Time, user, request)
		why, _ := retry.Why(reply.Request)
		why.Preemption, reply.Why = nil, &why
		why.Forecast = &events.Forecast{AsOf: reply.Time, NoStart: events.NoStartDropped, DroppedAt: reply.Time}
	} else if why, _ := trial.Why(reply.Request); reply.Rejected == nil && why.State == events.PhaseWaiting {
		victims := forecastOn(ctx, trial, &why)
		reply.Why, reply.Preempts = &why, append(reply.Preempts, victims[:rowsThatFit(victims, 0, pageBytes*3/4)]...)
		reply.PreemptsLeftOut = len(victims) - len(reply.Preempts)
	} else if reply.Rejected == nil && why.Outcome == events.OutcomeSkipped {
		reply.Why = &why
	}
	return reply, nil
}

// summarize fills in the reply from a step's decisions, and reports whether any of the request was dropped.
func summarize(reply *events.PlanReply, decisions []events.Decision, asker string) (dropped bool) {
	for i, d := range decisions {
		switch fact := d.Fact.(type) {
		case *events.Rejected:
			reply.Rejected = &events.Refusal{Code: fact.Code, Message: fact.Message}
		case *events.Dropped:
			dropped = dropped || fact.Request == reply.Request
		case *events.Allocated:
			if fact.Request == reply.Request {
				reply.Starts++
			}
		}
		decisions[i] = shownTo(asker, d)
	}
	reply.Decisions = decisions[:rowsThatFit(decisions, 0, pageBytes/2)]
	reply.DecisionsLeftOut = len(decisions) - len(reply.Decisions)
	return dropped
}
