package web

import (
	"context"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/projector"
)

const decisionsPerPage = 100

// storyTimeline is one page of the decisions about a request.
type storyTimeline struct {
	Page      Page            `json:"page"`
	Decisions []storyDecision `json:"decisions"`
}

type storyDecision struct {
	N      uint64      `json:"n"`
	Cause  uint64      `json:"cause"`
	Time   events.Time `json:"time"`
	Kind   events.Kind `json:"kind"`
	Detail string      `json:"detail"`
}

func storyTimelineOf(ctx context.Context, story *projector.Chronicle, number int) (storyTimeline, error) {
	page := pageOf(story.Len(), number, decisionsPerPage)
	decisions, err := story.Decisions(ctx, page.From, page.To)
	rows := make([]storyDecision, len(decisions))
	for i, d := range decisions {
		rows[i] = storyDecision{d.N, d.Cause, d.Time, d.Fact.Kind(), text.Detail(d)}
	}
	return storyTimeline{page, rows}, err
}
