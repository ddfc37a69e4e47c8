package projector_test

import (
	"strings"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/snapshot"
)

// sinceOf sends an input each second, and returns the onsets of n1 after input number at. The log is trimmed through input number trimmed.
func sinceOf(t *testing.T, lines []string, at, trimmed int) projector.Onsets {
	state, log := allocator.New(), &shrinkingLog{openings: []events.Moment{{}}}
	var then *allocator.Allocator
	for i, line := range lines {
		words := strings.SplitN(line, " ", 3)
		subject := events.DefaultCluster.InputSubject(events.InputKind(words[0]), words[1])
		for _, d := range state.Step(events.Message{Seq: uint64(i + 1), Time: events.Time(i+1) * 1000, Subject: subject, Data: []byte(words[2])}.Decode()) {
			if rejected, ok := d.Fact.(*events.Rejected); ok {
				t.Fatalf("%s: %s", line, rejected.Message)
			}
			log.decisions = append(log.decisions, d)
		}
		if now := state.Position(); i+1 == trimmed {
			log.openings[0] = events.Moment{N: now.N, Seq: now.Seq, Time: now.Time}
		}
		if i+1 == at {
			then = state.Clone()
		}
	}
	present := projector.New(state, snapshot.Position{}, log)
	present.NodeStatuses(t.Context()) // so that the log has been read past that moment
	status, _, err := present.Frozen(then, snapshot.Position{}).NodeStatus(t.Context(), "n1")
	if err != nil {
		t.Fatal(err)
	}
	return status.Since
}

func TestSinceWhenANodeIsInTrouble(t *testing.T) {
	t.Parallel()
	const (
		join, shrink  = `heartbeat n1 {"resources": {"cpu": 8}}`, `heartbeat n1 {"resources": {"cpu": 4}}`
		drain, resume = `maintenance ops {"node": "n1", "mode": "drain"}`, `maintenance ops {"node": "n1", "mode": "none"}`
		remove        = `maintenance ops {"node": "n1", "mode": "remove"}`
		sick          = `heartbeat n1 {"unhealthy": {"reason": "hot"}}`
		other         = `heartbeat n2 {"resources": {"cpu": 1}, "unhealthy": {"reason": "hot"}}`
		release       = `release joe {"allocation": "joe/a/0"}`
		work          = `request joe {"id": "a", "resources": {"cpu": 6}}`
	)
	maintenance := func(o projector.Onsets) projector.Onset { return o.Maintenance }
	health := func(o projector.Onsets) projector.Onset { return o.Unhealthy }
	overcommitted := func(o projector.Onsets) projector.Onset { return o.Overcommitted }
	for _, c := range []struct {
		name        string
		lines       []string
		at, trimmed int
		of          func(projector.Onsets) projector.Onset
		want        projector.Onset
	}{
		{"other changes do not count", []string{join, drain, shrink, sick}, 4, 0, maintenance, projector.Onset{Time: 2000}},
		{"health has its own start", []string{join, shrink, sick, drain}, 4, 0, health, projector.Onset{Time: 3000}},
		{"drained again", []string{join, drain, resume, drain}, 4, 0, maintenance, projector.Onset{Time: 4000}},
		{"a past moment", []string{join, drain, resume, drain}, 2, 0, maintenance, projector.Onset{Time: 2000}},
		{"trimmed", []string{join, drain, other}, 3, 3, maintenance, projector.Onset{Time: 3000, OrEarlier: true}},
		{"removed since", []string{other, join, drain, remove}, 3, 1, maintenance, projector.Onset{}},
		{"shrunk under its work", []string{join, work, shrink, sick}, 4, 0, overcommitted, projector.Onset{Time: 3000}},
		{"shrunk, and removed since", []string{other, join, work, shrink, release, drain, remove}, 4, 0, overcommitted, projector.Onset{}},
	} {
		if got := c.of(sinceOf(t, c.lines, c.at, c.trimmed)); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}
