package allocator

import (
	"iter"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// A rehearsal is bounded by counted work, not by time, so that equal states give equal answers. A unit is about half a microsecond.
const (
	rehearsalBudget = 1_000_000
	stepWork        = 10
	decisionWork    = 10
	// A tick is taken to look at up to lookedAtPerLeaf waiting requests in each leaf, and at most mostLookedAt in all.
	lookedAtPerLeaf = 16
	mostLookedAt    = 2_000
	// Each time that ticks have cost tickAllowance, the least gap between them doubles.
	tickAllowance = 50_000
	// reviewGap is how often a server ticks while there is something to review, in milliseconds.
	reviewGap = 1000
)

// rehearsal moves a clone on in time, with the ticks that a server would send. The clone publishes no vetoes, since they decide nothing.
type rehearsal struct {
	a              *Allocator
	lastTick       events.Time
	work, tickWork int
}

func (a *Allocator) rehearse() rehearsal {
	a.SkipVetoes()
	a.noteChange() // equal states may differ in which reviews they have had
	return rehearsal{a: a, lastTick: a.s.Now - reviewGap}
}

func (r *rehearsal) isSpent() bool { return r.work >= rehearsalBudget }

// isRough reports whether ticks are being spaced out.
func (r *rehearsal) isRough() bool { return r.tickWork >= tickAllowance }

// nextTick returns [state.Never] if no tick is due.
func (r *rehearsal) nextTick() events.Time {
	due, at := r.a.Due(), state.Never
	if due.Wait > r.lastTick {
		at = due.Wait
	}
	if due.Review || due.Wait != 0 && due.Wait <= r.lastTick {
		at = min(at, r.lastTick+reviewGap)
	}
	if r.isRough() {
		at = max(at, r.lastTick+reviewGap<<(r.tickWork/tickAllowance))
	}
	return max(at, r.a.s.Now)
}

func (r *rehearsal) tick(at events.Time) []events.Decision {
	work := r.nextTickWork()
	r.lastTick, r.work, r.tickWork = at, r.work+work, r.tickWork+work
	return r.send(at, "", &events.Tick{SpareNodes: true})
}

// nextTickWork is mostly that of planning preemption, which costs more for each request on a larger cluster.
func (r *rehearsal) nextTickWork() int {
	s := r.a.s
	lookedAt := min(s.WaitingRequests(), mostLookedAt)
	if !s.Policy.Preemption.Enabled {
		return min(lookedAt, s.NodeCount()) / 32 // only reservations are tended
	}
	return min(lookedAt, lookedAtPerLeaf*len(r.a.order.Leaves())) * min(1+s.NodeCount()/1000, 10)
}

func (r *rehearsal) send(at events.Time, sender string, body events.Body) []events.Decision {
	a := r.a
	decisions := a.stepAt(at, a.s.Shift.Ahead, events.Input{Seq: a.s.Seq + 1, Kind: body.Kind(), Sender: sender, Body: body})
	r.work += stepWork + decisionWork*len(decisions)
	return decisions
}

// TickUntil yields the decisions of each tick that is due up to a time, if no other input comes. Call it on a clone.
func (a *Allocator) TickUntil(end events.Time) iter.Seq[[]events.Decision] {
	return func(yield func([]events.Decision) bool) {
		r := a.rehearse()
		for at := r.nextTick(); at <= end && !r.isSpent() && yield(r.tick(at)); at = r.nextTick() {
		}
	}
}
