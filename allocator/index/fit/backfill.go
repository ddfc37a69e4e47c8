package fit

import (
	"cmp"
	"slices"
	"sort"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// briefMillis is the longest estimate that may run on a node whose reserver's start nobody could know.
const briefMillis = 60 * 60 * 1000

// isBoundBy is like [rules.Cluster.Binds], but a stalled reservation yields to a request that is within its guarantee.
func (p *Probe) isBoundBy(reserver *state.Request) bool {
	return p.x.Cluster.Binds(reserver, p.Request) && (!reserver.Reservation.Stalled || !p.x.yieldsToGuarantee(reserver, p.Request))
}

// backfills reports whether the request may run on the strength of its estimate.
func (p *Probe) backfills(window events.Time) bool {
	r := p.Request
	return r.Estimate > 0 && p.x.s.Now.Add(r.Estimate) <= window && *p.x.s.Leaf(r).Policy.Backfill
}

// DelaysReservation implements [rules.Index].
func (x *Index) DelaysReservation(p *rules.Probe, n *state.Node) bool {
	return (&Probe{Probe: *p, x: x}).wouldDelayReserver(n)
}

func (p *Probe) wouldDelayReserver(n *state.Node) bool {
	return p.isBoundBy(p.x.s.Request(n.ReservedFor)) && !p.backfills(p.x.backfillRoomOn(n).window) && p.leavesTooLittle(n, 1)
}

// leavesTooLittle reports whether some allocations would leave a node's reserver less than it needs.
// If they are more than one, the request must ask for no GPU.
func (p *Probe) leavesTooLittle(n *state.Node, allocations int) bool {
	x := p.x
	after := x.backfillRoomOn(n).then
	after.Add(&p.Shape.Ask, n.Devices.Choose(n.GPUs(), p.Shape.Ask.At(resource.GPU)), int64(allocations))
	needs := x.s.Shape(x.s.Request(n.ReservedFor).Shape).Needs
	for i := range needs {
		if p.Shape.Ask.At(needs[i].Slot) > 0 && x.s.SeatsBy(&needs[i], n, &after) < n.ReservedSeats {
			return true
		}
	}
	return false
}

// treatment is all that decides whether a reservation lets a request onto its nodes, apart from the nodes themselves.
type treatment struct {
	bound, backfills bool
	forecast         uint64
}

func (p *Probe) treatmentBy(id state.RequestID) (st treatment) {
	p.x.s.Effort++
	reserver := p.x.s.Request(id)
	st.bound = !p.AvoidReserved && p.isBoundBy(reserver)
	if st.bound && !reserver.IsHeld() {
		f := p.x.forecastFor(id)
		st.backfills, st.forecast = p.backfills(f.window(p.x.s.Now)), f.number
	}
	return st
}

// seatsBesideReserver returns how many of some seats on a reserved node a gang may take. A guess may be too high.
func (p *Probe) seatsBesideReserver(n *state.Node, seats int, st treatment) (allowed int, guess bool) {
	reserver := p.x.s.Request(n.ReservedFor)
	switch {
	case !st.bound:
		// As members are seated, the gang may pass its guarantee, or fall behind the reserver in a fair leaf.
		return seats, reserver != p.Request && (reserver.Reservation.Stalled || p.x.s.Leaf(reserver).Policy.Ordering == events.OrderingFair)
	case st.backfills:
		return seats, false
	case p.leavesTooLittle(n, 1):
		return 0, false
	case p.Shape.Ask.At(resource.GPU) > 0:
		return seats, seats > 1
	}
	return sort.Search(seats, func(taken int) bool { return p.leavesTooLittle(n, taken+1) }), false
}

// yieldsToGuarantee reports whether a reservation is past its leaf's guarantee, and a request of another leaf within its own.
func (x *Index) yieldsToGuarantee(reserver, r *state.Request) bool {
	theirs := x.s.Account(reserver.Account)
	id := x.s.FindAccount(x.s.Account(r.Account).Queue, theirs.Partition)
	mayRunThere := id == r.Account || slices.Contains(x.s.Account(r.Account).Borrows, id)
	if !mayRunThere || id == reserver.Account || x.WithinGuarantee(theirs, new(theirs.UsedOrReserved())) {
		return false
	}
	own := x.s.Account(id)
	if r.Reservation != nil && id == r.Account {
		return x.WithinGuarantee(own, new(own.Used.Plus(&x.s.Shape(r.Shape).Ask, 1)))
	}
	return x.WithinGuarantee(own, new(own.UsedOrReserved().Plus(&x.s.Shape(r.Shape).Ask, 1)))
}

// WithinGuarantee reports whether an account has a guarantee, and would not be over it with the given use.
func (x *Index) WithinGuarantee(a *state.Account, used *resource.Vector) bool {
	guarantee := &x.s.Entitlement(a).Guarantee
	share := x.s.Share(used, guarantee)
	return share.Num <= share.Den && x.s.Share(guarantee, &x.s.Partition(a.Partition).Total).Num > 0
}

// backfillRoom is what other work may use of a reserved node.
type backfillRoom struct {
	version uint64
	// Work that will have ended by window may run.
	window events.Time
	// Other work must leave the reserver its need, given this usage. It is the node's at the reserver's
	// expected start or, if that is unknown, now.
	then state.Usage
}

func (x *Index) backfillRoomOn(n *state.Node) *backfillRoom {
	o := x.backfillRooms.At(n.ID)
	if o.version == x.s.Version {
		return o
	}
	*o = backfillRoom{version: x.s.Version, then: n.Usage}
	reserver := x.s.Request(n.ReservedFor)
	if reserver.IsHeld() {
		// Nothing backfills by its estimate here: the victims may stop at any moment.
		x.removeEndings(&o.then, n, func(e *state.Ending) bool { return e.Stopping })
		return o
	}
	f := x.forecastFor(n.ReservedFor)
	o.window = f.window(x.s.Now)
	if f.known {
		for e, end := range x.s.Endings(n) {
			if end > o.window {
				break
			} else if end >= x.s.Now {
				o.then.Add(&x.s.Shape(e.Shape).Ask, e.GPUs, -e.Count)
			}
		}
	}
	return o
}

func (x *Index) removeEndings(usage *state.Usage, n *state.Node, ends func(*state.Ending) bool) {
	for e := range x.s.Endings(n) {
		if ends(e) {
			usage.Add(&x.s.Shape(e.Shape).Ask, e.GPUs, -e.Count)
		}
	}
}

// seatTimes appends when a node will have room for one allocation of a shape,
// for two, and so on up to most, as far as estimates say. Work that is past its
// estimate is taken never to end.
func (x *Index) seatTimes(times []events.Time, shape *state.Shape, n *state.Node, most int) []events.Time {
	usage := n.Usage
	seated := func(at events.Time) bool {
		for seats := min(most, x.s.Seats(shape, n, &usage)); len(times) < seats; {
			times = append(times, at)
		}
		return len(times) == most
	}
	if seated(x.s.Now) {
		return times
	}
	for e, end := range x.s.Endings(n) {
		if end < x.s.Now {
			continue
		}
		usage.Add(&x.s.Shape(e.Shape).Ask, e.GPUs, -e.Count)
		if seated(end) {
			break
		}
	}
	return times
}

// ExpectedStart returns when a request's reservation will let it start, if estimates say.
func (x *Index) ExpectedStart(id state.RequestID) (events.Time, bool) {
	r := x.s.Request(id)
	switch v := r.Reservation; {
	case v.Held:
		return v.Deadline, true
	case len(v.Spots) > 0:
		f := x.forecastFor(id)
		return f.start(x.s.Now), f.known
	}
	start, maxes := x.s.Now, x.Cluster.Maxes(r)
	for _, limit := range maxes {
		at, known := x.headroomAt(&limit)
		start = max(start, at)
		if !known {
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
func (x *Index) endingsUnder(limit *events.Limit) (endings []ending) {
	for id := range x.s.Charged(x.s.Account(x.Cluster.AccountOf(limit))) {
		a := x.s.Allocation(id)
		if end, expected := x.s.ExpectedEnd(a); expected && end >= x.s.Now {
			endings = append(endings, ending{end, x.s.AskOf(a).At(x.s.Names.Slot(limit.Key))})
		}
	}
	return endings
}

// headroomAt returns when enough work will have ended to lift a max, if estimates say.
func (x *Index) headroomAt(limit *events.Limit) (events.Time, bool) {
	endings := x.endingsUnder(limit)
	slices.SortFunc(endings, func(a, b ending) int { return cmp.Compare(a.at, b.at) })
	excess := excessOver(limit)
	for _, e := range endings {
		excess -= e.frees
		if excess <= 0 {
			return e.at, true
		}
	}
	return 0, false
}

// NextOverrunUnderMaxes returns when some work under the maxes that stop a request will next be past its expected end, or 0.
func (x *Index) NextOverrunUnderMaxes(r *state.Request) (next events.Time) {
	for _, limit := range x.Cluster.Maxes(r) {
		for _, e := range x.endingsUnder(&limit) {
			next = state.Earliest(next, e.at+1)
		}
	}
	return next
}

// excessOver returns how much must end before a max has the headroom that is needed.
func excessOver(limit *events.Limit) int64 {
	return int64(limit.Used.Quantity(limit.Key) - limit.Limit.Quantity(limit.Key) + limit.Need.Quantity(limit.Key))
}

// InTheWay reports whether a reserver's reservation keeps a request from a node that it could use, or from headroom.
func (x *Index) InTheWay(reserver, r *state.Request) bool {
	maxes := slices.DeleteFunc(x.Cluster.Maxes(r), func(l events.Limit) bool { return l.Reserved == nil })
	if x.Cluster.KeepsHeadroom(reserver, r) && x.Cluster.CountsAgainst(maxes, reserver.Account, &x.s.Shape(reserver.Shape).Ask) {
		return true
	}
	p := x.Probe(r)
	return slices.ContainsFunc(reserver.Reservation.Spots, func(spot state.Spot) bool {
		n := x.s.Node(spot.Node)
		return p.FitsIfEmpty(n) && p.wouldDelayReserver(n)
	})
}
