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

// RetryOptions change what [Client.PrepareRetry] drafts.
type RetryOptions struct {
	// ID names the new request. With it, the indexes that earlier retries took run again too.
	ID string
	// After adds dependencies. With any, or with IgnoreAfter, those that can no longer be met are dropped.
	After       []events.Dependency
	IgnoreAfter bool
	// AnyNode lets the retry run on the nodes where the work failed.
	AnyNode bool
}

// Retry is a new request for what an earlier one left undone.
type Retry struct {
	// Request is ready for [Client.Submit]. It has the earlier one's terms and payload, and by default an unused id such as "sweep-retry1".
	Request events.Request
	// Avoids has the nodes that it keeps off, since the work failed there.
	Avoids []string
	// Dropped has the dependencies that can no longer be met, and that the options allowed it to drop.
	Dropped []events.Dependency
}

// PrepareRetry drafts a request for the indexes of another that have failed, and that no earlier retry took. If that request
// has finished, it also takes those that were cancelled, dropped or skipped. A gang is retried whole. PrepareRetry changes nothing.
//
// Its error is an [*events.Error] if there is nothing to retry, if the payload is another user's, or if the log no longer has
// the request. It is an [*UnmetError] if the work would start without something that it had to wait for.
func (c *Client) PrepareRetry(ctx context.Context, id events.RequestID, options RetryOptions) (Retry, error) {
	earlier, err := c.readAttempt(ctx, id)
	if err != nil {
		return Retry{}, err
	}
	indexes, err := earlier.toRetry()
	if err != nil {
		return Retry{}, err
	}
	retry := Retry{Request: earlier.accepted.Terms()}
	if retry.Request.Payload, err = c.payloadOf(ctx, earlier); err != nil {
		return Retry{}, err
	}
	if retry.Request.ID = options.ID; options.ID == "" {
		if retry.Request.ID, indexes, err = c.nextRetry(ctx, earlier, indexes); err != nil {
			return Retry{}, err
		}
	}
	earlier.setIndexes(&retry.Request, indexes)
	if earlier.blocked {
		if err := c.carryConditions(ctx, earlier.accepted, options, &retry); err != nil {
			return Retry{}, err
		}
	}
	retry.Request.After = append(retry.Request.After, options.After...)
	avoided := stopAvoiding(&retry.Request)
	if !options.AnyNode {
		err = c.avoidFailedNodes(ctx, &retry, earlier.suspects(indexes), avoided)
	}
	return retry, err
}

// nextRetry returns the id for a further retry, and those of the indexes that no retry has taken yet.
func (c *Client) nextRetry(ctx context.Context, earlier *attempt, indexes events.Indexes) (id string, untaken events.Indexes, err error) {
	retries, next, err := c.retriesOf(ctx, c.name, earlier)
	if err != nil {
		return "", untaken, err
	}
	takers, latest := takersOf(retries), earlier
	for index := range indexes.All() {
		if taker := takers[index]; taker == nil {
			untaken.Append(index)
		} else if taker.story.Accepted > latest.story.Accepted {
			latest = taker
		}
	}
	if untaken.Len() == 0 {
		err = nothingToRetry("%s has been retried already, as %s (%s); retry that for what it leaves undone, or give an --id to run the same indexes again",
			earlier.story.Request, latest.story.Request, cmp.Or(string(latest.story.Outcome), string(latest.story.State)))
	}
	return localID(next), untaken, err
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

// retriesOf returns a user's retries of the same work that came after an attempt, in order, and the id for the next.
func (c *Client) retriesOf(ctx context.Context, user string, earlier *attempt) (retries []*attempt, next events.RequestID, err error) {
	id := localID(earlier.story.Request)
	number, suffix := 0, retrySuffix.FindString(id)
	if suffix != "" {
		number, _ = strconv.Atoi(strings.TrimPrefix(suffix, "-retry"))
	}
	for {
		number++
		next = events.NewRequestID(user, strings.TrimSuffix(id, suffix)+"-retry"+strconv.Itoa(number))
		if _, err := c.Find(ctx, next); err != nil {
			return retries, next, unlessRefused(err)
		}
		retry, err := c.readAttempt(ctx, next)
		if unlessRefused(err) != nil {
			return nil, "", err
		}
		if err == nil && retry.story.Accepted > earlier.story.Accepted { // an older one retried other work with the same id
			retries = append(retries, retry)
		}
	}
}

// takersOf returns the last of the retries that has each index.
func takersOf(retries []*attempt) map[int]*attempt {
	takers := map[int]*attempt{}
	for _, retry := range retries {
		for index := range retry.indexes().All() {
			takers[index] = retry
		}
	}
	return takers
}
