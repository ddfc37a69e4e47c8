package preempt

import (
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// owed is what a queue has for the purposes of preemption: what runs, and what
// is being cleared for it. A mere reservation must not cost a queue its work.
func owed(a *state.Account) resource.Vector { return a.Used.Plus(&a.Held, 1) }

// mayTakeFrom reports whether the request has a right to a victim, and how many
// levels of its own queues must stay within their guarantees for that.
func (d *draft) mayTakeFrom(v victim) (levels int, allowed bool) {
	switch {
	case v.reservation != nil && v.reservation.Held:
		return 0, false
	case v.reservation == nil && !*d.s.Queue(d.s.Account(v.account).Queue).Policy.Preemptible:
		return 0, false
	case v.class == borrowed:
		return 0, true
	case v.account == d.r.Account:
		return 0, v.priority < d.r.Priority || v.reservation != nil && rules.Ahead(d.s, d.r, d.s.Request(v.request))
	}
	if asked := (question{d.s.Version, d.unseated, v.account, v.reservation}); asked != d.right.question {
		for own := d.r.Account; !d.s.IsUnder(v.account, own); own = d.s.Account(own).Parent {
			levels++
		}
		d.right = right{asked, levels, d.isOver(v) && d.staysWithin(levels)}
	}
	return d.right.levels, d.right.allowed
}

// right is the last answer about another leaf, which holds for all its allocations alike.
type right struct {
	question
	levels  int
	allowed bool
}

type question struct {
	version     uint64
	unseated    int
	account     state.AccountID
	reservation *state.Reservation
}

// isOver reports whether a victim's queues are over their guarantees, all the way up to where they meet the request's.
func (d *draft) isOver(v victim) bool {
	for id := v.account; !d.s.IsUnder(d.r.Account, id); id = d.s.Account(id).Parent {
		a := d.s.Account(id)
		used := owed(a)
		if v.reservation != nil {
			used = used.Plus(d.askOf(v), int64(v.reservation.Members))
		}
		if d.fit.WithinGuarantee(a, &used) {
			return false
		}
	}
	return true
}

// staysWithin reports whether the request's leaf, and queues above it up to so
// many levels, are within their guarantees with the members still to be seated.
func (d *draft) staysWithin(levels int) bool {
	for a := d.s.Account(d.r.Account); levels > 0; a, levels = d.s.Account(a.Parent), levels-1 {
		if !d.fit.WithinGuarantee(a, new(owed(a).Plus(d.ask, int64(d.unseated)))) {
			return false
		}
	}
	return true
}

// countsTowardsSpread reports whether a victim counts towards the request's own limit
// constraints. Such work is left alone, so that those hold whoever is spared.
func (d *draft) countsTowardsSpread(v victim) bool {
	return v.reservation == nil && d.s.Shape(d.r.Shape).Spreads && d.s.Request(v.request).App == d.r.App
}

// mightTakeAnything is a quick test that spares most requests a trial.
func (d *draft) mightTakeAnything() bool {
	if d.s.Policy.IsShared(d.s.PartitionOf(d.r).Name) || d.staysWithin(1) {
		return true
	}
	// Work that is already stopping does not count, so the leaf may be within its guarantee after all.
	for range d.s.Stopping() {
		return true
	}
	if reserver := d.s.Account(d.r.Account).ReservedFor; reserver != 0 && d.s.Request(reserver).Priority < d.r.Priority {
		return true
	}
	if d.s.Leaf(d.r).LeastPriority >= d.r.Priority {
		return false
	}
	own := d.allocationsIn(d.r.Account)
	return len(own) > 0 && own[0].priority < d.r.Priority
}
