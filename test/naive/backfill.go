package naive

import (
	"math"
	"slices"
	"time"

	"github.com/allot/allot/events"
)

const never events.Time = math.MaxInt64

// expectedEnd may be in the past.
func (x *allocation) expectedEnd() events.Time {
	switch {
	case x.isStopping():
		return x.deadline
	case x.Estimate > 0:
		return x.started.Add(x.Estimate)
	}
	return never
}

func (x *allocation) hasExpectedEnd() bool { return x.expectedEnd() != never }

// endsBy returns a test for the work that should have gone by some time. Work that has overrun never goes.
func (a *Allocator) endsBy(at events.Time) func(*allocation) bool {
	return func(x *allocation) bool { return x.expectedEnd() >= a.now && x.expectedEnd() <= at }
}

// firstMoment returns the first time, from now on, by which enough of some work should have gone, or never.
func (a *Allocator) firstMoment(work []*allocation, enough func(gone func(*allocation) bool) bool) events.Time {
	moments := []events.Time{a.now}
	for _, x := range filter(work, (*allocation).hasExpectedEnd) {
		moments = append(moments, max(a.now, x.expectedEnd()))
	}
	for _, at := range distinct(moments) {
		if enough(a.endsBy(at)) {
			return at
		}
	}
	return never
}

// roomAt returns when a node should have room for so many of a request's allocations.
func (a *Allocator) roomAt(r *request, n *node, members int) events.Time {
	return a.firstMoment(n.running, func(gone func(*allocation) bool) bool { return a.seats(r, n.lacking(gone)) >= members })
}

// gainsHeadroom reports whether a max stops a request, and none would if some work had gone.
func (a *Allocator) gainsHeadroom(r *request, gone func(*allocation) bool) bool {
	maxes := a.maxes(r, r.Partition, r.unit())
	return len(maxes) > 0 && !slices.ContainsFunc(maxes, func(limit events.Limit) bool { return !a.liftedBy(limit, gone) })
}

// expectedStart returns when a request's reservation should let it start, or never.
func (a *Allocator) expectedStart(r *request) (start events.Time) {
	nodes := r.reservation.nodes
	if r.isHeld() {
		return r.reservation.deadline
	} else if len(nodes) == 0 {
		return a.firstMoment(a.allRunning(), func(gone func(*allocation) bool) bool { return a.gainsHeadroom(r, gone) })
	}
	for _, n := range nodes {
		start = max(start, a.roomAt(r, n, count(nodes, n)))
	}
	return start
}

// ExpectedStart returns when a request's reservation should let it start, or 0 if nothing says.
func (a *Allocator) ExpectedStart(id events.RequestID) events.Time {
	if r, live := a.find(id); live && r.reservation != nil && a.expectedStart(r) != never {
		return a.expectedStart(r)
	}
	return 0
}

// binds reports whether a reserver's reservation can stand in a request's way at all.
func (a *Allocator) binds(reserver, r *request) bool {
	return reserver != r && (reserver.isHeld() || !sameLine(reserver, r) || a.isAhead(reserver, r))
}

// keepsHeadroom reports whether a reserver's reservation counts against a request's maxes.
func (a *Allocator) keepsHeadroom(reserver, r *request) bool {
	theirs, own := reserver.reservation, r.reservation
	goesFirst := own == nil || theirs.held && !own.held || theirs.held == own.held && theirs.seniority < own.seniority
	return goesFirst && !theirs.stalled && a.binds(reserver, r)
}

// delaysReserver reports whether a request could delay one that has reserved a node.
func (a *Allocator) delaysReserver(r *request, n *node) bool {
	reserver := a.reserverOf(n)
	if reserver == nil || !a.binds(reserver, r) || reserver.reservation.stalled && a.yieldsToGuarantee(reserver, r) {
		return false
	}
	then, window := a.backfillRoom(reserver, n)
	backfill := inherited(a.queue(r.Queue), func(q *queue) *bool { return q.Backfill })
	if r.Estimate > 0 && a.now.Add(r.Estimate) <= window && (backfill == nil || *backfill) {
		return false
	}
	then = then.with(&allocation{request: r, gpus: n.tightest(r.Resources[events.GPU])})
	return slices.ContainsFunc(reserver.Resources.Names(), func(name string) bool {
		return a.blocks(name) && r.Resources[name] > 0 && then.seats(name, reserver.Resources[name]) < count(reserver.reservation.nodes, n)
	})
}

// backfillRoom returns a reserved node as its reserver can count on finding it, and by when work that backfills must end.
func (a *Allocator) backfillRoom(reserver *request, n *node) (then *node, window events.Time) {
	nodes := reserver.reservation.nodes
	waitsOnUnestimated := func(n *node) bool {
		return a.seats(reserver, n.lacking((*allocation).hasExpectedEnd)) < count(nodes, n)
	}
	switch start := a.expectedStart(reserver); {
	case reserver.isHeld():
		return n.lacking((*allocation).isStopping), 0
	case start != never:
		return n.lacking(a.endsBy(start)), start
	case slices.ContainsFunc(nodes, waitsOnUnestimated):
		return n, a.now.Add(events.Duration(time.Hour))
	}
	return n, 0
}

// yieldsToGuarantee reports whether a reserver is past its leaf's guarantee, and a request of another leaf within its own.
func (a *Allocator) yieldsToGuarantee(reserver, r *request) bool {
	partition, theirs, own := reserver.Partition, a.queue(reserver.Queue), a.queue(r.Queue)
	if reserver.Queue == r.Queue || !slices.Contains(a.partitionsFor(r), partition) {
		return false
	}
	has := a.claimed(own, partition)
	if r.reservation != nil && r.Partition == partition {
		has = used(a.charged(own, partition))
	}
	return !a.withinGuarantee(theirs, partition, a.claimed(theirs, partition)) && a.withinGuarantee(own, partition, plus(has, r.Resources, 1))
}
