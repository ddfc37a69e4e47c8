package claims

import (
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Need is room for some allocations of one shape, for some time in milliseconds.
type Need struct {
	Shape   *state.Shape
	Members int
	Run     events.Time
}

func (x *Schedule) needOf(c *state.Claim, members int) Need {
	return Need{x.shapeOf(c), members, x.windowOf(c)}
}

// endless outlasts every claim, and can be added to any time.
const endless = state.Never / 4

// Window returns for how long a request with some expected run needs room beside senior claims. Without backfill, it cannot go before them.
func (x *Schedule) Window(r *state.Request, run events.Time) events.Time {
	if !*x.s.Leaf(r).Policy.Backfill {
		return endless
	}
	return run
}

func (x *Schedule) windowOf(c *state.Claim) events.Time {
	return x.Window(x.s.Request(c.Owner), runOf(c))
}

// tenancy is a claim's part of a node's future.
type tenancy struct {
	begin, end events.Time
	ask        *resource.Vector
	members    int
}

// future yields each time from now on at which a node's usage should change, and the usage from then on. It counts the given claims.
func (x *Schedule) future(n *state.Node, claims []state.NodeClaim, yield func(events.Time, *state.Usage) bool) {
	var few [4]tenancy
	tenancies := few[:0]
	for _, k := range claims {
		begin, end := x.period(k.Claim)
		tenancies = append(tenancies, tenancy{begin, end, &x.shapeOf(x.s.Claim(k.Claim)).Ask, k.Members})
	}
	work, at := n.Usage, x.s.Now
	var usage state.Usage
	yieldUntil := func(until events.Time) bool {
		for at < until {
			var next events.Time
			usage, next = withTenants(work, n, tenancies, at)
			if !yield(at, &usage) {
				return false
			}
			at = min(next, until)
		}
		return true
	}
	x.s.Effort += state.CheckEffort
	for e, end := range x.s.Endings(n) {
		if !yieldUntil(end) {
			return
		}
		work.Add(&x.s.Shape(e.Shape).Ask, e.GPUs, -e.Count)
	}
	yieldUntil(state.Never)
}

// withTenants adds the claims that are in use at some time, and also returns when that set next changes.
func withTenants(usage state.Usage, n *state.Node, tenancies []tenancy, at events.Time) (state.Usage, events.Time) {
	next := state.Never
	for i := range tenancies {
		switch t := &tenancies[i]; {
		case at < t.begin:
			next = min(next, t.begin)
		case at < t.end:
			usage.Place(n, t.ask, t.members)
			next = min(next, t.end)
		}
	}
	return usage, next
}

// Soonest returns when a node will first have room for a need beside some claims, or [state.Never] if that is after a cutoff.
func (x *Schedule) Soonest(need Need, n *state.Node, claims []state.NodeClaim, cutoff events.Time) events.Time {
	x.Update()
	return x.soonest(need, n, claims, x.s.Now, cutoff)
}

func (x *Schedule) soonest(need Need, n *state.Node, claims []state.NodeClaim, from, cutoff events.Time) events.Time {
	start := state.Never
	x.future(n, claims, func(at events.Time, usage *state.Usage) bool {
		switch {
		case start == state.Never && at > cutoff || at >= start+need.Run:
			return false
		case x.s.Seats(need.Shape, n, usage) < need.Members:
			start = state.Never
			return true
		}
		start = min(start, max(at, from))
		return len(claims) > 0 // with none, room only grows
	})
	return start
}

// Opening is room for some more of a gang's members, from a time on.
type Opening struct {
	At    events.Time
	Seats int
}

// AppendOpenings appends the times at which a node could first take one of a need's members for its whole run, then more, and so on.
func (x *Schedule) AppendOpenings(openings []Opening, need Need, n *state.Node, claims []state.NodeClaim) []Opening {
	x.Update()
	var few [32]Opening
	steps := few[:0]
	x.future(n, claims, func(at events.Time, usage *state.Usage) bool {
		seats := min(need.Members, x.s.Seats(need.Shape, n, usage))
		if len(steps) == 0 || steps[len(steps)-1].Seats != seats {
			steps = append(steps, Opening{at, seats})
		}
		return seats < need.Members || len(claims) > 0
	})
	offered := 0
	for i, step := range steps {
		for j := i + 1; len(claims) > 0 && j < len(steps) && steps[j].At < step.At+need.Run && step.Seats > offered; j++ {
			step.Seats = min(step.Seats, steps[j].Seats)
		}
		if step.Seats > offered {
			openings, offered = append(openings, Opening{step.At, step.Seats - offered}), step.Seats
		}
	}
	return openings
}
