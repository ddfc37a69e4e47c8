package client

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/allot/allot/events"
)

// Retry is a new request for what an earlier one left undone.
type Retry struct {
	// Request is ready for [Client.Submit]. It has the earlier one's terms and payload, and an unused id such as "sweep-retry1".
	Request events.Request
	// Previous is the latest retry that there already is of the same work, if that is not the earlier request itself.
	Previous events.RequestID
	// Dropped has the dependencies that kept the earlier request from starting, can never be met, and have no retry to wait for instead.
	Dropped []events.Dependency
}

// PrepareRetry drafts a request for the indexes of another that have failed. If that has finished, it also takes
// those that were cancelled, dropped or skipped. A gang is retried whole. PrepareRetry changes nothing.
//
// Its error is an [*events.Error] if there is nothing to retry, if the payload is another user's, or if the log no longer has the request.
func (c *Client) PrepareRetry(ctx context.Context, id events.RequestID) (Retry, error) {
	earlier, err := c.readAttempt(ctx, id)
	if err != nil {
		return Retry{}, err
	}
	retry := Retry{Request: earlier.terms()}
	if err := earlier.chooseIndexes(&retry.Request); err != nil {
		return Retry{}, err
	}
	if retry.Request.Payload, err = c.payloadOf(ctx, earlier); err != nil {
		return Retry{}, err
	}
	latest, next, err := c.retriesOf(ctx, events.NewRequestID(c.name, localID(id)))
	if err != nil {
		return Retry{}, err
	}
	retry.Request.ID = localID(next)
	if latest != id {
		retry.Previous = latest
	}
	if earlier.blocked {
		err = c.carryConditions(ctx, earlier.accepted, &retry)
	}
	return retry, err
}

func localID(id events.RequestID) string { return strings.TrimPrefix(string(id), id.User()+"/") }

// payloadOf reads a payload from the log, since a history has none.
func (c *Client) payloadOf(ctx context.Context, earlier *attempt) (string, error) {
	id := earlier.accepted.Request
	if earlier.accepted.Digest == "" { // the digest is hidden just when the payload is
		return "", &events.Error{Code: events.CodeForbidden, Message: fmt.Sprintf("only %s may see the payload of %s, and so only %[1]s can retry it", id.User(), id)}
	}
	for d, err := range c.Decisions(ctx, events.DecisionsQuery{After: earlier.story.Accepted - 1, Topic: earlier.accepted.Topic(), Limit: 1}) {
		if err != nil {
			return "", err
		}
		if accepted, ok := d.Fact.(*events.Accepted); ok && d.N == earlier.story.Accepted {
			return accepted.Payload, nil
		}
		break
	}
	return "", termsNotKept(id)
}

func termsNotKept(id events.RequestID) error {
	return &events.Error{Code: events.CodeNotKept, Message: fmt.Sprintf("what %s asked for has been trimmed from the log; submit it anew", id)}
}

var retrySuffix = regexp.MustCompile(`-retry\d+$`)

// retriesOf returns the latest retry of some work, if it has one, and the id for the next.
func (c *Client) retriesOf(ctx context.Context, id events.RequestID) (latest, next events.RequestID, err error) {
	number, suffix := 0, retrySuffix.FindString(string(id))
	if suffix != "" {
		number, _ = strconv.Atoi(strings.TrimPrefix(suffix, "-retry"))
	}
	for {
		number++
		next = events.RequestID(strings.TrimSuffix(string(id), suffix) + "-retry" + strconv.Itoa(number))
		if _, err := c.Find(ctx, next); err != nil {
			return latest, next, unlessRefused(err)
		}
		latest = next
	}
}

// carryConditions has the retry of a request that was never unblocked wait for what is still ahead.
func (c *Client) carryConditions(ctx context.Context, accepted *events.Accepted, retry *Retry) error {
	if accepted.NotBefore > wallClock() {
		retry.Request.NotBefore = accepted.NotBefore
	}
	for _, after := range accepted.After {
		reply, err := c.Find(ctx, events.RequestID(after.Request))
		if unlessRefused(err) != nil {
			return err
		}
		if err != nil {
			retry.Dropped = append(retry.Dropped, after)
		} else if err := c.carryDependency(ctx, after, reply.Request, retry); err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) carryDependency(ctx context.Context, after events.Dependency, other events.RequestView, retry *Retry) error {
	waitFor := func(id events.RequestID, on events.Condition) {
		retry.Request.After = append(retry.Request.After, events.Dependency{Request: string(id), On: on})
	}
	live, failing := other.Outcome == "", other.Cancelling || cmp.Or(other.Tally, &events.Tally{}).Failed > 0
	switch {
	case live && (!failing || after.On != events.OnSuccess):
		waitFor(other.Request, after.On)
		return nil
	case live:
		waitFor(other.Request, events.OnAny)
	case after.On.Accepts(other.Outcome):
		return nil
	}
	// Work that needed another's success now needs the success of that one's retry.
	latest, _, err := c.retriesOf(ctx, other.Request)
	if latest != "" && after.On == events.OnSuccess {
		waitFor(latest, events.OnSuccess)
	} else {
		retry.Dropped = append(retry.Dropped, after)
	}
	return err
}
