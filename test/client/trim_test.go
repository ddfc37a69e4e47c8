package clienttest

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/cli/watch"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/snapshot"
	"github.com/allot/allot/test/brokertest"
	"github.com/allot/allot/test/journaltest"
)

func must[T any](value T, err error) T { return journaltest.Must(value, err) }

// trim trims the logs through the present, as retention would, and returns that moment once the server has noticed.
func (c *cluster) trim(user *client.Client) events.Moment {
	c.t.Helper()
	now, conn := must(user.Now(c.ctx)), brokertest.Connect(c.t, c.ClientURL())
	defer conn.Close()
	log := must(journal.Open(c.ctx, conn, events.DefaultCluster, ""))
	state, at := allocator.New(), journal.Position{}
	steps := journal.NewStepReader(c.ctx, log, at)
	defer steps.Close()
	check(c.t, steps.Advance(journal.Goal{Stored: now.N}, func(step journal.Step) {
		state.Follow(step.Input, step.Decisions, step.Rules)
		at = step.After
	}))
	header := snapshot.Header{Position: at, Origin: must(log.Origin(c.ctx, at))}
	check(c.t, log.Share(c.ctx, &snapshot.Checkpoint{Header: header, Image: state.Image()}))
	check(c.t, log.Trim(c.ctx, at))
	c.eventually("the server notices the trim", func() bool { return must(user.Usage(c.ctx, events.UsageQuery{})).Trimmed != nil })
	return events.Moment{N: at.N, Seq: at.Input, Time: state.Position().Time}
}

// restartWithoutCaches restarts the server with only the broker's streams left on disk.
func (c *cluster) restartWithoutCaches() {
	c.stop()
	for _, entry := range must(os.ReadDir(c.options.DataDir)) {
		if entry.Name() != "jetstream" {
			check(c.t, os.RemoveAll(filepath.Join(c.options.DataDir, entry.Name())))
		}
	}
	c.resume()
}

func firstOf(decisions iter.Seq2[events.Decision, error]) (d events.Decision, err error) {
	for d, err = range decisions {
		break
	}
	return d, err
}

func TestReadersOfATrimmedLogAreToldWhatIsGone(t *testing.T) {
	t.Parallel()
	c := start(t, nil)
	c.join(1, "n1")
	joe := c.connect("joe")
	c.submit(joe, events.Request{ID: "gone", Resources: cpu(1)})
	must(joe.Cancel(c.ctx, "joe/gone"))
	c.submit(joe, events.Request{ID: "runs", Resources: cpu(1)})
	opening := c.trim(joe)
	must(joe.Cancel(c.ctx, "joe/runs"))
	before := must(joe.History(c.ctx, events.HistoryQuery{Request: "joe/runs", Limit: 1}))

	for _, moved := range []bool{false, true} {
		if moved {
			c.restartWithoutCaches()
		}
		page := must(joe.Ask(c.ctx, &events.DecisionsQuery{})).(*events.DecisionsReply)
		if page.Trimmed == nil || *page.Trimmed != opening || page.Decisions[0].N != opening.N+1 {
			t.Errorf("after 0: got %+v, want all since %+v", page, opening)
		}
		_, err := firstOf(joe.Follow(c.ctx, "", 1))
		wantCode(t, err, events.CodeNotKept)
		if !errors.Is(err, client.ErrTrimmed) || !strings.Contains(err.Error(), fmt.Sprint("from decision ", opening.N+1)) {
			t.Errorf("after 1: got %v", err)
		}
		for _, q := range []events.DecisionsQuery{{After: opening.N}, {After: 1, Cause: opening.Seq + 1}} {
			if d := must(firstOf(joe.Decisions(c.ctx, q))); d.N != opening.N+1 {
				t.Errorf("%+v: got decision %d", q, d.N)
			}
		}
		_, err = firstOf(joe.Decisions(c.ctx, events.DecisionsQuery{Cause: opening.Seq}))
		wantCode(t, err, events.CodeNotKept)
		_, err = joe.History(c.ctx, events.HistoryQuery{Request: "joe/gone"})
		wantCode(t, err, events.CodeNotKept)

		story := must(joe.History(c.ctx, events.HistoryQuery{Request: "joe/runs"}))
		if diff := cmp.Diff(before.Story, story.Story); diff != "" || !strings.Contains(text.History(story, true, time.UTC), "was trimmed") {
			t.Errorf("the story is %+v:\n%s", story.Story, diff)
		}
		usage := must(joe.Usage(c.ctx, events.UsageQuery{}))
		if usage.From != opening.Time || len(usage.Usage) != 1 || !strings.Contains(text.Usage(usage, text.Seconds, time.UTC), "trimmed") {
			t.Errorf("usage is %+v", usage)
		}
		held := must(joe.Allocations(c.ctx, events.AllocationsQuery{}))
		if !cmp.Equal(held.Trimmed, &opening) || len(held.Allocations) == 0 || held.Allocations[0].Allocation != "joe/runs/0" {
			t.Errorf("the allocations are %+v", held)
		}
		if _, err := watch.From(c.ctx, joe, watch.Filter{}, 1); err == nil {
			t.Error("a watch from a trimmed decision began")
		}
		if d := must(firstOf(must(watch.From(c.ctx, joe, watch.Filter{Queue: story.Queue}, 0)).Decisions(c.ctx))); d.N != opening.N+1 {
			t.Errorf("a watch of the queue began with decision %d", d.N)
		}
	}

	// This server has never had those decisions in memory.
	if _, err := firstOf(joe.Follow(c.ctx, "request", 1)); !errors.Is(err, client.ErrTrimmed) {
		t.Errorf("a topic after 1: got %v", err)
	}
	if d := must(firstOf(joe.Follow(c.ctx, "request", 0))); d.N <= opening.N {
		t.Errorf("a topic after 0: got decision %d", d.N)
	}
}

func TestAFollowerOfAQuietTopicOutlivesItsLastDecision(t *testing.T) {
	t.Parallel()
	c := start(t, nil)
	c.join(1, "n1")
	joe := c.connect("joe")
	next, stop := iter.Pull2(joe.Follow(c.ctx, "node", 0))
	defer stop()
	wantNode := func(name string) {
		t.Helper()
		d, err, _ := next()
		check(t, err)
		if joined, ok := d.Fact.(*events.NodeJoined); !ok || joined.Node != name {
			t.Fatalf("got %+v, want %s to join", d.Fact, name)
		}
	}
	wantNode("n1")
	c.submit(joe, events.Request{ID: "other", Resources: cpu(1)})
	c.trim(joe)
	c.join(1, "n2")
	wantNode("n2")
	c.restartWithoutCaches()
	c.join(1, "n3")
	wantNode("n3")
}
