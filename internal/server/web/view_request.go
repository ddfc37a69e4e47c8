package web

import (
	"context"
	"fmt"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

const allocationsOfRequest = 50

type requestReply struct {
	Story events.Story `json:"story"`
	// Terms is what it was accepted with. It is nil if it never was, or if that has been trimmed.
	Terms *events.Accepted `json:"terms,omitempty"`
	// Now is nil once it has finished.
	Now       *liveRequest  `json:"now,omitempty"`
	Ending    string        `json:"ending,omitempty"`
	Tally     string        `json:"tally,omitempty"`
	Relations []relation    `json:"relations"`
	Timeline  storyTimeline `json:"timeline"`
}

type liveRequest struct {
	events.RequestReply
	Why       events.Why      `json:"why"`
	Explained *text.Explained `json:"explained"`
	// Basis changes when the request's fixes and forecast have to be worked out again.
	Basis string `json:"basis"`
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
	basis := fmt.Sprintf("%.8s %d %d %d %d %s", config.Version, r.Submitted, r.Count, r.Priority, r.MaxRunning, obstaclesOf(&why.Why))
	return &liveRequest{*request, why.Why, text.Explain(why.Why, s.Now), basis}, nil
}

// obstaclesOf sums up what holds a request. It leaves out amounts, which change all the time in a busy cluster.
func obstaclesOf(why *events.Why) string {
	obstacles := string(why.Verdict)
	if why.Findings != nil {
		for _, limit := range why.Limits {
			obstacles += " " + string(limit.Code)
		}
	}
	for _, closure := range why.Closed {
		obstacles += fmt.Sprintf(" %s:%d", closure.Code, closure.NodeCount)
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
