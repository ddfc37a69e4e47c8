package allocator

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// leastGainMillis is the least that a reservation must gain by moving.
const leastGainMillis = 60_000

// tendClaims does, at a tick, what costs a pass over the claims.
func (a *Allocator) tendClaims() {
	if a.s.ClaimCount() == 0 {
		return
	}
	a.checkClaims()
	a.eachReservation(a.followMaxes)
	a.moveReservations()
	a.eachReservation(a.endStaleTurn)
	a.beginTurns()
	a.eachReservation(a.checkBeforeClosing)
}

// checkBeforeClosing asks for a tick when time alone may close a reserved node to its request.
func (a *Allocator) checkBeforeClosing(id state.ClaimID) {
	a.wantTick(a.s.TooLateAt(a.s.Request(a.s.Claim(id).Owner)))
}

// claimRef names a claim that may end before it is reached. Its handle may then be another's.
type claimRef struct {
	id   state.ClaimID
	born uint64
}

func (a *Allocator) stands(ref claimRef) bool { return a.s.Claim(ref.id).Born == ref.born }

// reservations lists the claims other than clearings, in the order that they were made or last moved.
func (a *Allocator) reservations() (refs []claimRef) {
	for id := range a.s.Claims() {
		if c := a.s.Claim(id); c.Kind != state.Clearing {
			refs = append(refs, claimRef{id, c.Born})
		}
	}
	return refs
}

func (a *Allocator) eachReservation(visit func(state.ClaimID)) {
	for _, ref := range a.reservations() {
		if a.stands(ref) {
			visit(ref.id)
		}
	}
}

// followMaxes trades headroom for nodes once no max stops a request. It gives up nodes that would be ready before the headroom is,
// by more than the reservation is late. Otherwise work under the max and work on the nodes could take turns to keep it waiting.
func (a *Allocator) followMaxes(id state.ClaimID) {
	c := *a.s.Claim(id)
	r := a.s.Request(c.Owner)
	switch {
	case len(c.Spots) > 0:
		if a.fit.Claims.HeadroomAt(r, c.Account, nil) > a.fit.Claims.Begin(id)+max(0, a.s.Now-cmp.Or(c.FirstStart, c.Since)) {
			a.unclaim(id)
		}
	case len(a.fit.Cluster.MaxesBesideClaims(r, c.Account, a.s.Claim(id))) == 0:
		a.unclaim(id)
		if places := a.fit.Probe(r).SoonestPlaces(c.Account, 0, state.Never); places.Spots != nil {
			a.reserve(r, &places, c)
		}
	}
}

// moveReservations looks for sooner places, for each reservation whose owner's wait has doubled since it chose.
// If they are too many for one tick, each tick starts at another.
func (a *Allocator) moveReservations() {
	var ready []claimRef
	cost := 0
	for _, ref := range a.reservations() {
		c := a.s.Claim(ref.id)
		r := a.s.Request(c.Owner)
		switch doubled := 2*c.Since - r.WaitingSince; {
		case len(c.Spots) == 0 || a.fit.Claims.Begin(ref.id) < a.s.Now+leastGainMillis || r.GangSize() == 1 && a.fit.LeafHasEveryNode(r, c.Account):
		case doubled > a.s.Now:
			a.wantTick(doubled)
		default:
			ready, cost = append(ready, ref), cost+searchCost(r)
		}
	}
	left := a.mostSearches()
	if cost > left {
		first := a.rotation(len(ready))
		ready = slices.Concat(ready[first:], ready[:first])
	}
	for _, ref := range ready {
		if left > 0 && a.stands(ref) {
			left -= searchCost(a.s.Request(a.s.Claim(ref.id).Owner))
			a.moveIfSooner(ref.id)
		}
	}
}

// moveIfSooner moves a reservation if that halves its expected wait.
func (a *Allocator) moveIfSooner(id state.ClaimID) {
	c, begin := *a.s.Claim(id), a.fit.Claims.Begin(id)
	r := a.s.Request(c.Owner)
	places := a.fit.Probe(r).SoonestPlaces(c.Account, id, begin-leastGainMillis)
	if places.Spots == nil {
		return
	}
	if halved := 2*places.Start - begin; halved > a.s.Now {
		a.wantTick(halved)
		return
	}
	a.unclaim(id)
	a.reserve(r, &places, c)
}

// rotationStride is a prime, so that every start comes up in time, and those of successive ticks are far apart.
const rotationStride = 1_000_003

// rotation returns where a tick should start in a list that it cannot finish, and asks for another tick in the next second.
func (a *Allocator) rotation(length int) int {
	a.wantTick(a.s.NextSecond())
	return int(a.s.Ticks.Count % uint64(length) * rotationStride % uint64(length))
}

// wantTick asks for a tick at some time, when this one would decide otherwise.
func (a *Allocator) wantTick(at events.Time) {
	if at < state.Never {
		a.step.tickDue = state.Earliest(a.step.tickDue, at)
	}
}
