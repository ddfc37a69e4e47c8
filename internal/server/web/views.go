package web

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
)

// views are the dashboard's own reads. Each counts, filters and folds on the server, so that a page gets only what it draws.
var views = map[string]view{
	"moment": viewOf(momentView),

	// Queues and usage
	"queues": viewOf(queuesView),
	"curves": viewOf(curvesView),
	"report": viewOf(reportView),

	// Nodes
	"nodes": viewOf(nodesView),
	"node":  viewOf(nodeView),

	// Lists of requests
	"requests":       viewOf(requestsView),
	"request_starts": viewOf(requestStartsView).asTrial(),
	"waiting":        viewOf(waitingView),
	"waiting_starts": viewOf(waitingStartsView).asTrial(),
	"indexes":        viewOf(indexesView),

	// One request
	"request":  viewOf(requestView),
	"forecast": viewOf(forecastView),
	"fixes":    viewOf(fixesView).asTrial(),

	// The timeline
	"timeline":          viewOf(timelineView),
	"timeline_forecast": viewOf(timelineForecastView).asTrial(),
}

type view struct {
	read  func(context.Context, Scene) (any, error)
	trial bool // as in [Look]
}

func viewOf[Reply any](read func(context.Context, Scene) (Reply, error)) view {
	return view{read: func(ctx context.Context, s Scene) (any, error) { return read(ctx, s) }}
}

// asTrial marks a view that tries changes on a copy of the state.
func (v view) asTrial() view { return view{v.read, true} }

// Scene is what a view reads.
type Scene struct {
	// Projector is at the moment that is shown.
	Projector *projector.Projector
	// Now is the time that is shown. It is later than the projector's if no input has come since.
	Now    events.Time
	Params url.Values
	Server Broker
	// Host is the host and port by which the browser reached the server.
	Host string
}

// look runs a view at the moment that the request's URL names.
func look(backend Backend, r *http.Request, name string, v view) Answer {
	params := r.URL.Query()
	at := events.When(params.Get("at"))
	if err := at.Check(); err != nil {
		return Answer{Error: &events.Refusal{Code: events.CodeInvalid, Message: "at: " + err.Error()}}
	}
	return backend.Look(r, Look{Name: name, At: at, Trial: v.trial, Read: func(ctx context.Context, p *projector.Projector) (any, error) {
		return v.read(ctx, Scene{Projector: p, Now: timeShown(p, at), Params: params, Server: backend.Broker(), Host: r.Host})
	}})
}

func timeShown(p *projector.Projector, at events.When) events.Time {
	if at == "" {
		return Present(p)
	}
	if t, isTime := at.Time(); isTime {
		return t
	}
	return p.Moment().Time
}

// askIn answers a public query in a scene. Like all of HTTP, it is shown no payloads.
func askIn[Reply events.Reply](ctx context.Context, s Scene, q events.Query) (reply Reply, err error) {
	answer, err := s.Projector.As("").On(s.Server.Cluster).Ask(ctx, q)
	if err != nil {
		return reply, err
	}
	return answer.(Reply), nil
}

// historyPatience is how long a page that has more to show waits for the history, which a server may still be building.
const historyPatience = 3 * time.Second

// isUnavailable reports whether asking again may help.
func isUnavailable(err error) bool { return isRefused(err, events.CodeUnavailable) }

// isMissing reports whether a query was refused because there is no such request, or none is kept.
func isMissing(err error) bool { return isRefused(err, events.CodeNotFound, events.CodeNotKept) }

func isRefused(err error, codes ...events.Code) bool {
	refusal, refused := errors.AsType[*events.Error](err)
	return refused && slices.Contains(codes, refusal.Code)
}

// chosenOf returns the choice that is asked for, or else the first.
func chosenOf(choices []string, asked string) string {
	return choices[max(0, slices.Index(choices, asked))]
}

type momentReply struct {
	Now events.Time `json:"now"`
}

// momentView tells a page the time of a past moment, or why it is refused.
func momentView(_ context.Context, s Scene) (momentReply, error) { return momentReply{s.Now}, nil }
