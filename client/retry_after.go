package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/allot/allot/events"
)

// UnmetError says that a retry would start without something that the earlier request had to wait for.
type UnmetError struct {
	Request events.RequestID
	After   events.Dependency
	// RetryFirst is the request to retry before this one. It is empty if no retry can meet the dependency.
	RetryFirst events.RequestID
}

func (e *UnmetError) Error() string {
	if e.RetryFirst == "" {
		return fmt.Sprintf("%s was to run after %s:%s, which can no longer come true", e.Request, e.After.Request, e.After.On)
	}
	return fmt.Sprintf("%s needs the success of %s; retry %s first", e.Request, e.After.Request, e.RetryFirst)
}

// carryConditions has the retry of a request that was never unblocked wait for what is still ahead.
func (c *Client) carryConditions(ctx context.Context, accepted *events.Accepted, options RetryOptions, retry *Retry) error {
	if accepted.NotBefore > wallClock() {
		retry.Request.NotBefore = accepted.NotBefore
	}
	for _, after := range accepted.After {
		ahead, err := c.stillAhead(ctx, after)
		if unmet, ok := errors.AsType[*UnmetError](err); ok {
			if options.IgnoreAfter || len(options.After) > 0 {
				retry.Dropped = append(retry.Dropped, after)
				continue
			}
			unmet.Request, unmet.After, unmet.RetryFirst = accepted.Request, after, c.firstToRetry(ctx, unmet.RetryFirst)
		}
		if err != nil {
			return err
		}
		retry.Request.After = append(retry.Request.After, ahead...)
	}
	return nil
}

// stillAhead returns what to wait for in place of a dependency, or an [*UnmetError] that has only its RetryFirst.
func (c *Client) stillAhead(ctx context.Context, after events.Dependency) ([]events.Dependency, error) {
	reply, err := c.Find(ctx, events.RequestID(after.Request))
	switch {
	case err != nil:
		return nil, cmp.Or[error](unlessRefused(err), &UnmetError{})
	case reply.Request.Outcome == "":
		return []events.Dependency{after}, nil
	case after.On.Accepts(reply.Request.Outcome):
		return nil, nil
	case after.On != events.OnSuccess:
		return nil, &UnmetError{}
	}
	return c.retriesAhead(ctx, reply.Request.Request)
}

// retriesAhead returns the live retries that must succeed for all the work of a finished request to be done.
func (c *Client) retriesAhead(ctx context.Context, id events.RequestID) (ahead []events.Dependency, err error) {
	failed, err := c.readAttempt(ctx, id)
	if err != nil {
		return nil, cmp.Or[error](unlessRefused(err), &UnmetError{})
	}
	indexes, err := failed.toRetry()
	if err != nil {
		return nil, &UnmetError{}
	}
	retries, _, err := c.retriesOf(ctx, id.User(), failed)
	if err != nil {
		return nil, err
	}
	takers := takersOf(retries)
	for index := range indexes.All() {
		switch taker := takers[index]; {
		case taker == nil:
			return nil, &UnmetError{RetryFirst: id}
		case taker.story.Outcome == "":
			if after := (events.Dependency{Request: string(taker.story.Request), On: events.OnSuccess}); !slices.Contains(ahead, after) {
				ahead = append(ahead, after)
			}
		case taker.story.Outcome != events.OutcomeCompleted && (taker.accepted.Gang || !taker.done[index]):
			return nil, &UnmetError{RetryFirst: taker.story.Request}
		}
	}
	return ahead, nil
}

// mostStagesFollowed bounds the queries that go into one message.
const mostStagesFollowed = 100

// firstToRetry follows skipped stages back to the first whose retry would not be refused in turn.
func (c *Client) firstToRetry(ctx context.Context, id events.RequestID) events.RequestID {
	for stages := 0; id != "" && stages < mostStagesFollowed; stages++ {
		reply, err := c.Find(ctx, id)
		if err != nil || reply.Request.Because == "" {
			break
		}
		_, err = c.retriesAhead(ctx, reply.Request.Because)
		unmet, ok := errors.AsType[*UnmetError](err)
		if !ok || unmet.RetryFirst == "" {
			break
		}
		id = unmet.RetryFirst
	}
	return id
}
