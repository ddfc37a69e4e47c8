package allocator_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// A storm is a crowded cluster whose nodes do as they are told. Its run has
// three phases: random work and faults; then steady demand, in which nothing
// arrives or ends; then calm, in which all work ends by itself.
type storm struct {
	*rand.Rand
	a   *allocator.Allocator
	now events.Time
	log []events.Message

	nodes, leaves []string
	requests      map[events.RequestID]*stormRequest
	running       map[events.AllocationID]*stormAllocation
	// vetoes counts the decisions that only say again why a request waits.
	preemptions, vetoes int
	fault               error
}

type stormRequest struct {
	*events.Accepted
	running, stopping, done int
	// owed counts the allocations that work has been stopped for, and that must start by the deadline.
	owed     int
	deadline events.Time
}

type stormAllocation struct {
	node     string
	ends     events.Time
	stopping bool
}

func seconds(n int) events.Duration { return events.Duration(time.Duration(n) * time.Second) }

func oneOf[T any](s *storm, choices ...T) T { return choices[s.IntN(len(choices))] }

func (s *storm) failf(format string, args ...any) {
	if s.fault == nil {
		s.fault = fmt.Errorf("input %d: %s", len(s.log), fmt.Sprintf(format, args...))
	}
}

func (s *storm) send(sender string, body events.Body) {
	if s.fault != nil {
		return
	}
	m := events.Message{
		Seq: uint64(len(s.log) + 1), Time: s.now,
		Subject: events.DefaultCluster.InputSubject(body.Kind(), sender), Data: events.Encode(body),
	}
	if s.log = append(s.log, m); len(s.log) > 30_000 {
		s.failf("it does not come to rest")
	}
	for _, d := range s.a.Step(m.Decode()) {
		s.observe(d.Fact)
	}
	for id, r := range s.requests {
		if r.Gang && r.running > r.stopping && r.running+r.done != r.Count {
			s.failf("only %d of the gang %s run", r.running, id)
		}
		if r.owed > 0 && r.deadline <= s.now {
			s.failf("work was stopped for %s, and %d of its allocations did not start", id, r.owed)
		}
	}
}

func (s *storm) observe(fact events.Fact) {
	switch f := fact.(type) {
	case *events.Accepted:
		s.requests[f.Request] = &stormRequest{Accepted: f}
	case *events.Vetoed:
		s.vetoes++
	case *events.Finished:
		delete(s.requests, f.Request)
	case *events.Allocated:
		r := s.requests[f.Request]
		r.running, r.owed = r.running+1, max(0, r.owed-1)
		s.excuseKinOf(r)
		s.running[f.Allocation] = &stormAllocation{node: f.Node, ends: s.now.Add(seconds(1 + s.IntN(oneOf(s, 30, 300, 1500))))}
	case *events.Released:
		r := s.requests[f.Request]
		if r.running, r.done = r.running-1, r.done+1; f.Requeued {
			r.done = 0
		}
		if s.running[f.Allocation].stopping {
			r.stopping--
		}
		delete(s.running, f.Allocation)
	case *events.Preempting:
		s.requests[f.Request].stopping++
		s.preemptions++
		s.running[f.Allocation].stopping, s.running[f.Allocation].ends = true, s.now.Add(seconds(s.IntN(25)))
	case *events.Reserved:
		// A clearing that trusts work to end lapses if that overruns. The next one may not trust any.
		if r := s.requests[f.Request]; f.Held && !f.Trusts {
			r.owed, r.deadline = 0, f.Deadline
			for _, members := range f.Members {
				r.owed += members
			}
		}
	case *events.NodeJoined, *events.NodeChanged, *events.NodeLost, *events.Configured:
		for _, r := range s.requests {
			r.owed = 0 // the cluster has changed
		}
	case *events.Rejected:
		s.failf("rejected: %s", f.Message)
	}
}

