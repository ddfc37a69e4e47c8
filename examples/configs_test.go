package examples_test

import (
	"slices"
	"strings"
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
	l.send("ann", &events.Request{ID: "week", Count: 14, Resources: gpu(1)})
	l.pass(3 * day)
	l.send("ann", &events.Cancel{Request: "ann/week"})
	l.send("eve", &events.Request{ID: "meanwhile", Count: 14, Resources: gpu(1)})
	l.pass(day)
	l.send("ann", &events.Request{ID: "earlier", Count: 14, Resources: gpu(1)})
	l.send("bob", &events.Request{ID: "later", Count: 14, Resources: gpu(1)})
	l.send("eve", &events.Cancel{Request: "eve/meanwhile"})
	if ann, bob := l.view("ann/earlier").Running, l.view("bob/later").Running; ann != 0 || bob != 14 {
		t.Errorf("ann has %d GPUs and bob %d, though she has just had them all for three days", ann, bob)
	}
}

func TestTheLabNeverStopsLongWorkAndHasRoomForAShortJob(t *testing.T) {
	l := newLab(t)
	l.send("ann", &events.Request{ID: "long", Count: 16, Resources: gpu(1), Estimate: events.Duration(3 * day)})
	l.pass(day)
	l.send("bob", &events.Request{ID: "tiny", Resources: gpu(1), Estimate: events.Duration(time.Second), Priority: 100})
	l.pass(time.Hour)
	for _, user := range []string{"joe", "kim"} { // joe cannot take it all
		id := events.NewRequestID(user, "shell")
		l.send(user, &events.Request{ID: "shell", Queue: "interactive", Count: 9, Resources: gpu(1)})
		if got := l.view(id).Running; got != 1 {
			t.Errorf("%s has %d GPUs at once", id, got)
		}
	}
	l.pass(2 * day)
	isLong := func(id events.AllocationID) bool { return strings.HasPrefix(string(id), "ann/") }
	if running := l.view("ann/long").Running; slices.ContainsFunc(l.stopped, isLong) || running != 14 {
		t.Errorf("%d of the long runs are left, and these were stopped: %v", running, l.stopped)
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
