package fit

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/allot/allot/allocator/order"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// seat is room for one more of a request's allocations on a node.
type seat struct {
	node      state.NodeID
	name      string
	at        events.Time // never, if estimates do not say
	shortfall int64
}

func (a seat) compare(b seat) int {
	if a.at != b.at || a.shortfall != b.shortfall {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.shortfall, b.shortfall))
	}
	return strings.Compare(a.name, b.name)
}

const never events.Time = math.MaxInt64

// hopeless has the requests that found nothing to reserve, each with what else
// would have to change for it to be worth another look. It is emptied when a
// node or a reservation changes.
type hopeless map[uint64]circumstances

type circumstances struct {
	reach   order.Reach
	refunds int32
}

// Spots returns the nodes that a request would reserve: those that will have
// room soonest, by estimates where they are known, and else the nearest fit.
// The nodes of its leaf's present reservation count as free. It returns nil if there are too few.
func (j *Judge) Spots(r *state.Request) []state.Spot {
	p := j.Probe(r)
	now := circumstances{reach: p.patience.Reach}
	if p.shape.Spreads {
		now.refunds = j.s.App(r.App).Refunds
	}
	if then, failed := j.hopeless[r.Born]; failed && then == now {
		return nil
	}
	spots := p.spots(func(n *state.Node) int { return j.seats(p.shape, n, &sketch{}) })
	// A gang's limits are met greedily, so with them a failure may hang on the order of the nodes.
	if spots == nil && (!p.shape.Spreads || r.Unit() == 1) {
		if j.hopeless == nil {
			j.hopeless = hopeless{}
		}
		j.hopeless[r.Born] = now
	}
	return spots
}

// NewerSpots is like Spots, among the nodes where all the work in the way is newer than its reservation.
func (j *Judge) NewerSpots(r *state.Request) []state.Spot {
	p := j.Probe(r)
	return p.spots(func(n *state.Node) int {
		k := sketchOf(n)
		for a := range j.s.NewerOn(n, r.Reservation.Born) {
			k.remove(j.s, a)
		}
		return j.seats(p.shape, n, &k)
	})
}

// OnlyNewerOverMax reports whether a max stops a request, and would not if the work that is newer than its reservation had ended.
func (j *Judge) OnlyNewerOverMax(r *state.Request) bool {
	maxes := j.appendMaxes(nil, r, r.Account, r.Unit())
	for _, limit := range maxes {
		excess := excessOver(&limit)
		for id := range j.s.Charged(j.s.Account(j.accountOf(&limit))) {
			if a := j.s.Allocation(id); a.Born > r.Reservation.Born {
				excess -= j.s.AskOf(a).At(j.s.Names.Slot(limit.Key))
			}
		}
		if excess > 0 {
			return false
		}
	}
	return len(maxes) > 0
}

// spots chooses the soonest of the seats that capacity allows on each node.
func (p *Probe) spots(capacity func(*state.Node) int) []state.Spot {
	s, app := p.j.s, p.j.s.App(p.request.App)
	seats := p.seatsInSight(capacity)
	slices.SortFunc(seats, seat.compare)
	limits := spreadTally{rules: p.shape.Rules, before: func(attribute, value string) int { return s.Spread(app, attribute, value) }}
	var chosen []state.NodeID
	for _, seat := range seats {
		if limits.admit(s.Node(seat.node), 1) == 0 {
			continue
		}
		if chosen = append(chosen, seat.node); len(chosen) == p.request.Unit() {
			return SpotsOf(chosen)
		}
	}
	return nil
}

// seatsInSight returns the seats that might be chosen. A large gang of small
// members has millions, so those that can no longer be among the soonest are dropped on the way.
func (p *Probe) seatsInSight(capacity func(*state.Node) int) (seats []seat) {
	s, leafHolder, unit := p.j.s, p.j.s.Account(p.request.Account).Holder, p.request.Unit()
	var times []events.Time
	var lastChosen *seat
	for id := range s.LiveNodes() {
		n := s.Node(id)
		if n.Holder != 0 && n.Holder != leafHolder || !p.LacksOnlyRoom(n) {
			continue
		}
		most := min(capacity(n), unit, p.shape.MostOnANode())
		times = p.j.seatTimes(times[:0], p.shape, n, most)
		for i := range most {
			next := seat{id, n.Node, never, p.shortfall(n, i+1)}
			if i < len(times) {
				next.at = times[i]
			}
			if lastChosen != nil && next.compare(*lastChosen) > 0 {
				break
			}
			seats = append(seats, next)
		}
		if len(seats) >= 2*unit && !p.shape.Spreads {
			slices.SortFunc(seats, seat.compare)
			seats, lastChosen = seats[:unit], new(seats[unit-1])
		}
	}
	return seats
}

// SpotsOf counts how often each node occurs, in the order that they first do.
func SpotsOf(nodes []state.NodeID) (spots []state.Spot) {
	index := map[state.NodeID]int{}
	for _, node := range nodes {
		if _, seen := index[node]; !seen {
			index[node], spots = len(spots), append(spots, state.Spot{Node: node})
		}
		spots[index[node]].Members++
	}
	return spots
}

// SpotsHold reports whether each node of a request's reservation could still take its share.
func (j *Judge) SpotsHold(r *state.Request) bool {
	p := j.Probe(r)
	return !slices.ContainsFunc(r.Reservation.Spots, func(spot state.Spot) bool {
		n := j.s.Node(spot.Node)
		return !p.LacksOnlyRoom(n) || j.seats(p.shape, n, &sketch{}) < spot.Members
	})
}
