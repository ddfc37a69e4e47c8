package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/allot/allot/events"
)

// rememberedFor is a little under the hour for which the allocator knows a finished request, to leave time for sending.
const rememberedFor = events.Duration(59 * time.Minute)

// dependencies settles the dependencies that the allocator has forgotten, by looking them up in the history.
type dependencies struct {
	views Views
	// now is when the requests will be decided, if that is later than the log's last input.
	now   events.Time
	found map[events.RequestID]dependency
}

// dependency is what is known of a request that another names.
type dependency struct {
	// remembered is true if the allocator knows it. Otherwise outcome is from the history, and is empty if that has none.
	remembered bool
	outcome    events.Outcome
}

func newDependencies(views Views, now events.Time) *dependencies {
	return &dependencies{views: views, now: now, found: map[events.RequestID]dependency{}}
}

func wallClock() events.Time { return events.Time(time.Now().UnixMilli()) }

// settle returns a user's request without the forgotten dependencies that are met. One that is not met gives an
// [*events.Error]. One that the history lacks too is left for the allocator to reject.
func (d *dependencies) settle(ctx context.Context, user string, request *events.Request) (*events.Request, error) {
	id, forgotten := events.NewRequestID(user, request.ID), false
	if len(request.After) > events.MaxDependencies {
		return request, nil
	}
	for _, after := range request.After {
		found, err := d.lookUp(ctx, after.Of(user))
		if err != nil {
			return nil, err
		}
		forgotten = forgotten || !found.remembered
	}
	settled, err := request, error(nil)
	if forgotten {
		settled, err = d.withoutForgotten(ctx, id, *request)
	}
	if err == nil {
		d.found[id] = dependency{remembered: true} // later requests of the same call may name it
	}
	return settled, err
}

func (d *dependencies) withoutForgotten(ctx context.Context, id events.RequestID, request events.Request) (*events.Request, error) {
	// A request that is sent again must have the dependencies that it was accepted with, or its id would conflict.
	sentBefore, err := d.acceptedWith(ctx, id)
	if err != nil {
		return nil, err
	}
	given := request.After
	request.After = nil
	for _, after := range given {
		other, on := after.Of(id.User()), cmp.Or(after.On, events.OnSuccess)
		switch found := d.found[other]; {
		case found.remembered || sentBefore[other] || found.outcome == "" && sentBefore == nil:
			request.After = append(request.After, after)
		case found.outcome != "" && !on.Accepts(found.outcome):
			return nil, &events.Error{Code: events.CodeInvalid, Request: id, Message: fmt.Sprintf(
				"after: %s finished long ago with the outcome %s, so a request that waits for its %s could never start", other, found.outcome, on)}
		}
	}
	return &request, nil
}

// acceptedWith returns the dependencies of a request that the allocator knows. It returns nil for any other.
func (d *dependencies) acceptedWith(ctx context.Context, id events.RequestID) (map[events.RequestID]bool, error) {
	if own, err := d.ask(ctx, id); err != nil || !own.remembered {
		return nil, err
	}
	history, err := d.views.History(ctx, events.HistoryQuery{Request: id})
	if err != nil {
		return nil, unlessRefused(err)
	}
	at := slices.IndexFunc(history.Decisions, func(d events.Decision) bool { return d.N == history.Accepted })
	if at < 0 {
		return nil, nil
	}
	named := map[events.RequestID]bool{}
	for _, after := range history.Decisions[at].Fact.(*events.Accepted).After {
		named[after.Of(id.User())] = true
	}
	return named, nil
}

func (d *dependencies) lookUp(ctx context.Context, id events.RequestID) (found dependency, err error) {
	found, known := d.found[id]
	if !known {
		if found, err = d.ask(ctx, id); err == nil {
			d.found[id] = found
		}
	}
	return found, err
}

func (d *dependencies) ask(ctx context.Context, id events.RequestID) (dependency, error) {
	view, err := ask[*events.RequestReply](ctx, d.views, &events.RequestQuery{Request: id, Limit: 1})
	known := err == nil
	if unlessRefused(err) != nil || known && (view.Request.Outcome == "" || d.now == 0) {
		return dependency{remembered: known}, err
	}
	// The log's clock stands still while nothing happens, so the next input may make the allocator forget the request.
	story, err := d.views.story(ctx, id)
	if err != nil {
		return dependency{remembered: known}, unlessRefused(err)
	}
	recent := story.Finished == nil || story.Finished.Add(rememberedFor) > max(d.now, story.Time)
	return dependency{remembered: known && recent, outcome: story.Outcome}, nil
}

// afterSearch rewords the allocator's refusal of an unknown dependency, once the history has been searched for it too.
func afterSearch(message string) string {
	message, unknown := strings.CutSuffix(message, ", or it finished more than an hour ago")
	if !unknown {
		return message
	}
	message += " in the log"
	if _, id, _ := strings.Cut(message, "no request "); strings.Contains(id, ":") {
		message += "; name a request alone to wait for its success, or with :failure or :any after it"
	}
	return message
}

// afterSearch returns the answer to a submission with its rejection reworded. Its decisions stay as they are in the log.
func (a Answer) afterSearch() Answer {
	if a.Rejected != nil {
		a.Rejected = new(*a.Rejected)
		a.Rejected.Message = afterSearch(a.Rejected.Message)
	}
	return a
}

// story returns the summary of a request's history, with only the first of its decisions.
func (v Views) story(ctx context.Context, id events.RequestID) (*events.HistoryReply, error) {
	return ask[*events.HistoryReply](ctx, v, &events.HistoryQuery{Request: id, Limit: 1})
}

// unlessRefused drops an error that is a server's final answer, such as that there is no such request.
func unlessRefused(err error) error {
	if refusal, ok := errors.AsType[*events.Error](err); ok && refusal.Code != events.CodeUnavailable {
		return nil
	}
	return err
}
