package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/allot/allot/events"
)

// Wait blocks until a request has ended, and returns its outcome. It returns at once for one that has ended, as far back as the log is kept.
func (c *Client) Wait(ctx context.Context, id events.RequestID) (events.Outcome, error) {
	finished, err := c.waitUntilFinished(ctx, id)
	return finished.Outcome, err
}

// WaitResult is [Client.Wait] with the exit code, and the rest of how the request ended.
func (c *Client) WaitResult(ctx context.Context, id events.RequestID) (events.Finished, error) {
	finished, err := c.waitUntilFinished(ctx, id)
	if err == nil && finished.Outcome == events.OutcomeFailed && finished.Reason == "" {
		err = c.findExit(ctx, &finished)
	}
	return finished, err
}

func (c *Client) waitUntilFinished(ctx context.Context, id events.RequestID) (events.Finished, error) {
	for {
		// After a trim, start again from the current state, which shows whether the request ended meanwhile.
		if finished, err := c.waitFromNow(ctx, id); !errors.Is(err, ErrTrimmed) {
			return finished, err
		}
	}
}

// findExit looks in the history for a failure under rules 1, which kept no record of it for the finished decision.
func (c *Client) findExit(ctx context.Context, finished *events.Finished) error {
	return c.link.retryThroughOutage(ctx, func() error {
		history, err := c.History(ctx, events.HistoryQuery{Request: finished.Request})
		if err != nil {
			return unlessRefused(err) // the outcome stands, though its decisions have been trimmed
		}
		for _, d := range history.Decisions {
			if r, ok := d.Fact.(*events.Released); ok && r.Reason == events.ReleaseCompleted && r.ExitCode != 0 {
				finished.Ending = events.Ending{Allocation: r.Allocation, Node: r.Node, Reason: events.EndExited, ExitCode: &r.ExitCode}
				break
			}
		}
		return nil
	})
}

func (c *Client) waitFromNow(ctx context.Context, id events.RequestID) (events.Finished, error) {
	var now *events.RequestReply
	err := c.link.retryThroughOutage(ctx, func() (err error) {
		now, err = c.Find(ctx, id)
		return err
	})
	if err != nil {
		return events.Finished{}, err
	}
	finished := events.Finished{Request: id, Outcome: now.Request.Outcome, Tally: now.Request.Tally, Because: now.Request.Because, Ending: now.Request.Ending}
	if finished.Outcome != "" {
		return finished, nil
	}
	q := events.DecisionsQuery{Topic: finished.Topic(), After: now.N}
	err = c.follow(ctx, patternsOf(q.Topic), q, func(d events.Decision, _ error) bool {
		if fact, ok := d.Fact.(*events.Finished); ok && fact.Request == id {
			finished = *fact
		}
		return finished.Outcome == ""
	})
	return finished, err
}

// Find is like [Views.Request] without the allocations, and also knows requests that finished over an hour ago, as far back as the log is kept.
func (v Views) Find(ctx context.Context, id events.RequestID) (*events.RequestReply, error) {
	reply, unknown := ask[*events.RequestReply](ctx, v, &events.RequestQuery{Request: id, Limit: 1})
	if unknown == nil {
		reply.Allocations, reply.Next = nil, ""
	}
	if !hasCode(unknown, events.CodeNotFound) {
		return reply, unknown
	}
	story, err := v.story(ctx, id)
	switch {
	case hasCode(err, events.CodeNotKept): // callers have always got not_found for a request that is not known
		return nil, &events.Error{Code: events.CodeNotFound, Message: err.Error()}
	case hasCode(err, events.CodeNotFound) || unlessRefused(err) != nil:
		return nil, err
	case err == nil && story.State == events.PhaseRejected:
		return nil, &events.Error{Code: events.CodeNotFound, Message: fmt.Sprintf("%s was rejected, and never ran", id)}
	case err != nil || story.Outcome == "":
		return nil, unknown
	}
	return &events.RequestReply{Moment: story.Moment, Request: events.RequestView{
		Request: id, State: story.State, Outcome: story.Outcome, Queue: story.Queue, Tally: story.Tally, Because: story.Because, Ending: story.Ending,
	}}, nil
}
