package rules

import "slices"

// arrangement puts members on the offers of one domain, within the quotas of the limit constraints.
type arrangement struct {
	*seater
	pools  Pools
	places []place
	// left has what remains of each quota.
	left []int
	// closed has the pools in which the search may take nothing more.
	closed []bool
}

// place is an offer, and how many of its seats are taken.
type place struct {
	offer        int
	pool         int32
	seats, taken int
}

func (s *seater) arrangementIn(room *domainRoom) *arrangement {
	a := &arrangement{seater: s, pools: Pools{Requirements: s.p.Shape.Requirements}, places: make([]place, len(room.offers))}
	for i, offer := range room.offers {
		a.places[i] = place{offer: offer, pool: a.pools.Of(s.offers[offer].Node), seats: s.offers[offer].Seats}
	}
	s.p.Cluster.Effort += int64(len(a.places))
	a.left, a.closed = a.pools.quotasLeft(s.p), make([]bool, len(a.pools.pools))
	a.dropSpareSeats()
	return a
}

// dropSpareSeats keeps only as many of each pool's first seats as its quotas allow. The later ones are no better.
func (a *arrangement) dropSpareSeats() {
	for i := range a.places {
		place := &a.places[i]
		pool := &a.pools.pools[place.pool]
		place.seats = pool.allowed(pool.seats+place.seats, a.left) - pool.seats
		pool.seats += place.seats
	}
	a.places = slices.DeleteFunc(a.places, func(p place) bool { return p.seats == 0 })
}

// free returns how many members a place that has none could take.
func (a *arrangement) free(p *place) int {
	if a.closed[p.pool] {
		return 0
	}
	return a.pools.pools[p.pool].allowed(p.seats, a.left)
}

// set changes how many members a place has.
func (a *arrangement) set(p *place, members int) {
	for _, q := range a.pools.pools[p.pool].quotas {
		a.left[q] -= members - p.taken
	}
	p.taken = members
}

// lastOffer returns the index of the last offer that has a member.
func (a *arrangement) lastOffer() int {
	last := len(a.places) - 1
	for a.places[last].taken == 0 {
		last--
	}
	return a.places[last].offer
}

// fillGreedily puts as many of the members as it can on each place in turn, and returns how many it seated.
func (a *arrangement) fillGreedily(members int) (seated int) {
	for i := 0; i < len(a.places) && seated < members; i++ {
		p := &a.places[i]
		a.set(p, min(members-seated, a.free(p)))
		seated += p.taken
	}
	return seated
}

// search starts again, for a number of members that fillGreedily could not seat. Of all arrangements, it finds the
// one with the most members on the first place, then on the second, and so on.
func (a *arrangement) search(members int) bool {
	if a.pools.areNested() {
		return false // the greedy count is then the most there can be
	}
	for i := range a.places {
		a.set(&a.places[i], 0)
	}
	before := a.steps
	found := a.mayHold(0, members) && a.extend(0, members)
	a.p.Cluster.Effort += int64(before-a.steps) / 8
	return found
}

// extend seats some members on the places from an index on. If it cannot, it leaves those places empty.
func (a *arrangement) extend(from, members int) bool {
	var closed []int32
	defer func() {
		for _, pool := range closed {
			a.closed[pool] = false
		}
	}()
	for i := from; i < len(a.places) && members > 0; i++ {
		a.steps--
		p := &a.places[i]
		most := min(members, a.free(p))
		if most == 0 {
			continue
		}
		a.set(p, most)
		if a.extend(i+1, members-most) {
			return true
		}
		// Moving a member from here to a later place of the same pool would change nothing.
		a.closed[p.pool], closed = true, append(closed, p.pool)
		for fewer := most - 1; fewer > 0 && a.steps > 0; fewer-- {
			a.set(p, fewer)
			if a.mayHold(i+1, members-fewer) && a.extend(i+1, members-fewer) {
				return true
			}
		}
		a.set(p, 0)
		if !a.mayHold(i+1, members) {
			return false
		}
	}
	return members == 0
}

// mayHold is false if the places from an index on cannot take some members, or if the search has run out of steps.
func (a *arrangement) mayHold(from, members int) bool {
	if a.steps <= 0 {
		a.gaveUp = true
		return false
	}
	a.steps -= len(a.places) - from + a.pools.Size()
	for i := range a.pools.pools {
		a.pools.pools[i].seats = 0
	}
	for _, p := range a.places[from:] {
		if !a.closed[p.pool] {
			a.pools.Add(p.pool, p.seats)
		}
	}
	return a.pools.bound(a.left) >= members
}
