package promises

import (
	"cmp"
	"slices"
	"testing"

	"github.com/allot/allot/events"
)

// No request is left waiting that fits in free room, and is expected to be gone before any claim on it could begin.
func TestReservedRoomIsLent(t *testing.T) {
	check(t, crowded, func(w *world) judge {
		return judge{
			before: func(step []events.Decision) {
				if f, starts := step[0].Fact.(*events.Allocated); starts && w.isLent(w.request(f.Request), w.node(f.Node)) {
					w.judged["lent"]++
				}
			},
			after: func(bool) {
				now := w.roomWith(everything)
				for _, r := range w.candidates() {
					if now.holds(r, func(nodes []int) bool { return w.isGoneInTime(r, nodes) }) {
						w.fail("room is not lent", "%s fits, and would be gone in time", r.id())
					}
				}
			},
		}
	}, "lent", "kept")
}

// isLent reports whether a request starts on a node that has too little for both it and the owner of a reservation, which is not yet due.
func (w *world) isLent(r *request, node int) bool {
	return slices.ContainsFunc(w.claims, func(c *claim) bool {
		m := room{books: &w.books}
		m.use(c)
		return c.owner != r && m.lacksOn(r, node) != nothing && w.earliestBegin(c) > w.now
	})
}

func (w *world) isGoneInTime(r *request, nodes []int) bool {
	// A learned run is one of the user's completed runs.
	end := w.now + max(r.leastRun, cmp.Or(r.estimate, w.longestRun[r.user], day))
	for _, c := range w.claims {
		if w.contests(c, r, nodes) && (c.Held || r.leaf.lendsNot || w.earliestBegin(c) < end) {
			w.judged["kept"]++
			return false
		}
	}
	return true
}

// earliestBegin is when the work that runs now should have left room for a claim. Other claims can only put that off.
func (w *world) earliestBegin(c *claim) events.Time {
	times := []events.Time{w.now}
	for _, t := range w.running {
		times = append(times, w.likelyEnd(t))
	}
	slices.Sort(times)
	for _, at := range times {
		if w.roomWith(func(t *task) bool { return w.likelyEnd(t) > at }).serves(c) {
			return at
		}
	}
	return w.now
}

// serves reports whether there is room on a claim's nodes or, if it has none, under its maxes.
func (m room) serves(c *claim) bool {
	for q := c.owner.leaf; q != nil && len(c.nodes) == 0; q = q.parent {
		if m.lacksUnder(c.owner, q, c.owner.members()) != nothing {
			return false
		}
	}
	for _, node := range c.nodes {
		if m.lacksOn(c.owner, node) != nothing {
			return false
		}
		m.seat(c.owner, node)
	}
	return true
}
