package web

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

const allocationsOfRequest = 50

type requestReply struct {
	Story events.Story `json:"story"`
	// Terms is what it was accepted with. It is nil if it never was, or if that has been trimmed.
	Terms *events.Accepted `json:"terms,omitempty"`
	// Asks has the terms that are kept whatever is trimmed, as any updates have left them.
	Asks *requestAsks `json:"asks,omitempty"`
	// Now is nil once it has finished.
	Now       *liveRequest  `json:"now,omitempty"`
	Ending    string        `json:"ending,omitempty"`
	Tally     string        `json:"tally,omitempty"`
	Relations []relation    `json:"relations"`
	Timeline  storyTimeline `json:"timeline"`
}

type requestAsks struct {
	Partition  string           `json:"partition"`
	Resources  events.Resources `json:"resources"`
	Count      int              `json:"count"`
	Gang       bool             `json:"gang"`
	Priority   int              `json:"priority"`
	MaxRunning int              `json:"max_running"`

	after []events.Dependency
}

// asksOf returns nil for a request that was never accepted.
func asksOf(ctx context.Context, s Scene, id events.RequestID) (*requestAsks, error) {
	r, err := s.Projector.Detail(ctx, id)
	if r == nil {
		return nil, err
	}
	return &requestAsks{r.Partition, r.Resources, r.Count, r.Gang, r.Priority, r.MaxRunning, r.After}, err
}

type liveRequest struct {
	events.RequestReply
	Why       events.Why      `json:"why"`
	Explained *text.Explained `json:"explained"`
	// Basis changes when the request's fixes and forecast have to be worked out again.
	Basis string `json:"basis"`

	dependents []events.RequestID
}

// requestView has all of a request's page but its forecast and its fixes, which take longer.
func requestView(ctx context.Context, s Scene) (reply requestReply, err error) {
	id := events.RequestID(s.Params.Get("id"))
	story, err := s.Projector.Chronicle(ctx, id)
	if err != nil {
		return reply, err
	}
	story.WaitUntil(s.Now)
	reply = requestReply{Story: story.Story, Ending: text.Ending(story.Because, story.Ending), Tally: text.Tally(story.Tally)}
	if reply.Terms, err = story.Terms(ctx); err != nil {
		return reply, err
	}
	if reply.Asks, err = asksOf(ctx, s, id); err != nil {
		return reply, err
	}
	if story.State == events.PhaseWaiting || story.State == events.PhaseRunning {
		if reply.Now, err = liveRequestOf(ctx, s, id); err != nil && !isMissing(err) {
			return reply, err
		}
	}
	if reply.Timeline, err = storyTimelineOf(ctx, story, s.PageNumber("page")); err != nil {
		return reply, err
	}
	reply.Relations, err = relationsOf(ctx, s, story, &reply)
	return reply, err
}

func liveRequestOf(ctx context.Context, s Scene, id events.RequestID) (*liveRequest, error) {
	request, err := askIn[*events.RequestReply](ctx, s, &events.RequestQuery{Request: id, Limit: allocationsOfRequest})
	if err != nil {
		return nil, err
	}
	why, err := askIn[*events.WhyReply](ctx, s, &events.WhyQuery{Request: id, NoForecast: true})
	if err != nil {
		return nil, err
	}
	config, err := askIn[*events.ConfigReply](ctx, s, &events.ConfigQuery{})
	if err != nil {
		return nil, err
	}
	r := &request.Request
	modes, err := modesOf(ctx, s, why.Closed)
	if err != nil {
		return nil, err
	}
	dependents := s.Projector.Dependents(id)
	basis := fmt.Sprintf("%.8s %d %d %d %d %v %v %s",
		config.Version, r.Submitted, r.Count, r.Priority, r.MaxRunning, events.DependentsOf(dependents), modes, obstaclesOf(&why.Why))
	return &liveRequest{*request, why.Why, text.Explain(why.Why, s.Now), fmt.Sprintf("%.8x", sha256.Sum256([]byte(basis))), dependents}, nil
}

// modesOf returns the maintenance of the nodes that some closures name, since a closure does not tell a cordon from a drain.
func modesOf(ctx context.Context, s Scene, closures []events.Closure) (modes []events.Mode, err error) {
	for _, closure := range closures {
		for _, name := range closure.Nodes {
			reply, err := askIn[*events.NodeReply](ctx, s, &events.NodeQuery{Node: name, Limit: 1})
			if isMissing(err) {
				continue
			} else if err != nil {
				return nil, err
			}
			modes = append(modes, reply.Node.Maintenance)
		}
	}
	return modes, nil
}

// obstaclesOf sums up what holds a request. It leaves out the amounts in use, which change all the time in a busy cluster.
func obstaclesOf(why *events.Why) string {
	obstacles := string(why.Verdict)
	if why.Findings != nil {
		for _, limit := range why.Limits {
			obstacles += " " + string(limit.Code)
			if limit.Code == events.LimitQueueMax {
				obstacles += fmt.Sprint(" ", limit.Limit)
			}
		}
	}
	for _, closure := range why.Closed {
		obstacles += fmt.Sprint(" ", closure)
	}
	if why.Chain != nil {
		obstacles += fmt.Sprintf(" %s %s", why.Chain.End.Request, obstaclesOf(why.Chain.End))
	}
	return obstacles
}

type forecastReply struct {
	// Time is what the times in the rows count from.
	Time          events.Time `json:"time"`
	ExpectedStart events.Time `json:"expected_start,omitempty"`
	Busy          bool        `json:"busy,omitempty"`
	Rows          []text.Row  `json:"rows"`
}

// forecastView has the part of an explanation that rests on a forecast.
func forecastView(ctx context.Context, s Scene) (reply forecastReply, err error) {
	why, err := askIn[*events.WhyReply](ctx, s, &events.WhyQuery{Request: events.RequestID(s.Params.Get("id"))})
	if err != nil {
		return reply, err
	}
	reply = forecastReply{Time: s.Now, ExpectedStart: why.ExpectedStart, Rows: []text.Row{}}
	reply.Busy = why.Forecast != nil && why.Forecast.NoStart == events.NoStartBusy
	for _, row := range text.Explain(why.Why, s.Now).Rows {
		if row.Forecast {
			reply.Rows = append(reply.Rows, row)
		}
	}
	return reply, nil
}
