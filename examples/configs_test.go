package examples_test

import (
	"testing"
	"time"

	"github.com/allot/allot/allocator"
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

// lab is the real allocator under gpu-lab.yaml, on a clock of its own, with two machines of 8 GPUs.
type lab struct {
	*allocator.Allocator
	t   *testing.T
	now events.Time
	// stopped has the allocations that have been told to stop.
	stopped []events.AllocationID
}

const day = 24 * time.Hour

func newLab(t *testing.T) *lab {
	t.Parallel()
	l := &lab{Allocator: allocator.NewWithConfig(readConfig(t, "gpu-lab.yaml")), t: t}
	for _, node := range []string{"g1", "g2"} {
		l.send(node, &events.Heartbeat{Resources: events.Resources{events.GPU: 8 * events.Unit, events.CPU: 64 * events.Unit}})
	}
	return l
}

func (l *lab) send(sender string, body events.Body) { l.note(l.Try(l.now, sender, body)) }

func (l *lab) note(decisions []events.Decision) {
	for _, d := range decisions {
		switch fact := d.Fact.(type) {
		case *events.Rejected:
			l.t.Fatal(fact.Message)
		case *events.Preempting:
			l.stopped = append(l.stopped, fact.Allocation)
		}
	}
}

// pass lets time go by, with the ticks that a server would send. No work ends by itself.
func (l *lab) pass(span time.Duration) {
	l.now = l.now.Add(events.Duration(span))
	for decisions := range l.TickUntil(l.now) {
		l.note(decisions)
	}
	l.send("", &events.Tick{SpareNodes: true})
}

func (l *lab) view(id events.RequestID) events.RequestView {
	view, _, _ := l.Request(id)
	return view
}

func TestTheLabPacksSmallJobs(t *testing.T) {
	l := newLab(t)
	l.send("ann", &events.Request{ID: "small", Count: 6, Resources: gpu(1)})
	l.send("ann", &events.Request{ID: "large", Resources: gpu(8)})
	if large := l.view("ann/large"); large.Running != 1 || large.Queue != "root.people.ann" {
		t.Errorf("small jobs left no whole machine: %+v", large)
	}
	if d := l.Try(l.now, "bob", &events.Request{ID: "in", Queue: "people.ann", Resources: gpu(1)}); d[0].Fact.Kind() != events.KindRejected {
		t.Error("bob may use ann's queue")
	}
}

func TestTheLabRemembersWhoHeldIt(t *testing.T) {
	l := newLab(t)
	l.send("ann", &events.Request{ID: "week", Count: 16, Resources: gpu(1)})
	l.pass(3 * day)
	l.send("ann", &events.Cancel{Request: "ann/week"})
	l.send("eve", &events.Request{ID: "meanwhile", Count: 16, Resources: gpu(1)})
	l.pass(day)
	l.send("ann", &events.Request{ID: "earlier", Count: 16, Resources: gpu(1)})
	l.send("bob", &events.Request{ID: "later", Count: 16, Resources: gpu(1)})
	l.send("eve", &events.Cancel{Request: "eve/meanwhile"})
	if ann, bob := l.view("ann/earlier").Running, l.view("bob/later").Running; ann != 0 || bob != 16 {
		t.Errorf("ann has %d GPUs and bob %d, though she has just had them all for three days", ann, bob)
	}
}

func TestTheLabNeverStopsLongWork(t *testing.T) {
	l := newLab(t)
	l.send("ann", &events.Request{ID: "long", Count: 2, Gang: true, Resources: gpu(8), Estimate: events.Duration(3 * day)})
	l.pass(day)
	l.send("bob", &events.Request{ID: "tiny", Resources: gpu(1), Estimate: events.Duration(time.Second), Priority: 100})
	l.send("joe", &events.Request{ID: "shell", Queue: "interactive", Resources: gpu(1)})
	l.pass(2 * day)
	if running := l.view("ann/long").Running; len(l.stopped) > 0 || running != 2 {
		t.Errorf("%d of the long run's members are left, and these were stopped: %v", running, l.stopped)
	}
}

func TestTheLabGivesTheNextGPUToAShortJob(t *testing.T) {
	l := newLab(t)
	l.send("ann", &events.Request{ID: "sweep", Count: 100, Resources: gpu(1)})
	l.send("bob", &events.Request{ID: "sweep", Count: 100, Resources: gpu(1)})
	l.pass(time.Hour)
	for _, user := range []string{"joe", "kim"} {
		l.send(user, &events.Request{ID: "shell", Queue: "interactive", Count: 9, Resources: gpu(1)})
	}
	for k := range 3 {
		l.send("ann", &events.Release{Allocation: events.RequestID("ann/sweep").Allocation(k)})
	}
	if joe, kim, bob := l.view("joe/shell").Running, l.view("kim/shell").Running, l.view("bob/sweep").Running; joe != 1 || kim != 1 || bob != 1 {
		t.Errorf("of three GPUs, joe has %d, kim %d and bob %d; each should have one", joe, kim, bob)
	}
}

func TestTheLabStopsAForgottenJob(t *testing.T) {
	l := newLab(t)
	l.send("ann", &events.Request{ID: "forgotten", Resources: gpu(1)})
	l.pass(7*day + time.Minute)
	if outcome := l.view("ann/forgotten").Outcome; outcome != events.OutcomeFailed {
		t.Errorf("its outcome is %q", outcome)
	}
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
