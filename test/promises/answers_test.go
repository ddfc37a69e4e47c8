package promises

import (
	"slices"
	"testing"

	"github.com/allot/allot/events"
)

// A request that is told never_fits has no arrangement on the empty cluster, and does not start there.
func TestNeverFitsIsTrue(t *testing.T) {
	check(t, crowded, func(w *world) judge {
		return judge{before: func(step []events.Decision) {
			f, vetoed := step[0].Fact.(*events.Vetoed)
			if !vetoed || f.Verdict != events.VerdictNeverFits {
				return
			}
			w.judged["never_fits"]++
			r, empty := w.request(f.Request), newWorld(w.story)
			empty.submit(r.job, nil)
			if len(empty.running) > 0 || w.fitsEmpty(r) {
				w.fail("never_fits is false", "%s fits the empty cluster", r.id())
			}
		}}
	}, "never_fits")
}

// orderly has right estimates, no preemption, and leaves in which later work ranks behind.
func orderly(seed uint64) *story {
	s := crowded(3*seed + uint64(rightEstimates))
	s.preempts = false
	var byAge func(queues []queueSpec)
	byAge = func(queues []queueSpec) {
		for i := range queues {
			queues[i].ordering = ""
			byAge(queues[i].children)
		}
	}
	byAge(s.queues)
	for i := range s.jobs {
		s.jobs[i].priority = 0
	}
	return s
}

// devicesAreUnsure is true of a claim on part of a GPU, behind a senior one. Its start does not foresee which device it would take.
func (w *world) devicesAreUnsure(c *claim) bool {
	return c.owner.ask[gpu]%device != 0 && slices.ContainsFunc(w.claims, func(other *claim) bool {
		return other.Seniority < c.Seniority && other.owner.ask[gpu] > 0 && w.contests(other, c.owner, c.nodes)
	})
}

// A request starts no later than its reservation says, unless something that ranks ahead of it, or is senior, takes other room meanwhile.
func TestAReservationStartsWhenExpected(t *testing.T) {
	check(t, orderly, func(w *world) judge {
		expected := map[*request]events.Time{}
		passes := func(r *request) {
			if slices.ContainsFunc(w.claims, func(c *claim) bool { return r.mayRankAhead(c.owner) }) {
				clear(expected)
			}
		}
		// upsets is for a request that does not use its reservation as was expected, so that junior ones may be put off.
		upsets := func(used *events.Unreserved, r *request) {
			for _, c := range w.claims {
				if used.Request == r.id() && c.Seniority > used.Seniority {
					delete(expected, c.owner)
				}
			}
		}
		gaveUp := &events.Unreserved{}
		return judge{
			before: func(step []events.Decision) {
				switch f := step[0].Fact.(type) {
				case *events.Allocated:
					r := w.request(f.Request)
					if expected[r] == w.now {
						w.judged["started when expected"]++
					}
					if expected[r] != w.now || !slices.Contains(gaveUp.Nodes, f.Node) || r.ask[gpu]%device != 0 {
						upsets(gaveUp, r)
					}
					delete(expected, r)
					passes(r)
				case *events.Unreserved:
					gaveUp = f
					if next, takesOver := step[min(1, len(step)-1)].Fact.(*events.Reserved); takesOver {
						upsets(f, w.request(next.Request))
						passes(w.request(next.Request))
					}
				}
			},
			after: func(changed bool) {
				for _, r := range w.requests {
					if at := expected[r]; at != 0 && w.now > at+w.tickLength() {
						w.fail("a reservation starts late", "%s was expected at %v", r.id(), since(at))
					}
				}
				for _, c := range w.claims {
					if !changed || expected[c.owner] != 0 || w.devicesAreUnsure(c) {
						continue
					}
					if why, _ := w.cluster.Why(c.Request); why.Reservation != nil && len(why.Reservation.Nodes) > 0 {
						expected[c.owner] = why.Reservation.ExpectedStart
					}
				}
			},
		}
	}, "started when expected")
}
