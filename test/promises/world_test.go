package promises

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/config/configfile"
)

var (
	seeds     = flag.Uint64("seeds", 150, "how many random stories each promise is checked on")
	firstSeed = flag.Uint64("first-seed", 0, "the first of them")
	shown     = flag.Int("shown", 1, "how many failures of each promise are shrunk and printed")
)

// epoch is when each story begins.
const epoch = 20_000 * day

// judge watches one story. Either function may be nil.
type judge struct {
	// before sees each decision before the books have it, along with the rest of its step.
	before func(step []events.Decision)
	// after sees the books after each step.
	after func(changed bool)
	// done ends a story that has streams.
	done func() bool
}

// world plays a story.
type world struct {
	books
	cluster *allocator.Allocator
	judge   judge
	// judged counts cases by name, and broken is the first broken promise.
	judged map[string]int
	broken *breach

	arrived, submitted int
	nextOfStream       []events.Time
	lastTick           events.Time
	log                []events.Decision
}

type breach struct{ kind, detail string }

func (w *world) fail(kind, format string, args ...any) {
	w.broken = cmp.Or(w.broken, &breach{kind, fmt.Sprintf("at %v: ", since(w.now)) + fmt.Sprintf(format, args...)})
}

func since(t events.Time) events.Duration { return span(t - epoch) }

func newWorld(s *story) *world {
	w := &world{books: books{story: s, now: epoch, leaves: map[string]*queue{}, longestRun: map[string]events.Time{}}, cluster: allocator.New(), judged: map[string]int{}, lastTick: epoch}
	config, err := configfile.Parse("config", []byte(s.config()))
	if err != nil {
		panic(err)
	}
	w.send("root", config.Config)
	for _, n := range s.nodes {
		w.total = w.total.plus(n.size, 1)
		w.send(n.name, &events.Heartbeat{Resources: n.size.resources(), Attributes: events.Map[events.Values]{"rack": {n.rack}}})
	}
	w.addQueues(s.queues, nil, w.cluster.Queues())
	for _, st := range s.streams {
		w.nextOfStream = append(w.nextOfStream, epoch+st.at)
	}
	return w
}

// addQueues takes each guarantee and max from the allocator, since other tests check those.
func (w *world) addQueues(specs []queueSpec, parent *queue, views []events.QueueView) {
	for _, spec := range specs {
		view := views[slices.IndexFunc(views, func(v events.QueueView) bool { return strings.HasSuffix(v.Queue, "."+spec.name) })]
		q := &queue{spec, len(w.leaves), parent, amountsOf(view.Guarantee), amountsOf(view.Max)}
		w.leaves[q.name] = q
		w.addQueues(spec.children, q, views)
	}
}

func (w *world) send(sender string, body events.Body) {
	subject := events.DefaultCluster.InputSubject(body.Kind(), sender)
	step := w.cluster.Step(events.Message{Seq: w.cluster.Position().Seq + 1, Time: w.now, Subject: subject, Data: events.Encode(body)}.Decode())
	changed := false
	for i, d := range step {
		if rejected, is := d.Fact.(*events.Rejected); is {
			panic(rejected.Message)
		}
		if w.judge.before != nil {
			w.judge.before(step[i:])
		}
		w.record(d.Fact)
		if kind := d.Fact.Kind(); kind != events.KindVetoed && kind != events.KindVetoCleared {
			changed, w.log = true, append(w.log, d)
		}
	}
	if w.judge.after != nil {
		w.judge.after(changed)
	}
}

func (w *world) submit(j job, from *stream) {
	w.submitted++
	w.requests = append(w.requests, &request{job: j, leaf: w.leaves[j.queue], stream: from, number: w.submitted, waitingSince: w.now})
	w.send(j.user, j.body())
}

func (w *world) feed(i int) {
	st, waiting := &w.streams[i], 0
	w.nextOfStream[i] += st.every
	for _, r := range w.requests {
		if r.stream == st && r.waits() {
			waiting++
		}
	}
	if waiting < st.backlog {
		j := st.job
		j.name += fmt.Sprint(w.submitted)
		w.submit(j, st)
	}
}

// tickLength is the longest that a due tick may take to come.
func (s *story) tickLength() events.Time { return cmp.Or(s.tick, second) }

func (w *world) nextTick() events.Time {
	switch due := w.cluster.Due(); {
	case w.tick > 0:
		return w.lastTick + w.tick
	case due.Review && (due.Wait <= w.lastTick || due.Wait > w.lastTick+second), due.Wait != 0 && due.Wait <= w.lastTick:
		return max(w.now, w.lastTick+second)
	case due.Wait != 0:
		return max(w.now, due.Wait)
	}
	return never
}

