package examples_test

import (
	"testing"
	"time"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/config/configfile"
	"github.com/allot/allot/internal/config/configlint"
)

func readConfig(t *testing.T, name string) *events.Config {
	config := must(configfile.Read("configs/" + name)).Config
	if warnings := configlint.Check(config); len(warnings) > 0 {
		t.Errorf("%s: %v", name, warnings)
	}
	return config
}

// ask submits a request, and returns how many allocations it gets at once.
func (c cluster) ask(user, id string, count int, each events.Resources) int {
	return len(must(c.As(user).Submit(c.t.Context(), events.Request{ID: id, Count: count, Resources: each})).Allocations)
}

func gpu(n events.Quantity) events.Resources { return events.Resources{events.GPU: n * events.Unit} }

func TestTheLabPacksAndSharesByPerson(t *testing.T) {
	t.Parallel()
	c := serve(t, readConfig(t, "gpu-lab.yaml"))
	c.send("g1", &events.Heartbeat{Resources: gpu(4)})
	c.send("g2", &events.Heartbeat{Resources: gpu(4)})
	if c.ask("ann", "small", 4, gpu(1)) != 4 || c.ask("ann", "large", 1, gpu(4)) != 1 {
		t.Fatal("small jobs left no whole machine, or one person cannot use the whole lab")
	}
	c.ask("ann", "earlier", 1, gpu(1))
	c.ask("bob", "later", 1, gpu(1))
	must(c.As("ann").Release(t.Context(), "ann/small/0"))
	if r := must(c.Request(t.Context(), "bob/later")).Request; r.Running != 1 || r.Queue != "root.people.bob" {
		t.Errorf("the one who has least: %+v", r)
	}
}

func TestTheLabStopsAForgottenJob(t *testing.T) {
	t.Parallel()
	config := readConfig(t, "gpu-lab.yaml")
	*config.Queues[0].Template.MaxRun /= 24 * 60 * 60 // a day passes in a second
	config.Preemption = &events.Preemption{Grace: new(events.Duration(time.Millisecond))}
	c := serve(t, config)
	c.send("g1", &events.Heartbeat{Resources: gpu(4)})
	c.ask("ann", "forgotten", 1, gpu(1))
	c.await("it has failed", func() bool {
		return must(c.Request(t.Context(), "ann/forgotten")).Request.Outcome == events.OutcomeFailed
	})
}

func TestTheCompanysTeamsBorrowAndGiveBack(t *testing.T) {
	t.Parallel()
	config := readConfig(t, "company.yaml")
	*config.Preemption.After /= 100
	*config.Preemption.Grace /= 100
	c := serve(t, config)
	c.send("n1", &events.Heartbeat{Resources: cpu(10)})
	if answer, _ := c.Submit(t.Context(), events.Request{ID: "in", Queue: "ml", Resources: cpu(1)}); answer.Rejected == nil {
		t.Error("an outsider may use a team's queue")
	}
	if got := c.ask("joe", "visit", 10, cpu(1)); got != 2 {
		t.Errorf("a guest holds %d of 10", got)
	}
	must(c.Cancel(t.Context(), "joe/visit"))
	if web, ml := c.ask("wen", "site", 10, cpu(1)), c.ask("maya", "train", 10, cpu(1)); web != 4 || ml != 6 {
		t.Fatalf("web holds %d and ml %d, want 4 and the rest", web, ml)
	}
	c.ask("dana", "etl", 2, cpu(1))
	running := func(id events.RequestID) int { return must(c.Request(t.Context(), id)).Request.Running }
	c.await("data has its share", func() bool { return running("dana/etl") == 2 })
	if web, ml := running("wen/site"), running("maya/train"); web != 4 || ml != 4 {
		t.Errorf("web holds %d and ml %d, want 4 each", web, ml)
	}
}