// excuseKinOf allows for a known gap: held room does not keep an app's other requests from using up its limit constraints.
func (s *storm) excuseKinOf(started *stormRequest) {
	for _, r := range s.requests {
		sameApp := r.App == started.App && r.Queue == started.Queue && r.Request.User() == started.Request.User()
		if r != started && sameApp && len(r.Constraints) > 0 && r.Constraints[0].Limit > 0 {
			r.owed = 0
		}
	}
}

// pass moves time on, with the ticks that are due, and the reports of nodes.
func (s *storm) pass(span events.Duration, workEnds bool) {
	for end := s.now.Add(span); s.now < end && s.fault == nil; {
		next, ending := end, events.AllocationID("")
		for _, id := range slices.Sorted(maps.Keys(s.running)) {
			if a := s.running[id]; (workEnds || a.stopping) && a.ends < next {
				next, ending = a.ends, id
			}
		}
		due := s.a.Due()
		if due.Review && (due.Wait == 0 || s.now+1000 < due.Wait) {
			due.Wait = s.now + 1000
		}
		switch {
		case due.Wait != 0 && due.Wait <= next:
			s.now = max(s.now+1, due.Wait)
			s.send("", &events.Tick{})
		case ending != "":
			s.now = max(s.now, next)
			s.send(s.running[ending].node, &events.Complete{Allocation: ending, Stopped: s.running[ending].stopping})
		default:
			s.now = end
		}
	}
}

func (s *storm) share(choices ...int) *events.Share {
	return &events.Share{All: events.Portion{Basis: events.Percent, Number: events.Whole(oneOf(s, choices...))}}
}

func (s *storm) queue(name string) events.Queue {
	weight := &events.Share{All: events.Portion{Basis: events.Weight, Number: events.Whole(oneOf(s, 0, 1, 1, 2, 5))}}
	q := events.Queue{
		Name: name, Capacity: weight, Max: s.share(100, 100, 100, 70, 40), Priority: oneOf(s, 0, 0, 1),
		OnPartition:    events.Map[events.PartitionShare]{"spare": {Capacity: s.share(0, 30), Max: s.share(100, 60)}},
		Ordering:       oneOf(s, events.OrderingFIFO, events.OrderingFair, events.OrderingStrict, events.OrderingShort),
		MaxRunningApps: oneOf(s, nil, nil, nil, new(1), new(3)), Preemptible: oneOf(s, nil, nil, nil, nil, new(false)),
	}
	if s.IntN(3) == 0 {
		q.MinUserPercent, q.UserLimitFactor = new(events.Whole(25)), oneOf(s, nil, new(events.Whole(1)))
	}
	return q
}

func (s *storm) configure() {
	parent := s.queue("p")
	parent.Queues = []events.Queue{s.queue("a"), s.queue("b")}
	s.leaves = []string{"a", "b", "c", "d"}
	s.send("admin", &events.Config{
		Calculator:  oneOf(s, events.CalculatorDominant, events.CalculatorDominant, events.CalculatorMemory),
		Placement:   oneOf(s, "", events.PlacementSpread, events.PlacementPack, events.PlacementDefrag),
		NodeTimeout: new(seconds(0)), ReserveAfter: new(seconds(oneOf(s, 0, 30))),
		Preemption:       &events.Preemption{Enabled: s.IntN(5) > 0, After: new(seconds(oneOf(s, 0, 30))), Grace: new(seconds(oneOf(s, 0, 15)))},
		SharedPartitions: oneOf(s, nil, []string{"spare"}), Queues: []events.Queue{parent, s.queue("c"), s.queue("d")},
	})
}

func (s *storm) describe(node string) {
	size := shape(oneOf[events.Quantity](s, 8, 10, 16), oneOf[events.Quantity](s, 16, 32))
	size[events.GPU] = oneOf[events.Quantity](s, 0, 0, 2) * events.Unit
	s.send(node, &events.Heartbeat{
		Resources: size, Partition: oneOf(s, "", "", "", "spare"),
		Attributes: events.Map[events.Values]{"rack": {oneOf(s, "r1", "r2")}},
	})
}

