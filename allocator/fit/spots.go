package fit

import (
	"cmp"
	"container/heap"
	"math"
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// seat is room for the nth of a request's allocations on a node.
type seat struct {
	node      *state.Node
	at        events.Time // never, if estimates do not say
	shortfall int64
	// nth counts from 1, up to most.
	nth, most int
	// times has those of the node's first seats, as far as they have been asked for.
	times []events.Time
}

// seatHeap has the next seat of each node, the soonest on top.
type seatHeap []*seat

func (h seatHeap) Len() int      { return len(h) }
func (h seatHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *seatHeap) Push(s any)   { *h = append(*h, s.(*seat)) }

func (h *seatHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

func (h seatHeap) Less(i, j int) bool {
	a, b := h[i], h[j]
	if a.at != b.at || a.shortfall != b.shortfall {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.shortfall, b.shortfall)) < 0
	}
	return a.node.Node < b.node.Node
}

const never events.Time = math.MaxInt64

// hopeless has the searches that found nothing to reserve, each with the refunds of its app, of which
// one more may lift a limit. It is emptied when a node is described, or a reservation gives one up.
type hopeless map[spotSearch]int32

type spotSearch struct {
	walk
	unit int
	// leafHolder is set if the leaf has a reservation.
	leafHolder state.RequestID
}

// Spots returns the nodes that a request would reserve: those that will have
// room soonest, by estimates where they are known, and else the nearest fit.
// The nodes of its leaf's present reservation count as free. It returns nil if there are too few.
func (j *Judge) Spots(r *state.Request) []state.Spot {
	p := j.Probe(r)
	search := spotSearch{p.walkOn(p.home), r.Unit(), j.s.Account(r.Account).Holder}
	refunds := search.refunds
	search.refunds = 0
	if then, failed := j.hopeless[search]; failed && then == refunds {
		return nil
	}
	spots, possible := p.spots(func(n *state.Node) int { return j.seats(p.shape, n, &sketch{}) })
	if !possible {
		if j.hopeless == nil || len(j.hopeless) > 2*j.s.WaitingRequests()+1024 {
			j.hopeless = hopeless{}
		}
		j.hopeless[search] = refunds
	}
	return spots
}

// OnlySpotsMatter reports whether a request that has found no spots can reserve nothing until a
// node is described or a reservation ends. No max may come to stop it, and no limit to be lifted.
func (j *Judge) OnlySpotsMatter(r *state.Request) bool {
	shape := j.s.Shape(r.Shape)
	for a := j.s.Account(r.Account); a.Parent != 0; a = j.s.Account(a.Parent) {
		if slices.ContainsFunc(shape.Needs, func(need state.Need) bool { return j.limitOf(a, need) != resource.Unlimited }) {
			return false
		}
	}
	return !shape.Spreads
}

// NewerSpots is like Spots, among the nodes where all the work in the way is newer than its reservation.
func (j *Judge) NewerSpots(r *state.Request) []state.Spot {
	p := j.Probe(r)
	spots, _ := p.spots(func(n *state.Node) int {
		k := sketchOf(n)
		for a := range j.s.NewerOn(n, r.Reservation.Born) {
			k.remove(j.s, a)
		}
		return j.seats(p.shape, n, &k)
	})
	return spots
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

// spots chooses the soonest of the seats that capacity allows on each node. A gang's
// limits are met greedily, so it may find none although some arrangement is possible.
func (p *Probe) spots(capacity func(*state.Node) int) (spots []state.Spot, possible bool) {
	s, app := p.j.s, p.j.s.App(p.request.App)
	seats := p.firstSeats(capacity)
	if !p.areEnough(seats) {
		return nil, false
	}
	for _, first := range seats {
		p.moveOn(first)
	}
	heap.Init(&seats)
	limits := spreadTally{rules: p.shape.Rules, before: func(attribute, value string) int { return s.Spread(app, attribute, value) }}
	var chosen []state.NodeID
	for len(seats) > 0 {
		next := seats[0]
		admitted := limits.admit(next.node, 1) > 0
		if admitted {
			chosen = append(chosen, next.node.ID)
		}
		switch {
		case len(chosen) == p.request.Unit():
			return SpotsOf(chosen), true
		case admitted && next.nth < next.most:
			p.moveOn(next)
			heap.Fix(&seats, 0)
		default:
			heap.Pop(&seats)
		}
	}
	return nil, true
}

// firstSeats returns an entry for each node that could be reserved, not yet moved on to its first seat.
func (p *Probe) firstSeats(capacity func(*state.Node) int) (seats seatHeap) {
	s, leafHolder := p.j.s, p.j.s.Account(p.request.Account).Holder
	for id := range s.LiveNodes() {
		n := s.Node(id)
		if n.Holder != 0 && n.Holder != leafHolder || !p.LacksOnlyRoom(n) {
			continue
		}
		if most := min(capacity(n), p.request.Unit(), p.leftOnHost(n)); most > 0 {
			seats = append(seats, &seat{node: n, most: most})
		}
	}
	return seats
}

// areEnough is false only if no arrangement on some nodes could seat the whole request.
func (p *Probe) areEnough(seats seatHeap) bool {
	if p.request.Unit() == 1 {
		return len(seats) > 0
	}
	c := pools{rules: p.shape.Rules}
	for _, s := range seats {
		pool := c.of(s.node)
		c.pools[pool].seats += s.most
	}
	most, _ := c.most(p.j.s, p.j.s.App(p.request.App))
	return most >= p.request.Unit()
}

// moveOn makes a seat the next one on its node.
func (p *Probe) moveOn(s *seat) {
	p.j.s.Effort++
	s.nth++
	// A large gang of small members has millions of seats, so times are worked out only a little ahead.
	if s.nth > len(s.times) && s.at != never {
		s.times = p.j.seatTimes(s.times[:0], p.shape, s.node, min(s.most, 2*s.nth-1))
	}
	if s.at, s.shortfall = never, p.shortfall(s.node, s.nth); s.nth <= len(s.times) {
		s.at = s.times[s.nth-1]
	}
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

// spotCheck has all that [Judge.SpotsHold] depends on.
type spotCheck struct {
	walk
	reservation *state.Reservation
	described   int
	// running is set for limit constraints. With the refunds in walk, it changes whenever the app's work does.
	running int32
}

// SpotsHold reports whether each node of a request's reservation could still take its share.
func (j *Judge) SpotsHold(r *state.Request) bool {
	spots := r.Reservation.Spots
	if len(spots) == 0 {
		return true
	}
	p := j.Probe(r)
	now, passed := spotCheck{walk: p.walkOn(p.home), reservation: r.Reservation, described: j.holders.described}, j.spotChecks.At(spots[0].Node)
	if p.shape.Spreads {
		now.running = j.s.App(r.App).Running
	}
	if now != *passed && slices.ContainsFunc(spots, p.cannotTake) {
		return false
	}
	*passed = now
	return true
}

func (p *Probe) cannotTake(spot state.Spot) bool {
	n := p.j.s.Node(spot.Node)
	return !p.LacksOnlyRoom(n) || p.j.seats(p.shape, n, &sketch{}) < spot.Members
}
