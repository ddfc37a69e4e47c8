package naive

// tendClaims does what a tick does for the claims.
func (a *Allocator) tendClaims() {
	a.checkClaims()
	a.eachStanding(a.reservations(), a.followMaxes)
	a.eachStanding(filter(a.reservations(), a.mayMove), a.moveIfSooner)
	a.eachStanding(a.reservations(), a.endStaleTurn)
	a.eachStanding(sorted(a.reservations(), bySeniority), a.beginTurn)
}

// reservations returns the claims other than clearings, in the order that they were made or last moved.
func (a *Allocator) reservations() []*claim {
	return filter(a.claims, func(c *claim) bool { return !c.isClearing() })
}

func (a *Allocator) eachStanding(claims []*claim, visit func(*claim)) {
	for _, c := range claims {
		if a.stands(c) {
			visit(c)
		}
	}
}

// followMaxes gives up nodes that would be ready before the headroom is, by more than they are late. It trades headroom for nodes once no max is in the way.
func (a *Allocator) followMaxes(c *claim) {
	r, f, late := c.owner, a.forecast(), max(0, a.now-c.firstStart)
	if len(c.nodes) > 0 && f.headroomAt(r, c.partition, a.expectedRun(r), func(*claim) bool { return false }) > f.begin(c)+late {
		a.unreserve(c)
	}
	if len(c.nodes) == 0 && len(a.maxesBesideClaims(r, c.partition, c)) == 0 {
		a.unreserve(c)
		if found := a.soonestPlaces(r, c.partition, nil, never); found.nodes != nil {
			a.reserve(r, found, *c)
		}
	}
}

// mayMove reports whether a reservation has a minute to gain, and its request's wait has doubled since it chose.
func (a *Allocator) mayMove(c *claim) bool {
	if c.owner.unit() == 1 && a.isShutOut(c.owner, c.partition) {
		return false
	}
	began := c.owner.waitingSince
	return len(c.nodes) > 0 && a.forecast().begin(c) >= a.now+minute && a.now-began >= 2*(c.since-began)
}

func (a *Allocator) moveIfSooner(c *claim) {
	wait := a.forecast().begin(c) - a.now
	if found := a.soonestPlaces(c.owner, c.partition, c, a.now+wait-minute); found.nodes != nil && found.start-a.now <= wait/2 {
		a.unreserve(c)
		a.reserve(c.owner, found, *c)
	}
}
