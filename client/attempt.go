package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"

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
	// failedOn has the nodes on which each index failed, and succeededOn those on which any exited with 0.
	failedOn    map[int][]string
	succeededOn map[string]bool
}

func (c *Client) readAttempt(ctx context.Context, id events.RequestID) (*attempt, error) {
	history, err := c.History(ctx, events.HistoryQuery{Request: id})
	if err != nil {
		return nil, err
	}
	if history.State == events.PhaseRejected {
		return nil, nothingToRetry("%s was rejected, and never ran; submit it anew", id)
	}
	a := &attempt{story: history.Story, done: map[int]bool{}, failedOn: map[int][]string{}, succeededOn: map[string]bool{}}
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
		// An earlier release gave no indexes, so there they follow the order in which the allocations ended.
		index := *cmp.Or(f.Index, new(len(a.done)))
		succeeded := f.Reason == events.ReleaseCompleted && f.ExitCode == 0 && !f.Overran
		if succeeded {
			a.succeededOn[f.Node] = true
		} else if f.Overran || f.Reason == events.ReleaseCompleted {
			a.failedOn[index] = append(a.failedOn[index], f.Node)
		}
		surplus := f.Reason == events.ReleaseReleased && d.Cause == a.updatedBy
		if !f.Requeued && f.Reason != events.ReleaseCancelled && !surplus {
			a.done[index] = succeeded || f.Reason == events.ReleaseReleased
		}
	}
}

// suspects returns the nodes on which some of the indexes failed, and nothing succeeded.
func (a *attempt) suspects(indexes events.Indexes) (nodes []string) {
	for index := range indexes.All() {
		nodes = append(nodes, a.failedOn[index]...)
	}
	return slices.DeleteFunc(union(nodes), func(node string) bool { return a.succeededOn[node] })
}

// indexes returns all that the request asked for.
func (a *attempt) indexes() events.Indexes {
	all, _ := events.ParseIndexes(cmp.Or(a.accepted.Indexes, fmt.Sprint("0-", a.accepted.Count-1)))
	return all
}

// toRetry returns the indexes that a retry should run, or why there are none.
func (a *attempt) toRetry() (none events.Indexes, err error) {
	id, finished := a.accepted.Request, a.story.State == events.PhaseFinished
	undone := a.undone(finished)
	switch {
	case !finished && a.accepted.Gang:
		return none, nothingToRetry("%s is a gang that has not finished, and a gang is retried whole", id)
	case !finished && undone.Len() == 0:
		return none, nothingToRetry("nothing of %s has failed so far, and it has not finished", id)
	case a.story.Outcome == events.OutcomeCompleted || undone.Len() == 0 && !a.accepted.Gang:
		return none, nothingToRetry("nothing of %s failed, so there is nothing to retry", id)
	case a.accepted.Gang:
		return a.indexes(), nil
	}
	return undone, nil
}

func (a *attempt) setIndexes(retry *events.Request, indexes events.Indexes) {
	switch {
	case a.accepted.Gang && a.accepted.Indexes == "":
		retry.Count = a.accepted.Count
	case a.accepted.Count > 1 || indexes.String() != "0":
		retry.Indexes = indexes.String()
	}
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
