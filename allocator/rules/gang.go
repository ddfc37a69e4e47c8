package rules

import (
	"slices"

	"github.com/allot/allot/allocator/state"
)

// A gang is seated from a view of the room, which may be the room now, in an empty cluster, at a later time, or after victims have gone.
// Seating reads nothing of a node but its description, and changes nothing.

// Offer is room for some of a request's allocations on an eligible node.
type Offer struct {
	Node  *state.Node
	Seats int
}

// Seating is the result of trying to seat a gang.
type Seating int

// The results.
const (
	Seated Seating = iota
	// Impossible is proved: no arrangement on the offers meets the constraints.
	Impossible
	// Undecided means that the search gave up.
	Undecided
)

// searchSteps bounds the search of one seating, over all domains. A step is a look at one offer or one quota.
const searchSteps = 1 << 18

// Seat chooses places for the whole gang among offers, preferring earlier ones. A node may occur in several offers.
// It applies the limit and same constraints, counting what the app and the request already run.
// Of several domains, it takes the one whose last seat comes earliest. What it takes is in the order of the offers.
func (p *Probe) Seat(offers []Offer) (taken []Offer, result Seating) {
	s := p.newSeater(offers)
	var best *arrangement
	for _, room := range s.rooms {
		if best != nil && room.offers[0] >= best.lastOffer() {
			break
		}
		if a := s.seat(room, p.Request.GangSize()); a != nil && (best == nil || a.lastOffer() < best.lastOffer()) {
			best = a
		}
	}
	return s.result(best)
}

// SeatTightly is like [Probe.Seat] for offers that are all free now. It takes the tightest domain, and returns that too.
func (p *Probe) SeatTightly(offers []Offer) (domain Domain, taken []Offer, result Seating) {
	s := p.newSeater(offers)
	sortTightestFirst(s.rooms, p.Request.GangSize())
	var found *arrangement
	for _, room := range s.rooms {
		found = s.seat(room, p.Request.GangSize())
		if found != nil {
			domain = room.Domain
			break
		}
	}
	taken, result = s.result(found)
	return domain, taken, result
}

// MostSeated returns the most members that it can find places for, short of the whole gang.
func (p *Probe) MostSeated(offers []Offer) (most int) {
	s, short := p.newSeater(offers), p.Request.GangSize()-1
	for _, room := range s.rooms {
		if room.seats <= most {
			continue
		}
		a := s.arrangementIn(room)
		most = max(most, a.fillGreedily(short))
		for most < short && a.search(most+1) {
			most++
		}
	}
	return most
}

// IfEmpty returns a copy of the probe whose seating and tally take no account of what runs.
func (p *Probe) IfEmpty() *Probe {
	empty := *p
	empty.ifEmpty = true
	return &empty
}

// seater is what the domains of one seating share.
type seater struct {
	p      *Probe
	offers []Offer
	rooms  []*domainRoom // in the order of their first offers
	// steps is what is left of searchSteps.
	steps int
	// gaveUp is set once some arrangement has been left untried.
	gaveUp bool
}

func (p *Probe) newSeater(offers []Offer) *seater {
	s := &seater{p: p, offers: p.withinHostLimit(offers), steps: searchSteps}
	rooms, all := p.byDomain(s.offers)
	s.rooms, s.gaveUp = rooms, !all
	return s
}

// withinHostLimit returns a copy of the offers without the seats that a limit on host forbids, or the offers that have none.
func (p *Probe) withinHostLimit(offers []Offer) []Offer {
	offers = slices.Clone(offers)
	if p.Shape.HostLimit > 0 {
		offered := map[*state.Node]int{}
		for i, offer := range offers {
			offers[i].Seats = min(offer.Seats, p.LeftOnHost(offer.Node)-offered[offer.Node])
			offered[offer.Node] += offers[i].Seats
		}
	}
	return slices.DeleteFunc(offers, func(offer Offer) bool { return offer.Seats <= 0 })
}

// seat returns an arrangement of some members in one domain, or nil.
func (s *seater) seat(room *domainRoom, members int) *arrangement {
	if room.seats < members {
		return nil
	}
	a := s.arrangementIn(room)
	if a.fillGreedily(members) == members || a.search(members) {
		return a
	}
	return nil
}

func (s *seater) result(a *arrangement) (taken []Offer, result Seating) {
	switch {
	case a == nil && s.gaveUp:
		return nil, Undecided
	case a == nil:
		return nil, Impossible
	}
	for _, place := range a.places {
		if place.taken > 0 {
			taken = append(taken, Offer{s.offers[place.offer].Node, place.taken})
		}
	}
	return taken, Seated
}
