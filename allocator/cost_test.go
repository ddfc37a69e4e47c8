package allocator_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/config/configfile"
)

const (
	// effortPerUnit is what an input, 64 bytes of one, or a decision may cost: a few dozen looks at indexes and nodes.
	effortPerUnit = 60 * state.CheckEffort
	// effortPerCheck is what an explanation may cost for each node. It makes a few passes.
	effortPerCheck = 4 * state.CheckEffort
	// effortPerGang is what an input that brings room may cost for each gang, since each is offered that room.
	effortPerGang = 16 * state.CheckEffort
	reviewChecks  = 500_000
)

// The effort of a step must follow what comes in and what goes out, and not their product with the size of the
// cluster. Explanations may each cost a pass over the nodes, since the rules limit their number.
func TestCostFollowsInputsAndDecisions(t *testing.T) {
	t.Parallel()
	for _, w := range strains() {
		t.Run(w.name, func(t *testing.T) {
			s := newStrained(t, *firstSeed, 10)
			w.run(s)
			for kind, a := range map[string]account{"inputs": s.ofInputs, "ticks": s.ofTicks} {
				if a.spent > a.allowed {
					t.Errorf("seed %d: the %s took an effort of %d, and may take %d", *firstSeed, kind, a.spent, a.allowed)
				}
			}
		})
	}
}

// BenchmarkStrain runs the same workloads at full size.
func BenchmarkStrain(b *testing.B) {
	for _, w := range strains() {
		b.Run(w.name, func(b *testing.B) {
			var worst time.Duration
			for b.Loop() {
				s := newStrained(b, 1, 1)
				w.run(s)
				worst = max(worst, slices.Max(s.took))
			}
			b.ReportMetric(float64(worst.Microseconds()), "worst-µs")
		})
	}
}

// strained is a cluster that is sent inputs at the stated limits, as messages, 1 ms apart and with a tick each second.
type strained struct {
	*benchCluster
	*rand.Rand
	// shrink divides the counts of nodes, requests and allocations.
	shrink, gangs     int
	ofInputs, ofTicks account
	// observe, if set, is shown each step.
	observe func(events.Message, []events.Decision)
}

type account struct{ spent, allowed int64 }

func newStrained(tb testing.TB, seed uint64, shrink int) *strained {
	c := &benchCluster{Allocator: allocator.New(), b: tb, now: 1000}
	return &strained{benchCluster: c, Rand: rand.New(rand.NewPCG(seed, 0)), shrink: shrink}
}

// many gives a count at this cluster's size.
func (s *strained) many(count int) int { return max(1, count/s.shrink) }

// send returns how many allocations an input led to.
func (s *strained) send(sender string, body events.Body) int {
	if s.now++; s.now%1000 == 0 {
		s.decide("", &events.Tick{SpareNodes: true}, &s.ofTicks)
	}
	return s.decide(sender, body, &s.ofInputs)
}

// wait lets some seconds pass.
func (s *strained) wait(seconds int) {
	for range seconds {
		s.now += 1000
		s.decide("", &events.Tick{SpareNodes: true}, &s.ofTicks)
	}
}

func (s *strained) decide(sender string, body events.Body, effort *account) (granted int) {
	s.seq++
	m := events.Message{Seq: s.seq, Time: s.now, Subject: events.DefaultCluster.InputSubject(body.Kind(), sender), Data: events.Encode(body)}
	in, before, start := m.Decode(), s.Effort(), time.Now()
	decisions := s.Step(in)
	s.took = append(s.took, time.Since(start))
	effort.spent += s.Effort() - before
	effort.allowed += effortPerUnit * int64(1+len(m.Data)/64+len(decisions))
	if body.Kind().FromNode() {
		effort.allowed += effortPerGang * int64(s.gangs)
	}
	if body.Kind() == events.InputTick {
		effort.allowed += effortPerCheck * int64(min(reviewChecks, s.requests*s.nodes)+s.Objects())
	}
	for _, d := range decisions {
		switch fact := d.Fact.(type) {
		case *events.Allocated:
			s.running, granted = append(s.running, running{fact.Allocation, fact.Node}), granted+1
		case *events.Reserved:
			// It names its nodes, and each gang counts its seats there again.
			effort.allowed += (effortPerUnit + effortPerCheck*int64(s.gangs)) * int64(len(fact.Nodes))
		case *events.Vetoed:
			if fact.Findings != nil {
				effort.allowed += effortPerCheck * int64(fact.Nodes)
			}
		case *events.Rejected:
			s.b.Fatal(fact.Message)
		}
	}
	if s.observe != nil {
		s.observe(m, decisions)
	}
	return granted
}

func (s *strained) configure(format string, args ...any) {
	file, err := configfile.Parse("strain.yaml", fmt.Appendf(nil, format, args...))
	must(s.b, err)
	s.send("admin", file.Config)
}

// join adds nodes of 64 cores and 256 GiB, in 50 racks of 5 zones. Edit may change each.
func (s *strained) join(count int, edit func(n int, h *events.Heartbeat)) {
	for range count {
		n := s.nodes
		h := &events.Heartbeat{Resources: shape(64, 256), Attributes: events.Map[events.Values]{
			"rack": {fmt.Sprint("r", n%50)}, "zone": {fmt.Sprint("z", n%50/16)},
		}}
		if edit != nil {
			edit(n, h)
		}
		s.nodes++
		s.send(nodeName(n), h)
	}
}

func (s *strained) ask(user string, r events.Request) (id events.RequestID, granted int) {
	r.ID = fmt.Sprint("r", s.requests)
	if s.requests++; r.Gang {
		s.gangs++
	}
	return events.NewRequestID(user, r.ID), s.send(user, &r)
}

// mustPlace fails unless a request is granted at least so many allocations at once, so that no workload is cheap by doing nothing.
func (s *strained) mustPlace(user string, r events.Request, least int) events.RequestID {
	id, granted := s.ask(user, r)
	if granted < least {
		s.b.Fatalf("%s was granted %d allocations, and not %d", id, granted, least)
	}
	return id
}

// completeLast ends the newest allocation.
func (s *strained) completeLast() {
	last := s.running[len(s.running)-1]
	s.running = s.running[:len(s.running)-1]
	s.send(last.node, &events.Complete{Allocation: last.id})
}

// someHosts returns as many names as there are nodes, in no order. About half are those of nodes.
func (s *strained) someHosts() events.Values {
	names := make(events.Values, s.many(benchNodes))
	for i, n := range s.Perm(2 * len(names))[:len(names)] {
		names[i] = nodeName(n)
	}
	return names
}

func numbered(prefix string, from, count int) events.Values {
	names := make(events.Values, count)
	for i := range names {
		names[i] = fmt.Sprint(prefix, from+i)
	}
	return names
}
