package allocator_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/allot/allot/events"
	"github.com/allot/allot/test/naive"
)

// The random logs are too small for most of what makes large inputs cheap: rankings, bundles,
// lanes that are parked, and many leaves from one template. These logs are just large enough.
func TestDecidesAsTheNaiveAllocatorWithShortcuts(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+max(1, *seedCount/8); seed++ {
		s, model := newStrained(t, seed, benchNodes/40), naive.New()
		s.observe = func(m events.Message, step []events.Decision) {
			in := m.Decode()
			if err := sameStep(in, step, model.Step(in)); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
		s.mixedLog(150)
	}
}

func anyOf[T any](s *strained, choices ...T) T { return choices[s.IntN(len(choices))] }

func (s *strained) mixedLog(inputs int) {
	s.configure(`{half_life: %s, placement: %s, reserve_after: %s, locality_wait: 1s, preemption: {enabled: %t, after: 1s, grace: 1s},
		queues: [{name: one, ordering: %s}, {name: t, capacity: 3w, queues: [{name: staff}], template: %s}]}`,
		anyOf(s, "0s", "20s"), anyOf(s, placements...), anyOf(s, "0s", "1s"), s.IntN(3) == 0, anyOf(s, "fair", "fair", "strict", "fifo"),
		anyOf(s, "{}", "{capacity: 10%, max: 15%}", "{capacity: {cpu: 1w, memory: 3%}, ordering: fair}", "{capacity: 0w, max: {cpu: 9}}"))
	s.join(36, s.smallNode)
	for range inputs {
		switch roll := s.IntN(20); {
		case roll < 10:
			s.ask(anyOf(s, "ann", "ann", "bob"), s.mixedRequest())
		case roll < 16 && len(s.running) > 0:
			ended := anyOf(s, s.running...)
			s.send(ended.node, &events.Complete{Allocation: ended.id})
		case roll < 17 && len(s.running) > 0:
			request, _ := anyOf(s, s.running...).id.Split()
			s.send(request.User(), &events.Cancel{Request: request})
		case roll < 18:
			s.nodes = s.IntN(44)
			s.join(1, s.smallNode)
		default:
			s.wait(1)
		}
	}
}

func (s *strained) smallNode(n int, h *events.Heartbeat) {
	h.Resources = shape(anyOf[events.Quantity](s, 4, 6, 7), anyOf[events.Quantity](s, 8, 12, 13))
	h.Attributes = events.Map[events.Values]{"rack": {fmt.Sprint("r", n%6)}, "zone": {fmt.Sprint("z", n%6/4)}, "model": {fmt.Sprint("m", s.IntN(3))}}
	if s.IntN(8) == 0 {
		h.Attributes["rack"] = events.Values{fmt.Sprint("r", s.IntN(8))}
	}
	if s.IntN(30) == 0 {
		h.Partition = "other"
	}
}

func (s *strained) mixedRequest() events.Request {
	r := events.Request{
		Queue: anyOf(s, "one", "one", "t.staff", fmt.Sprint("t.u", s.IntN(12)), fmt.Sprint("t.u", s.IntN(12))), App: anyOf(s, "a", "a", "b", ""),
		Resources: shape(anyOf[events.Quantity](s, 1, 1, 2, 3, 6, 9), anyOf[events.Quantity](s, 1, 2, 3, 5, 8)),
		Count:     anyOf(s, 1, 2, 3, 12, 30), Gang: s.IntN(4) == 0, Priority: s.IntN(5) / 4,
		Estimate: events.Duration(anyOf(s, time.Second, 3*time.Second, time.Hour, 24*time.Hour)),
	}
	for _, c := range []events.Constraint{
		limitOn(events.HostAttribute, 1+s.IntN(2)), limitOn("rack", 2+s.IntN(5)), limitOn("zone", 6+s.IntN(12)), limitOn("model", 4+s.IntN(8)),
		{Attribute: events.HostAttribute, In: s.someHosts()}, {Attribute: events.HostAttribute, NotIn: s.someHosts()},
	} {
		if s.IntN(6) == 0 {
			r.Constraints = append(r.Constraints, c)
		}
	}
	if s.IntN(4) == 0 {
		r.Prefer = &events.Preference{Hosts: s.someHosts()[:anyOf(s, 2, 20)]}
	}
	return r
}
