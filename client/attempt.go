package client

import (
	"cmp"
	"context"
	"fmt"

	"github.com/allot/allot/events"
)

// attempt is a request that is to be retried, as its history tells it.
type attempt struct {
	story events.Story
	// accepted has the count, the priority and the max_running of the last update. Its count includes the dropped allocations.
	accepted *events.Accepted
	dropped  int
	// updatedBy is the input of the last update.
	updatedBy uint64
	// blocked is true if its after and not_before were never met.
	blocked bool
	// done says, for each index that has ended for good, whether it completed or its owner released it.
	done map[int]bool
}

func (c *Client) readAttempt(ctx context.Context, id events.RequestID) (*attempt, error) {
	history, err := c.History(ctx, events.HistoryQuery{Request: id})
	if err != nil {
		return nil, err
	}
	if history.State == events.PhaseRejected {
		return nil, nothingToRetry("%s was rejected, and never ran; submit it anew", id)
	}
	a := &attempt{story: history.Story, done: map[int]bool{}}
	for _, d := range history.Decisions {
		if accepted, ok := d.Fact.(*events.Accepted); ok {
			a.accepted, a.blocked = accepted, accepted.Blocked
		} else if a.accepted != nil {
			a.apply(d)
		}
	}
	if a.accepted == nil {
		return nil, termsNotKept(id)
	}
	return a, nil
}

func (a *attempt) apply(d events.Decision) {
	switch f := d.Fact.(type) {
	case *events.Dropped:
		a.dropped += f.Count
	case *events.Updated:
		// An update's count leaves out what was dropped, and a rise asks for that again.
		a.dropped = max(0, min(a.dropped, a.accepted.Count-f.Count))
		a.accepted.Count, a.accepted.Priority, a.updatedBy = f.Count+a.dropped, f.Priority, d.Cause
		a.accepted.MaxRunning = *cmp.Or(f.MaxRunning, &a.accepted.MaxRunning)
	case *events.Unblocked:
		a.blocked = false
	case *events.Released:
		surplus := f.Reason == events.ReleaseReleased && d.Cause == a.updatedBy
		if !f.Requeued && f.Reason != events.ReleaseCancelled && !surplus {
			// An earlier release gave no indexes, so there they follow the order in which the allocations ended.
			a.done[*cmp.Or(f.Index, new(len(a.done)))] = f.Reason == events.ReleaseReleased ||
				f.Reason == events.ReleaseCompleted && f.ExitCode == 0 && !f.Overran
		}
	}
}

// terms returns the request without its id, its indexes, its payload and its conditions.
func (a *attempt) terms() events.Request {
	r := a.accepted
	terms := events.Request{
		Resources: r.Resources, Queue: r.Queue, App: r.App, Priority: r.Priority, Partition: r.Partition, Constraints: r.Constraints,
		Prefer: r.Prefer, Gang: r.Gang, Estimate: r.Estimate, MaxWait: r.MaxWait, MaxRunning: r.MaxRunning, Retries: r.Retries,
		MaxRun: r.MaxRun, RequeueAtMaxRun: r.RequeueAtMaxRun, Grace: r.Grace, Labels: r.Labels,
	}
	if !r.Requeue {
		terms.Requeue = new(false)
	}
	return terms
}

func (a *attempt) chooseIndexes(retry *events.Request) error {
	id, finished := a.accepted.Request, a.story.State == events.PhaseFinished
	undone := a.undone(finished)
	switch {
	case !finished && a.accepted.Gang:
		return nothingToRetry("%s is a gang that has not finished, and a gang is retried whole", id)
	case !finished && undone.Len() == 0:
		return nothingToRetry("nothing of %s has failed so far, and it is still %s", id, a.story.State)
	case a.story.Outcome == events.OutcomeCompleted || undone.Len() == 0 && !a.accepted.Gang:
		return nothingToRetry("nothing of %s failed, so there is nothing to retry", id)
	case a.accepted.Gang && a.accepted.Indexes == "":
		retry.Count = a.accepted.Count
	case a.accepted.Gang:
		retry.Indexes = a.accepted.Indexes
	case a.accepted.Count > 1 || undone.String() != "0":
		retry.Indexes = undone.String()
	}
	return nil
}

// undone returns the indexes that failed and, with unrun, those that never ended.
func (a *attempt) undone(unrun bool) (undone events.Indexes) {
	// After an update has lowered the count, only the lowest of the indexes that never ended are still wanted.
	wanted, last := 0, -1
	if unrun {
		wanted = a.accepted.Count - len(a.done)
	}
	for index := range a.done {
		last = max(last, index)
	}
	all, _ := events.ParseIndexes(cmp.Or(a.accepted.Indexes, fmt.Sprint("0-", events.MaxCount-1)))
	for index := range all.All() {
		switch done, ended := a.done[index]; {
		case index > last && wanted <= 0:
			return undone
		case ended && !done:
			undone.Append(index)
		case !ended && wanted > 0:
			undone.Append(index)
			wanted--
		}
	}
	return undone
}

func nothingToRetry(format string, args ...any) error {
	return &events.Error{Code: events.CodeInvalid, Message: fmt.Sprintf(format, args...)}
}
