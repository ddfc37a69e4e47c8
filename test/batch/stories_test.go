package batch

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/allot/allot/events"
)

var (
	seeds     = flag.Uint64("seeds", 200, "how many random stories are played")
	firstSeed = flag.Uint64("first-seed", 0, "the first of them")
	shown     = flag.Int("shown", 25, "how many of the last decisions a failure prints")
)

// troubles is how long jobs arrive and things go wrong. After that the cluster is left to finish its work.
const troubles = 2 * hour

func TestRandomStoriesKeepTheRules(t *testing.T) {
	t.Parallel()
	seen, played := map[string]int{}, 0
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newStory(t, seed)
			s.runFor(troubles)
			s.mend()
			s.finish()
			for name, count := range s.seen {
				seen[name] += count
			}
			played++
		})
	}
	t.Log(seen)
	for _, name := range []string{
		"unblocked", "skipped", "cancelling", "dropped", "kept_off", "set aside", "node_lost", "booking_began", "at max_running",
		"retried", "started elsewhere", "lost too often", "completed", "failed", "lost", "preempted", "cancelled",
		"stopped for preemption", "stopped for drain", "stopped for max_run", "stopped for cancel", "stopped for booking",
	} {
		if seen[name] == 0 && played >= 100 {
			t.Errorf("no case of %q came up", name)
		}
	}
}

// story is a world in which random things are planned.
type story struct {
	*world
	*rand.Rand
	submitted []*job
}

var users = []string{"ann", "bob", "cy"}

func pick[T any](s *story, choices ...T) T { return choices[s.IntN(len(choices))] }

func (s *story) oneIn(n int) bool { return s.IntN(n) == 0 }

// upTo is in whole tens of seconds, so that things often coincide.
func (s *story) upTo(most events.Time) events.Time {
	return events.Time(1+s.Int64N(int64(most/(10*second)))) * 10 * second
}

func newStory(t *testing.T, seed uint64) *story {
	s := &story{Rand: rand.New(rand.NewPCG(seed, 0))}
	s.world = newWorld(t, fmt.Sprintf(`
placement: %s
half_life: %s
max_losses: %d
preemption: {enabled: %t, after: 10s}
groups: {vision: [ann, bob]}
queues: [{name: a, ordering: %s}, {name: b, ordering: fair, max_run: 1h}, {name: own, template: {allow: ["%%user"]}}]`,
		pick(s, "spread", "pack", "defrag"), pick(s, "0", "10m", "7d"), pick(s, 1, 2, 3), !s.oneIn(3), pick(s, "fifo", "strict", "short")))
	for range 1 + s.IntN(5) {
		s.addNodes(1, pick(s, 2, 4, 4, 8))
	}
	busy := pick(s, 10*minute, hour, troubles-minute)
	for range 3 + s.IntN(12) {
		s.after(s.upTo(busy), s.submitOne)
	}
	for range s.IntN(16) {
		s.after(s.upTo(busy), pick(s, s.breakNode, s.breakNode, s.crashNode, s.maintain, s.maintain, s.sicken, s.book, s.cancel, s.update, s.restart))
	}
	return s
}

func (s *story) submitOne() {
	j := &job{user: pick(s, users...), run: s.upTo(pick(s, minute, 10*minute, 90*minute)), stopsAfter: pick(s, second, hour)}
	j.Request = events.Request{
		ID: fmt.Sprint("j", len(s.submitted)), Queue: pick(s, "a", "b", "own."+j.user), Resources: gpus(pick(s, 1, 1, 2)),
		Priority: pick(s, 0, 0, 0, 1), Retries: pick(s, 0, 0, 1, 2), Estimate: span(pick(s, 0, j.run, j.run/2)),
	}
	s.shape(j)
	s.limit(j)
	s.block(j)
	if s.oneIn(2) {
		f, every, times := pick(s, cannotStart, exitsAtOnce, exitsLate, crashesNode), pick(s, 1, 2, 5), pick(s, 1, 2, 1000)
		j.faultOf = func(index, attempt int) fault {
			if index%every == 0 && attempt < min(times, 6) {
				return f
			}
			return sound
		}
	}
	s.submitted = append(s.submitted, j)
	s.submit(j)
}

