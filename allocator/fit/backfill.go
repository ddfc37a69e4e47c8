package fit

import (
	"cmp"
	"slices"
	"sort"

	"github.com/allot/allot/allocator/order"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// briefMillis is the longest estimate that may run on a node whose holder's start nobody could know.
const briefMillis = 60 * 60 * 1000

// binds reports whether a holder's reservation can stand in the way of a request at all.
func (j *Judge) binds(holder, r *state.Request) bool {
	return holder != r && (holder.IsHeld() || holder.Account != r.Account || !order.Ahead(j.s, r, holder))
}

// isBoundBy is like binds, and also lets a request past a stalled reservation that must yield to it.
func (p *Probe) isBoundBy(holder *state.Request) bool {
	return p.j.binds(holder, p.request) && (!holder.Reservation.Stalled || !p.j.yieldsToGuarantee(holder, p.request))
}

// backfills reports whether the request may run on the strength of its estimate.
func (p *Probe) backfills(window events.Time) bool {
	r := p.request
	return r.Estimate > 0 && p.j.s.Now.Add(r.Estimate) <= window && *p.j.s.Leaf(r).Policy.Backfill
}

// wouldDelayHolder is the check on a reserved node.
func (p *Probe) wouldDelayHolder(n *state.Node) bool {
	return p.isBoundBy(p.j.s.Request(n.Holder)) && !p.backfills(p.j.outlookOn(n).window) && p.leavesTooLittle(n, 1)
}

// leavesTooLittle reports whether some allocations would leave a node's holder less than it needs.
// For more than one, the request must ask for no GPU.
func (p *Probe) leavesTooLittle(n *state.Node, allocations int) bool {
	j := p.j
	after := j.outlookOn(n).then
	after.add(&p.shape.Ask, n.Devices.Choose(n.GPUs(), p.shape.Ask.At(resource.GPU)), int64(allocations))
	needs := j.s.Shape(j.s.Request(n.Holder).Shape).Needs
	for i := range needs {
		if p.shape.Ask.At(needs[i].Slot) > 0 && j.seatsBy(&needs[i], n, &after) < n.Members {
			return true
		}
	}
	return false
}

// stance is all that decides how a holder's nodes treat a request, but for the nodes themselves.
type stance struct {
	bound, backfills bool
	forecast         uint64
}

func (p *Probe) stanceTo(id state.RequestID) (st stance) {
	p.j.s.Effort++
	holder := p.j.s.Request(id)
	if st.bound = !p.unreserved && p.isBoundBy(holder); st.bound && !holder.IsHeld() {
		f := p.j.forecastFor(id)
		st.backfills, st.forecast = p.backfills(f.window(p.j.s.Now)), f.number
	}
	return st
}

// seatsBesideHolder returns how many of some seats on a reserved node a gang may take. A guess may be too high.
func (p *Probe) seatsBesideHolder(n *state.Node, seats int, st stance) (allowed int, guess bool) {
	holder := p.j.s.Request(n.Holder)
	switch {
	case !st.bound:
		// As members are seated, the gang may pass its guarantee, or fall behind the holder in a fair leaf.
		return seats, holder != p.request && (holder.Reservation.Stalled || p.j.s.Leaf(holder).Policy.Ordering == events.OrderingFair)
	case st.backfills:
		return seats, false
	case p.leavesTooLittle(n, 1):
		return 0, false
	case p.shape.Ask.At(resource.GPU) > 0:
		return seats, seats > 1
	}
	return sort.Search(seats, func(taken int) bool { return p.leavesTooLittle(n, taken+1) }), false
}

// yieldsToGuarantee reports whether a reservation is past its leaf's guarantee, and a request of another leaf within its own.
func (j *Judge) yieldsToGuarantee(holder, r *state.Request) bool {
	theirs := j.s.Account(holder.Account)
	id := j.s.FindAccount(j.s.Account(r.Account).Queue, theirs.Partition)
	mayRunThere := id == r.Account || slices.Contains(j.s.Account(r.Account).Borrows, id)
	if !mayRunThere || id == holder.Account || j.WithinGuarantee(theirs, new(theirs.Claimed())) {
		return false
	}
	own := j.s.Account(id)
	if r.Reservation != nil && id == r.Account {
		return j.WithinGuarantee(own, new(own.Used.Plus(&j.s.Shape(r.Shape).Ask, 1)))
	}
	return j.WithinGuarantee(own, new(own.Claimed().Plus(&j.s.Shape(r.Shape).Ask, 1)))
}

// WithinGuarantee reports whether an account has a guarantee, and would not be over it with the given use.
func (j *Judge) WithinGuarantee(a *state.Account, used *resource.Vector) bool {
	guarantee := &j.s.Entitlement(a).Guarantee
	share := j.s.Share(used, guarantee)
	return share.Num <= share.Den && j.s.Share(guarantee, &j.s.Partition(a.Partition).Total).Num > 0
}

// outlook is what others may do with a reserved node.
type outlook struct {
	version uint64
	// Work that will have ended by window may run.
	window events.Time
	// Other work must leave the holder its need in then, which is the node as
	// it will be at the holder's start or, if that is unknown, as it is.
	then sketch
}

func (j *Judge) outlookOn(n *state.Node) *outlook {
	o := j.outlooks.At(n.ID)
	if o.version == j.s.Version {
		return o
	}
	*o = outlook{version: j.s.Version, then: sketchOf(n)}
	holder := j.s.Request(n.Holder)
	if holder.IsHeld() {
		// Nothing backfills by its estimate here: the victims may stop at any moment.
		j.removeEndings(&o.then, n, func(e *state.Ending) bool { return e.Stopping })
		return o
	}
	f := j.forecastFor(n.Holder)
	if o.window = f.window(j.s.Now); f.known {
		for e, end := range j.s.Endings(n) {
			if end > o.window {
				break
			} else if end >= j.s.Now {
				o.then.end(j.s, e)
			}
		}
	}
	return o
}

func (j *Judge) removeEndings(k *sketch, n *state.Node, ends func(*state.Ending) bool) {
	for e := range j.s.Endings(n) {
		if ends(e) {
			k.end(j.s, e)
		}
	}
}

// seatTimes appends when a node will have room for one allocation of a shape,
// for two, and so on up to most, as far as estimates say. Work that is past its
// estimate is taken never to end.
func (j *Judge) seatTimes(times []events.Time, shape *state.Shape, n *state.Node, most int) []events.Time {
	k := sketchOf(n)
	seated := func(at events.Time) bool {
		for seats := min(most, j.seats(shape, n, &k)); len(times) < seats; {
			times = append(times, at)
		}
		return len(times) == most
	}
	if seated(j.s.Now) {
		return times
	}
	for e, end := range j.s.Endings(n) {
		if end < j.s.Now {
			continue
		}
		if k.end(j.s, e); seated(end) {
			break
		}
	}
	return times
}

// ExpectedStart returns when a request's reservation will let it start, if estimates say.
func (j *Judge) ExpectedStart(id state.RequestID) (events.Time, bool) {
	r := j.s.Request(id)
	switch v := r.Reservation; {
	case v.Held:
		return v.Deadline, true
	case len(v.Spots) > 0:
		f := j.forecastFor(id)
		return f.start(j.s.Now), f.known
	}
	start, maxes := j.s.Now, j.appendMaxes(nil, r, r.Account, r.Unit())
	for _, limit := range maxes {
		at, known := j.headroomAt(&limit)
		if start = max(start, at); !known {
			return 0, false
		}
	}
	return start, len(maxes) > 0 // one that has its headroom waits for a node, and has reserved none
}

// ending is when some work is expected to end, and how much of a limited resource that frees.
type ending struct {
	at    events.Time
	frees int64
}

// endingsUnder returns, in no fixed order, those of the work under a max that is not yet past its estimate.
func (j *Judge) endingsUnder(limit *events.Limit) (endings []ending) {
	for id := range j.s.Charged(j.s.Account(j.accountOf(limit))) {
		a := j.s.Allocation(id)
		if end, expected := j.s.ExpectedEnd(a); expected && end >= j.s.Now {
			endings = append(endings, ending{end, j.s.AskOf(a).At(j.s.Names.Slot(limit.Key))})
		}
	}
	return endings
}

// headroomAt returns when enough work will have ended to lift a max, if estimates say.
func (j *Judge) headroomAt(limit *events.Limit) (events.Time, bool) {
	endings := j.endingsUnder(limit)
	slices.SortFunc(endings, func(a, b ending) int { return cmp.Compare(a.at, b.at) })
	excess := excessOver(limit)
	for _, e := range endings {
		if excess -= e.frees; excess <= 0 {
			return e.at, true
		}
	}
	return 0, false
}

// NextOverrunUnderMaxes returns when some work under the maxes that stop a request will next be past its expected end, or 0.
func (j *Judge) NextOverrunUnderMaxes(r *state.Request) (next events.Time) {
	for _, limit := range j.appendMaxes(nil, r, r.Account, r.Unit()) {
		for _, e := range j.endingsUnder(&limit) {
			next = order.Earliest(next, e.at+1)
		}
	}
	return next
}

// excessOver returns how much must end before a max has the headroom that is needed.
func excessOver(limit *events.Limit) int64 {
	return int64(limit.Used.Quantity(limit.Key) - limit.Limit.Quantity(limit.Key) + limit.Need.Quantity(limit.Key))
}

// InTheWay reports whether a holder's reservation keeps a request from a node that it could use, or from headroom.
func (j *Judge) InTheWay(holder, r *state.Request) bool {
	maxes := slices.DeleteFunc(j.appendMaxes(nil, r, r.Account, r.Unit()), func(l events.Limit) bool { return l.Reserved == nil })
	if j.keepsHeadroom(holder, r) && j.CountsAgainst(maxes, holder.Account, &j.s.Shape(holder.Shape).Ask) {
		return true
	}
	p := j.Probe(r)
	return slices.ContainsFunc(holder.Reservation.Spots, func(spot state.Spot) bool {
		n := j.s.Node(spot.Node)
		return p.couldHold(n) && p.wouldDelayHolder(n)
	})
}