// step sends the next input. Of those that coincide, completions come first and a tick last.
func (w *world) step() {
	at, act := w.nextTick(), func() {
		w.lastTick = w.now
		w.send("", &events.Tick{})
	}
	for i, next := range w.nextOfStream {
		if next <= at {
			at, act = next, func() { w.feed(i) }
		}
	}
	if w.arrived < len(w.jobs) && epoch+w.jobs[w.arrived].at <= at {
		at, act = epoch+w.jobs[w.arrived].at, func() {
			w.arrived++
			w.submit(w.jobs[w.arrived-1], nil)
		}
	}
	for _, t := range slices.Backward(w.running) {
		if t.ends <= at {
			at, act = t.ends, func() {
				w.send(w.nodes[t.node].name, &events.Complete{Allocation: t.allocation, Stopped: t.ends < t.started+t.run})
			}
		}
	}
	w.now = min(at, w.now+day)
	act()
}

// play runs a story until its judge is done, or else until the cluster has been idle for an hour, or six have passed.
func play(s *story, newJudge func(*world) judge) *world {
	w := newWorld(s)
	w.judge = newJudge(w)
	busy := w.now
	if w.judge.done == nil {
		w.judge.done = func() bool {
			return len(w.requests) == 0 && w.arrived == len(w.jobs) || w.now > min(busy+hour, epoch+6*hour)
		}
	}
	for w.broken == nil && !w.judge.done() {
		w.step()
		if len(w.running) > 0 {
			busy = w.now
		}
	}
	return w
}

// shrink returns the world of the simplest story that it finds to break a promise in the same way.
func shrink(w *world, newJudge func(*world) judge) *world {
	for i, shrunk, simpler := 0, false, w.simpler(); i < len(simpler) || shrunk; {
		if i >= len(simpler) {
			i, shrunk = 0, false
			continue
		}
		if tried := play(simpler[i], newJudge); tried.broken != nil && tried.broken.kind == w.broken.kind {
			w, shrunk, simpler = tried, true, tried.simpler()
		} else {
			i++
		}
	}
	return w
}

// check judges a promise on each seed. Each of the named cases must come up, with each kind of estimates unless only right ones are used.
func check(t *testing.T, generate func(seed uint64) *story, newJudge func(*world) judge, cases ...string) {
	t.Parallel()
	judged, failures := map[estimates]map[string]int{}, map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		w := play(generate(seed), newJudge)
		if judged[w.estimates] == nil {
			judged[w.estimates] = map[string]int{}
		}
		for name, count := range w.judged {
			judged[w.estimates][name] += count
		}
		if w.broken == nil {
			continue
		}
		t.Errorf("seed %d: %s: %s", seed, w.broken.kind, w.broken.detail)
		if failures[w.broken.kind]++; failures[w.broken.kind] <= *shown {
			w = shrink(w, newJudge)
			t.Logf("shrunk: %s\n%v\n%s", w.broken.detail, w.story, w.lastDecisions())
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(judged)) {
		t.Logf("with %s estimates: %v", [...]string{"no", "wrong", "right"}[kind], judged[kind])
		for _, name := range cases {
			if judged[kind][name] == 0 && *seeds >= 100 {
				t.Errorf("no case of %q came up", name)
			}
		}
	}
}

func (w *world) lastDecisions() string {
	var out strings.Builder
	for _, d := range w.log[max(0, len(w.log)-40):] {
		var text string
		switch f := d.Fact.(type) {
		case *events.Allocated:
			text = fmt.Sprint(f.Allocation, " ", keys("on", f.Node, "gpus", f.GPUs, "expected", f.ExpectedRun, "due for", span(max(0, f.DueUntil-d.Time)), "protected for", span(max(0, f.ProtectedUntil-d.Time))))
		case *events.Preempting:
			text = fmt.Sprint(f.Allocation, " for ", f.For)
		case *events.Released:
			text = fmt.Sprint(f.Allocation, " ", f.Reason)
		case *events.Reserved:
			text = fmt.Sprint(f.Request, " ", keys("nodes", f.Nodes, "members", f.Members, "held", f.Held, "trusts", f.Trusts, "turn", f.Turn))
		case *events.Unreserved:
			text = fmt.Sprint(f.Request, " ", f.Nodes)
		case *events.Yielded:
			text = string(f.Request)
		case *events.TurnEnded:
			text = fmt.Sprint(f.Request, " paid ", f.Paid)
		default:
			continue
		}
		fmt.Fprintln(&out, since(d.Time), d.Fact.Kind(), text)
	}
	return out.String()
}