// shape makes a job an array or a gang, which fits the cluster when that is whole.
func (s *story) shape(j *job) {
	switch s.IntN(5) {
	case 0:
		j.Count, j.MaxRunning = 2+s.IntN(20), pick(s, 0, 0, 1, 3)
	case 1:
		j.Indexes, j.MaxRunning = pick(s, "7", "1-12", "0-30:4", "20-24,1,5"), pick(s, 0, 0, 2)
	case 2:
		j.Gang, j.Count = true, 1+s.IntN(len(s.nodes))
		if j.Count == 3 {
			j.Count, j.Indexes = 0, "2-6:2"
		}
	}
	if !j.Gang && s.oneIn(6) {
		j.Constraints = []events.Constraint{{Attribute: events.HostAttribute, In: events.Values{pick(s, s.nodes...).name, pick(s, s.nodes...).name}}}
	}
}

func (s *story) limit(j *job) {
	if s.oneIn(3) {
		j.MaxRun, j.RequeueAtMaxRun = span(min(hour, pick(s, j.run/2, j.run, 2*j.run))), s.oneIn(2)
	}
	if s.oneIn(3) {
		j.Grace = new(span(pick(s, 0, 5*second, 2*minute)))
	}
	if !j.RequeueAtMaxRun && s.oneIn(8) {
		j.Requeue = new(false)
	}
	if s.oneIn(10) {
		j.MaxWait = new(span(pick(s, 0, 5*minute)))
	}
}

func (s *story) block(j *job) {
	if s.oneIn(5) {
		j.NotBefore = s.now + s.upTo(hour) - 5*minute
	}
	for range min(len(s.submitted), pick(s, 0, 0, 1, 1, 3)) {
		if other := pick(s, s.submitted...); other.finished == nil || s.now < other.finishedAt+hour {
			j.After = append(j.After, events.Dependency{Request: string(other.id()), On: pick(s, "", events.OnSuccess, events.OnFailure, events.OnAny, events.OnAny)})
		}
	}
}

// breakNode gives a node a fault. Some are never mended, and all work must end even so.
func (s *story) breakNode() {
	n := pick(s, s.nodes...)
	n.fault = pick(s, cannotStart, exitsAtOnce)
	if !s.oneIn(3) {
		s.after(s.upTo(hour), func() { n.fault = sound })
	}
}

func (s *story) crashNode() { s.crash(pick(s, s.nodes...), s.upTo(20*minute)) }

func (s *story) someGPUs() []int { return pick(s, nil, nil, []int{0}, []int{0, 1}) }

// maintain may send a window that overlaps another, which is rejected.
func (s *story) maintain() {
	m := &events.Maintenance{Node: pick(s, s.nodes...).name, Mode: pick(s, events.ModeCordon, events.ModeDrain, events.ModeDrain), GPUs: s.someGPUs()}
	if s.oneIn(2) {
		m.From = s.now + s.upTo(hour)
	}
	if !s.oneIn(4) {
		m.Until = max(s.now, m.From) + s.upTo(30*minute)
	}
	s.sendUnlessOverlapping(m)
}

func (s *story) book() {
	from := s.now + pick(s, 0, s.upTo(hour))
	s.sendUnlessOverlapping(&events.Booking{
		ID: fmt.Sprint("b", len(s.log)), Nodes: []string{pick(s, s.nodes...).name}, Users: []string{pick(s, "ann", "cy", "@vision")},
		From: from, Until: from + s.upTo(hour),
	})
}

func (s *story) sendUnlessOverlapping(body events.Body) {
	if rejected := s.try("root", body); rejected != nil && rejected.Code != events.CodeConflict {
		s.fail("%s is rejected: %s", asJSON(body), rejected.Message)
	}
}

func (s *story) sicken() {
	n := pick(s, s.nodes...)
	n.beat.Unhealthy = &events.Unhealthy{Reason: "Xid 79", GPUs: s.someGPUs()}
	s.describe(n)
	s.after(s.upTo(30*minute), func() {
		n.beat.Unhealthy = nil
		s.describe(n)
	})
}

func (s *story) cancel() {
	if len(s.live) > 0 {
		j := pick(s, s.live...)
		j.cancelled = true
		s.send(j.user, &events.Cancel{Request: j.id(), Graceful: !s.oneIn(3)})
	}
}

func (s *story) update() {
	if len(s.live) == 0 {
		return
	}
	switch j := pick(s, s.live...); {
	case j.cancelled:
	case j.blocked:
		j.freed = true
		s.send(j.user, &events.Update{Request: j.id(), Unblock: true})
	case !j.Gang:
		j.MaxRunning = s.IntN(4)
		s.send(j.user, &events.Update{Request: j.id(), MaxRunning: &j.MaxRunning})
	}
}

// mend ends the maintenance that has no end, once every window has begun. All else must end by itself.
func (s *story) mend() {
	s.after(hour+minute, func() {
		for _, n := range s.nodes {
			s.send("root", &events.Maintenance{Node: n.name, Mode: events.ModeNone})
		}
	})
}