func (s *storm) submit() {
	r := &events.Request{
		ID: fmt.Sprint("r", len(s.log)), App: oneOf(s, "", "", "x", "y"), Queue: oneOf(s, s.leaves...),
		Resources: shape(oneOf[events.Quantity](s, 1, 1, 2, 4, 8), oneOf[events.Quantity](s, 1, 2, 4, 12)),
		Count:     oneOf(s, 1, 1, 2, 3, 6), Gang: s.IntN(4) == 0, Priority: oneOf(s, 0, 0, 1, 2),
		Partition: oneOf(s, "", "", "", "", "spare"), Estimate: seconds(oneOf(s, 0, 0, 20, 200, 5000)),
	}
	switch s.IntN(10) {
	case 0:
		r.Constraints = []events.Constraint{{Attribute: "rack", In: events.Values{"r1"}}}
	case 1:
		r.Constraints = []events.Constraint{{Attribute: oneOf(s, "host", "rack"), Limit: 1 + s.IntN(2)}}
	case 2:
		r.Prefer = &events.Preference{Hosts: events.Values{oneOf(s, s.nodes...)}}
	case 3, 4:
		r.Resources[events.GPU] = oneOf[events.Quantity](s, 300, 500, 1000, 2000)
	}
	s.send(oneOf(s, "ann", "bob", "cy"), r)
}

func (s *storm) rage() {
	s.configure()
	for i := range 1 + s.IntN(6) {
		s.nodes = append(s.nodes, fmt.Sprint("n", i))
		s.describe(s.nodes[i])
	}
	for range 10 + s.IntN(50) {
		switch s.IntN(30) {
		case 0:
			s.configure()
		case 1:
			s.describe(oneOf(s, s.nodes...))
		case 2:
			s.send("admin", &events.Maintenance{Node: oneOf(s, s.nodes...), Mode: oneOf(s, events.ModeCordon, events.ModeDrain)})
		default:
			s.submit()
		}
		s.pass(seconds(s.IntN(oneOf(s, 2, 20, 100))), true)
	}
	for _, node := range s.nodes {
		s.send("admin", &events.Maintenance{Node: node, Mode: events.ModeNone})
	}
}

// holdSteady requires that preemption ends, and that all else dies out. A few ticks and decisions remain for each doubling of the time,
// since work that overruns is then expected to end later, and a reservation may move.
func (s *storm) holdSteady() {
	const month = 30 * 24 * 3600
	s.pass(seconds(month), false)
	preemptions, vetoes, from, few := s.preemptions, s.vetoes, s.a.Position(), uint64(0)
	for _, r := range s.requests {
		few += 3 * uint64(r.Count-r.done)
	}
	s.pass(seconds(month), false)
	to := s.a.Position()
	decisions, inputs := to.N-from.N-uint64(s.vetoes-vetoes), to.Seq-from.Seq
	if s.preemptions > preemptions || decisions > few || inputs > few {
		s.failf("in a second month of steady demand, it preempts %d and decides %d times in %d inputs", s.preemptions-preemptions, decisions, inputs)
	}
}

func (s *storm) calmDown() {
	s.pass(seconds(30*24*3600), true)
	for _, id := range slices.Sorted(maps.Keys(s.requests)) {
		if why, _ := s.a.Why(id); why.Verdict != events.VerdictNeverFits {
			s.failf("%s still waits in an empty cluster: %s", id, asJSON(why))
		}
	}
}

func TestStormEndsInCalm(t *testing.T) {
	t.Parallel()
	preemptions := 0
	for seed := *firstSeed; seed < *firstSeed+5**seedCount; seed++ {
		s := &storm{
			Rand: rand.New(rand.NewPCG(seed, 0)), a: allocator.New(), now: 1000,
			requests: map[events.RequestID]*stormRequest{}, running: map[events.AllocationID]*stormAllocation{},
		}
		if err := guarded(func() error { s.rage(); s.holdSteady(); s.calmDown(); return s.fault }); err != nil {
			t.Fatalf("seed %d: %v\n\nIts log, for allot replay:\n%s", seed, err, formatLog(s.log))
		}
		preemptions += s.preemptions
	}
	if preemptions == 0 {
		t.Error("nothing was ever preempted")
	}
}
