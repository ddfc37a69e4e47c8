package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/index/fit"
	"github.com/allot/allot/allocator/index/order"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

const (
	// searchBudget bounds the nodes that one step may look at for new reservations, and that one tick may for moves.
	searchBudget = 160_000
	// leastSearches is how many searches are allowed however many nodes there are. One for a gang counts as gangSearches.
	leastSearches, gangSearches = 16, 8
	// mostHeadroomClaims bounds the reservations of headroom under one max.
	mostHeadroomClaims = 32
)

func (a *Allocator) mostSearches() int {
	return max(leastSearches, searchBudget/max(1, a.s.NodeCount()))
}

func searchCost(r *state.Request) int {
	if r.GangSize() > 1 {
		return gangSearches
	}
	return 1
}

// mayReserveSince returns the time by which a request must have begun to wait, if it is to reserve now.
func (a *Allocator) mayReserveSince() events.Time { return a.s.Now.Add(-*a.s.Policy.ReserveAfter) }

// reserveAhead lets a request that a candidate is about to overtake reserve first. It reports whether one did.
func (a *Allocator) reserveAhead(c order.Candidate) bool {
	since := a.mayReserveSince()
	passed := func(leaf state.AccountID, borrowing bool) bool { return !a.reserveIn(leaf, borrowing, c, since) }
	// An idle queue can rank behind a sibling each time, and so never be passed. For it, later work counts as passing.
	earlier := min(since, a.s.Request(c.Request).Arrived()-1)
	idle := func(leaf state.AccountID, _ bool) bool { return !a.reserveIn(leaf, false, c, earlier) }
	return a.step.searches < a.mostSearches() && (!a.order.EachLeafPassed(c, since, passed) || !a.order.EachIdleLeafBehind(c, earlier, idle))
}

// reserveIn makes a reservation for the first request of a leaf that has waited long enough, and lacks only room or headroom.
func (a *Allocator) reserveIn(leaf state.AccountID, borrowing bool, c order.Candidate, since events.Time) bool {
	passing := a.s.Request(c.Request)
	for id := range a.order.MightReserve(leaf, borrowing, since) {
		r := a.s.Request(id)
		switch {
		case leaf == c.Account && r.Account == passing.Account && !rules.Ahead(a.s, r, passing), a.fit.LeafHasEveryNode(r, leaf):
			return false
		case !a.fit.EverFitsOn(r, leaf):
			a.parkFromReserving(id, borrowing)
			continue
		case !a.fit.Cluster.OnlyMaxesStop(r, leaf):
			continue
		}
		if maxes := a.fit.Cluster.MaxesBesideClaims(r, leaf, nil); len(maxes) > 0 {
			return !borrowing && a.reserveHeadroom(r, maxes, c)
		}
		if places := a.fit.Probe(r).SoonestPlaces(leaf, 0, state.Never); places.Spots != nil {
			a.step.searches += searchCost(r)
			a.reserve(r, &places, state.Claim{Kind: state.Reservation})
			return true
		}
		if a.fit.OnlyNodesMatter(r) {
			a.parkFromReserving(id, borrowing)
		}
	}
	return false
}

func (a *Allocator) parkFromReserving(id state.RequestID, borrowing bool) {
	if !borrowing {
		a.order.Park(id, order.CannotReserve)
	}
}

// reserve gives a request some places, after ending its leaf's reservations there. Of like, only the kind and the seniority are read.
func (a *Allocator) reserve(r *state.Request, places *fit.Places, like state.Claim) {
	for _, id := range places.Displaced {
		a.unclaim(id)
	}
	a.claim(r, state.Claim{Kind: like.Kind, Seniority: like.Seniority, Spots: places.Spots}, places.Start, false)
}

// reserveHeadroom is for a request that some maxes stop. A leaf has one such reservation, for its first request that is overtaken under them.
func (a *Allocator) reserveHeadroom(r *state.Request, maxes []rules.Max, c order.Candidate) bool {
	if len(r.Claims) > 0 || !slices.ContainsFunc(maxes, func(m rules.Max) bool { return a.s.IsUnder(c.Account, m.Account) }) {
		return false
	}
	present := a.headroomClaimIn(r.Account)
	isFull := func(m rules.Max) bool { return a.s.Account(m.Account).HeadroomClaims >= mostHeadroomClaims }
	if present == 0 && slices.ContainsFunc(maxes, isFull) || present != 0 && !rules.Ahead(a.s, r, a.s.Request(a.s.Claim(present).Owner)) {
		return false
	}
	start := a.fit.Claims.HeadroomAt(r, r.Account, func(other *state.Claim) bool { return other != a.s.Claim(present) })
	if start >= state.Never {
		return false // nodes in maintenance have lowered a max below its size
	}
	if present != 0 {
		a.unclaim(present)
	}
	a.claim(r, state.Claim{Kind: state.Reservation}, start, false)
	return true
}

func (a *Allocator) headroomClaimIn(leaf state.AccountID) state.ClaimID {
	if account := a.s.Account(leaf); account.HeadroomClaims > 0 {
		for _, id := range a.s.ClaimsUnder(nil, account) {
			if len(a.s.Claim(id).Spots) == 0 {
				return id
			}
		}
	}
	return 0
}
