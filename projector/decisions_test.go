package projector_test

import (
	"context"
	"errors"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/snapshot"
	"github.com/allot/allot/test/workload"
)

// shrinkingLog is trimmed to its next opening during each read, until it reaches the last.
type shrinkingLog struct {
	decisions []events.Decision
	openings  []events.Moment
}

func (l *shrinkingLog) Page(_ context.Context, _ snapshot.Position, after uint64, _ string, limit int) ([]events.Decision, bool, error) {
	opening := l.openings[0]
	if len(l.openings) > 1 {
		l.openings = l.openings[1:]
	}
	if after < opening.N {
		return nil, false, &projector.TrimmedError{Opening: opening}
	}
	rest := l.decisions[after:]
	return rest[:min(limit, len(rest))], limit < len(rest), nil
}

func TestATrimDuringAReadIsNeverPassedOverInSilence(t *testing.T) {
	state, log := allocator.New(), shrinkingLog{}
	workload.Generate(1, func(in events.Input) []events.Decision {
		step := state.Step(in)
		if at := state.Position(); len(step) > 0 && len(log.openings) < 3 {
			log.openings = append(log.openings, events.Moment{N: at.N, Seq: at.Seq, Time: at.Time})
		}
		log.decisions = append(log.decisions, step...)
		return step
	})
	last := log.openings[2]
	for name, c := range map[string]struct {
		query         events.DecisionsQuery
		refused, told bool
	}{
		"from the start":             {told: true},
		"from what is being trimmed": {query: events.DecisionsQuery{After: last.N - 1}, refused: true},
		"from the opening":           {query: events.DecisionsQuery{After: last.N}},
		"of an input that is gone":   {query: events.DecisionsQuery{Cause: last.Seq}, refused: true},
		"of an input that is kept":   {query: events.DecisionsQuery{Cause: log.decisions[last.N].Cause}},
	} {
		shrinking := log
		if c.query.After != 0 {
			shrinking.openings = log.openings[2:]
		}
		reply, err := projector.New(state, snapshot.Position{}, &shrinking).As("").Ask(t.Context(), &c.query)
		if refusal, ok := errors.AsType[*events.Error](err); c.refused != (ok && refusal.Code == events.CodeNotKept) {
			t.Errorf("%s: got the error %v", name, err)
		}
		if page, ok := reply.(*events.DecisionsReply); ok &&
			(page.Decisions[0].N != last.N+1 || c.told != (page.Trimmed != nil && *page.Trimmed == last)) {
			t.Errorf("%s: the page starts at %d, and says trimmed through %v, of %v", name, page.Decisions[0].N, page.Trimmed, last)
		}
	}
}

func TestOthersSeeNeitherAPayloadNorItsDigest(t *testing.T) {
	w, request := newWorld(t), &events.Request{ID: "secret", Resources: cpu(1), Payload: "s3cret"}
	w.send("joe", request)
	w.send("ann", request)
	for _, d := range collect(t, w.Decisions(t.Context(), events.DecisionsQuery{Topic: "request"})) {
		got := d.Fact.(*events.Accepted)
		if own := got.Request.User() == "joe"; (got.Payload != "") != own || (got.Digest != "") != own {
			t.Errorf("joe sees %+v", got)
		}
	}
}
