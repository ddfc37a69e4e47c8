package batch

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/audit/checker"
	"github.com/allot/allot/internal/config/configfile"
	"github.com/allot/allot/snapshot"
)

// All times are in milliseconds.
const (
	second events.Time = 1000
	minute             = 60 * second
	hour               = 60 * minute
	day                = 24 * hour
	never  events.Time = 1 << 60

	// epoch is when each story begins.
	epoch = 20_000 * day
	// mostInputs is far more than any story needs. One that goes past it will never end.
	mostInputs = 200_000
)

func span(t events.Time) events.Duration { return events.Duration(t) * 1_000_000 }

func gpus(n int) events.Resources {
	return events.Resources{events.GPU: events.Quantity(n) * events.Unit}
}

func asJSON(value any) []byte {
	text, _ := json.Marshal(value) // the wire types always marshal
	return text
}

// world is an allocator, its simulated nodes, and what is yet to happen to them.
type world struct {
	*books
	t       *testing.T
	cluster *allocator.Allocator
	checker *checker.Checker
	nodes   []*node
	// agenda has the earliest first.
	agenda        []happening
	now, lastTick events.Time
	log           []events.Decision
}

type happening struct {
	at events.Time
	do func()
}

func newWorld(t *testing.T, config string) *world {
	t.Helper()
	w := &world{t: t, cluster: allocator.New(), checker: checker.New(), now: epoch, lastTick: epoch}
	w.books = newBooks(w.fail)
	file, err := configfile.Parse("config", []byte(fmt.Sprintf("node_timeout: %v\n%s", span(nodeTimeout), config)))
	if err != nil {
		t.Fatal(err)
	}
	w.send("root", file.Config)
	return w
}

// fail ends the test, and shows how it came to that.
func (w *world) fail(format string, args ...any) {
	w.t.Helper()
	var last strings.Builder
	for _, d := range w.log[max(0, len(w.log)-*shown):] {
		fmt.Fprintf(&last, "\n%v %s %s", span(d.Time-epoch), d.Fact.Kind(), asJSON(d.Fact))
	}
	w.t.Fatalf("at %v: %s%s", span(w.now-epoch), fmt.Sprintf(format, args...), &last)
}

// after plans something. Things that coincide happen in the order in which they were planned.
func (w *world) after(wait events.Time, do func()) {
	i, _ := slices.BinarySearchFunc(w.agenda, w.now+wait+1, func(h happening, at events.Time) int { return cmp.Compare(h.at, at) })
	w.agenda = slices.Insert(w.agenda, i, happening{w.now + wait, do})
}

func (w *world) send(sender string, body events.Body) {
	if rejected := w.try(sender, body); rejected != nil {
		w.fail("%s is rejected: %s", asJSON(body), rejected.Message)
	}
}

// try sends an input that may be rejected.
func (w *world) try(sender string, body events.Body) *events.Rejected {
	subject := events.DefaultCluster.InputSubject(body.Kind(), sender)
	step := w.cluster.Step(events.Message{Seq: w.cluster.Position().Seq + 1, Time: w.now, Subject: subject, Data: events.Encode(body)}.Decode())
	for _, d := range step {
		if kind := d.Fact.Kind(); kind != events.KindVetoed && kind != events.KindVetoCleared {
			w.log = append(w.log, d)
		}
		if err := w.checker.Check(d); err != nil {
			w.fail("%v", err)
		}
		if rejected, is := d.Fact.(*events.Rejected); is {
			return rejected
		}
		w.record(d.Fact, w.now)
		w.obey(d.Fact)
	}
	w.checkBlocked(w.now)
	return nil
}

func (w *world) submit(j *job) {
	w.jobs[j.id()] = j
	w.send(j.user, &j.Request)
}

// restart replaces the allocator with one that has read its checkpoint.
func (w *world) restart() {
	var file bytes.Buffer
	if err := snapshot.Write(&file, snapshot.Header{}, w.cluster.Image()); err != nil {
		w.fail("writing a checkpoint: %v", err)
	}
	checkpoint, err := snapshot.Read(&file)
	if err == nil {
		w.cluster, err = allocator.Restore(checkpoint.Image)
	}
	if err != nil {
		w.fail("reading a checkpoint: %v", err)
	}
}

// nextTick is when a server would send one. So a timer that the allocator forgets to ask for shows as a fault.
func (w *world) nextTick() events.Time {
	due := w.cluster.Due()
	at := cmp.Or(due.Wait, never)
	if due.Review && at > w.lastTick+second || at <= w.lastTick {
		at = w.lastTick + second
	}
	return max(w.now, at)
}

// tick spares the nodes, so that they need not send heartbeats all the time.
func (w *world) tick() {
	w.lastTick = w.now
	w.send("", &events.Tick{SpareNodes: true})
}

// step does the next thing, if that is before the given time.
func (w *world) step(before events.Time) bool {
	if w.cluster.Position().Seq > mostInputs {
		w.fail("the story does not end\n%s", w.whyEachWaits())
	}
	switch tick := w.nextTick(); {
	case len(w.agenda) > 0 && w.agenda[0].at <= tick && w.agenda[0].at < before:
		next := w.agenda[0]
		w.now, w.agenda = next.at, w.agenda[1:]
		next.do()
	case tick < before:
		w.now = tick
		w.tick()
	default:
		return false
	}
	return true
}

func (w *world) runFor(length events.Time) {
	end := w.now + length
	for w.step(end) {
	}
	w.now = end
	w.tick()
}

// finish runs until every request has finished, and fails if one never will.
func (w *world) finish() {
	for len(w.live) > 0 {
		if !w.step(never) {
			w.fail("nothing more will happen, and some requests have not finished\n%s", w.whyEachWaits())
		}
	}
}

func (w *world) whyEachWaits() string {
	var out strings.Builder
	for _, j := range w.live {
		why, _ := w.cluster.Why(j.id())
		fmt.Fprintf(&out, "%s\n  %s\n", asJSON(&j.Request), asJSON(why))
	}
	return out.String()
}
