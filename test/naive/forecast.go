package naive

import (
	"slices"

	"github.com/allot/allot/events"
)

// forecast says what should happen if expected run times hold. One is made for each question, so it is never out of date.
type forecast struct {
	*Allocator
	begins map[*claim]events.Time
}

func (a *Allocator) forecast() forecast { return forecast{a, map[*claim]events.Time{}} }

// ExpectedStart returns when a request's most senior claim should let it start, or 0 if nothing says.
func (a *Allocator) ExpectedStart(id events.RequestID) events.Time {
	r, _ := a.find(id)
	c := first(a.claimsOf(r))
	if c == nil {
		return 0
	}
	headroom := a.forecast().headroomAt(r, c.partition, a.expectedRun(r), func(*claim) bool { return false })
	if begin := max(a.forecast().begin(c), headroom); !c.isClearing() && begin < never {
		return begin
	}
	return c.deadline
}

// begin returns when all of a claim's places should have room for its whole run, after the senior claims.
func (f forecast) begin(c *claim) events.Time {
	isSenior := func(other *claim) bool { return other.isSeniorTo(c) }
	switch _, known := f.begins[c]; {
	case known:
	case c.isClearing():
		f.begins[c] = f.now
	case len(c.nodes) == 0:
		f.begins[c] = f.headroomAt(c.owner, c.partition, c.run, isSenior)
	default:
		f.begins[c] = f.roomAt(c.owner, c.nodes, f.window(c.owner, c.run), isSenior)
	}
	return f.begins[c]
}

// end returns when a claim's owner should have left. One that is due is taken to start at the next whole minute.
func (f forecast) end(c *claim) events.Time {
	switch {
	case c.isClearing():
		return max(f.now, c.deadline) + c.run
	case f.begin(c) == f.now:
		return (f.now/minute+1)*minute + c.run
	}
	return f.begin(c) + c.run
}

func (f forecast) inUse(claims []*claim, at events.Time) []*claim {
	return filter(claims, func(c *claim) bool { return f.begin(c) <= at && at < f.end(c) })
}

// moments returns the times at which some work should end, or some claims begin or end.
func (f forecast) moments(work []*allocation, claims []*claim) []events.Time {
	moments := f.endsOf(work)
	for _, c := range claims {
		moments = append(moments, f.begin(c), f.end(c))
	}
	return moments
}

// withClaims returns a copy of a view of a node, in which some claims on that node are in use.
func withClaims(view, n *node, claims ...*claim) *node {
	for _, c := range claims {
		view = view.withMore(c.owner, count(c.nodes, n))
	}
	return view
}

// roomAt returns when some nodes, one for each allocation, should all have room for a run, beside the claims that count.
func (f forecast) roomAt(r *request, nodes []*node, run events.Time, counts func(*claim) bool) events.Time {
	var moments []events.Time
	for _, n := range unique(nodes) {
		moments = append(moments, f.moments(n.running, filter(f.claimsOn(n), counts))...)
	}
	return f.firstStretch(moments, run, func(at events.Time) bool {
		return !slices.ContainsFunc(unique(nodes), func(n *node) bool {
			return f.seats(r, withClaims(n.lacking(f.endsBy(at)), n, f.inUse(filter(f.claimsOn(n), counts), at)...)) < count(nodes, n)
		})
	})
}

// headroomAt returns when every max should let a request run, beside the claims that count.
func (f forecast) headroomAt(r *request, partition string, run events.Time, counts func(*claim) bool) events.Time {
	maxes := f.contestedMaxes(r, partition, r.unit())
	var moments []events.Time
	for _, m := range maxes {
		moments = append(moments, f.moments(m.work, filter(m.claims, counts))...)
	}
	return f.firstStretch(moments, f.window(r, run), func(at events.Time) bool {
		return !slices.ContainsFunc(maxes, func(m headroom) bool {
			return m.spare()+usedOf(filter(m.work, f.endsBy(at)), m.name) < keptBy(f.inUse(filter(m.claims, counts), at))[m.name]
		})
	})
}
