package client

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/allot/allot/events"
)

const (
	// followEvery bounds how late a decision is seen when its hint is lost.
	followEvery = 5 * time.Second
	// pollEvery does so when permissions deny the hints, as they do for topics with others' payloads.
	pollEvery = 500 * time.Millisecond
)

// ErrTrimmed marks an error that means decisions were trimmed from the log before they
// could be read, so that asking again cannot help. The error is also an
// [*events.Error] with [events.CodeNotKept], which names the earliest that is kept.
//
// A service should then read the present from the views, as with [Views.Demand] or
// [Views.Requests], and follow on from there. One that can do without what is
// gone follows after 0.
var ErrTrimmed = errors.New("decisions were missed")

// Follow yields every decision on a topic after the one numbered after, in
// order and once each: first those that are stored, then the rest as they are
// made. A topic is a subject less "<cluster>.out.", or the start of one, such
// as "veto" or "allocation.*.n1"; "" is all of them.
//
// After 0 it starts at the earliest decision that the log keeps. It keeps its
// place in the whole log, so a topic may stay quiet for any length of time.
//
// It ends by yielding an error, which is the context's once that is done, and
// [ErrTrimmed] if the log was trimmed past its place.
func (c *Client) Follow(ctx context.Context, topic string, after uint64) iter.Seq2[events.Decision, error] {
	return func(yield func(events.Decision, error) bool) {
		if err := c.follow(ctx, events.DecisionsQuery{Topic: topic, After: after}, yield); err != nil {
			yield(events.Decision{}, err)
		}
	}
}

func (c *Client) follow(ctx context.Context, q events.DecisionsQuery, yield func(events.Decision, error) bool) error {
	return c.followOn(ctx, patternsOf(q.Topic), q, yield)
}

// followOn takes its hints from the patterns.
func (c *Client) followOn(ctx context.Context, patterns []string, q events.DecisionsQuery, yield func(events.Decision, error) bool) error {
	if err := events.CheckQuery(&q); err != nil {
		return err
	}
	news, err := c.link.listen(patterns...)
	if err != nil {
		return err
	}
	defer news.close()
	for first := true; ; first = false {
		var page *events.DecisionsReply
		err := c.link.outlast(ctx, func() (err error) {
			page, err = c.nextDecisions(ctx, &q)
			return err
		})
		if err != nil {
			return err
		}
		if page.Trimmed != nil && !first { // its place was the start of an empty log
			return trimmedThrough(page.Trimmed)
		}
		for _, d := range page.Decisions {
			if !yield(d, nil) {
				return nil
			}
		}
		if !page.More {
			news.wait(ctx, c.link.followInterval())
		}
	}
}

func (l *link) followInterval() time.Duration {
	if denied(l.conn.LastError()) {
		return pollEvery
	}
	return followEvery
}

// nextDecisions returns a page, and moves q past it.
func (c *Client) nextDecisions(ctx context.Context, q *events.DecisionsQuery) (*events.DecisionsReply, error) {
	page, err := ask[*events.DecisionsReply](ctx, c.Views, q)
	if hasCode(err, events.CodeNotKept) {
		return nil, fmt.Errorf("%w: %w", ErrTrimmed, err)
	}
	if err != nil {
		return nil, err
	}
	if page.N < q.After {
		return nil, &events.Error{Code: events.CodeConflict, Message: fmt.Sprintf(
			"cannot follow on from decision %d: this cluster's log ends at %d", q.After, page.N)}
	}
	q.After = page.N
	return page, nil
}

func trimmedThrough(opening *events.Moment) error {
	return fmt.Errorf("%w: %w", ErrTrimmed, &events.Error{Code: events.CodeNotKept, Message: fmt.Sprintf(
		"the log is trimmed through decision %d, and is kept from decision %d on", opening.N, opening.N+1)})
}

// Wait waits until a request has ended, and returns how. It also knows one that ended in the last hour.
func (c *Client) Wait(ctx context.Context, id events.RequestID) (events.Outcome, error) {
	for {
		// After a trim, the present says whether it ended meanwhile.
		if outcome, err := c.waitFromNow(ctx, id); !errors.Is(err, ErrTrimmed) {
			return outcome, err
		}
	}
}

func (c *Client) waitFromNow(ctx context.Context, id events.RequestID) (events.Outcome, error) {
	var now *events.RequestReply
	err := c.link.outlast(ctx, func() (err error) {
		now, err = ask[*events.RequestReply](ctx, c.Views, &events.RequestQuery{Request: id, Limit: 1})
		return err
	})
	if err != nil {
		return "", err
	}
	outcome := now.Request.Outcome
	if outcome != "" {
		return outcome, nil
	}
	q := events.DecisionsQuery{Topic: (&events.Finished{Request: id}).Topic(), After: now.N}
	err = c.follow(ctx, q, func(d events.Decision, _ error) bool {
		if finished, ok := d.Fact.(*events.Finished); ok && finished.Request == id {
			outcome = finished.Outcome
		}
		return outcome == ""
	})
	return outcome, err
}

// FollowOwn is [Client.Follow] for the request, allocation and veto topics of the client's own name, in one order.
func (c *Client) FollowOwn(ctx context.Context, after uint64) iter.Seq2[events.Decision, error] {
	token := events.Token(c.name)
	patterns := []string{"request." + token, "allocation." + token + ".>", "veto." + token}
	return func(yield func(events.Decision, error) bool) {
		if err := c.followOn(ctx, patterns, events.DecisionsQuery{Topic: c.ownTopic(), After: after}, yield); err != nil {
			yield(events.Decision{}, err)
		}
	}
}
