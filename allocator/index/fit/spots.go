package fit

import (
	"cmp"
	"container/heap"
	"math"
	"slices"

	"github.com/allot/allot/allocator/invariants"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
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
func (h seatHeap) Swap(i, x int) { h[i], h[x] = h[x], h[i] }
func (h *seatHeap) Push(s any)   { *h = append(*h, s.(*seat)) }

func (h *seatHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

func (h seatHeap) Less(i, x int) bool {
	a, b := h[i], h[x]
	if a.at != b.at || a.shortfall != b.shortfall {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.shortfall, b.shortfall)) < 0
	}
	return a.node.Node < b.node.Node
}

const never events.Time = math.MaxInt64

// failedSpotSearches has the searches that found nothing to reserve, each with its app's count of releases at
// the time. It is emptied when a node is described, or a reservation gives a node up.
type failedSpotSearches map[spotSearch]int32

type spotSearch struct {
	cacheKey
	// leafReserver is set if the leaf has a reservation.
	leafReserver state.RequestID
}

// Spots returns the nodes that a request would reserve: those that will have
// room soonest, by estimates where they are known, and else the nearest fit.
// The nodes of its leaf's present reservation count as free. It returns nil if there are too few.
func (x *Index) Spots(r *state.Request) []state.Spot {
	p := x.Probe(r)
	search := spotSearch{p.cacheKey(p.Home, ^rules.RoomChecks, rules.ReadsGangSize), x.s.Account(r.Account).ReservedFor}
	if then, failed := x.failedSpotSearches[search]; failed && then == p.releases() && p.Checks&otherUsageChecks == 0 {
		if invariants.Enabled {
			verify(x, "the nodes to reserve", nil, func(x *Index) []state.Spot { return x.Spots(r) })
		}
		return nil
	}
	spots, possible := p.spots(func(n *state.Node) int { return x.s.Seats(p.Shape, n, &state.Usage{}) })
	if !possible {
		if x.failedSpotSearches == nil || len(x.failedSpotSearches) > 2*x.s.WaitingRequests()+1024 {
			x.failedSpotSearches = failedSpotSearches{}
		}
		x.failedSpotSearches[search] = p.releases()
	}
	return spots
}

// OnlySpotsMatter reports whether a request that has found no spots can reserve nothing until a
// node is described or a reservation ends. No max may come to stop it, and no limit to be lifted.
func (x *Index) OnlySpotsMatter(r *state.Request) bool {
	shape := x.s.Shape(r.Shape)
	for a := x.s.Account(r.Account); a.Parent != 0; a = x.s.Account(a.Parent) {
		if slices.ContainsFunc(shape.Needs, func(need state.Need) bool { return x.Cluster.MaxOf(a, need) != resource.Unlimited }) {
			return false
		}
	}
	return rules.AllChecks.ThatApply(x.s, r)&usageChecks == 0
}

// NewerSpots is like Spots, among the nodes where all the work in the way is newer than its reservation.
func (x *Index) NewerSpots(r *state.Request) []state.Spot {
	p := x.Probe(r)
	spots, _ := p.spots(func(n *state.Node) int {
		usage := n.Usage
		for a := range x.s.NewerOn(n, r.Reservation.Born) {
			usage.Add(x.s.AskOf(a), a.GPUs, -1)
		}
		return x.s.Seats(p.Shape, n, &usage)
	})
	return spots
}

// OnlyNewerOverMax reports whether a max stops a request, and would not if the work that is newer than its reservation had ended.
func (x *Index) OnlyNewerOverMax(r *state.Request) bool {
	maxes := x.Cluster.Maxes(r)
	for _, limit := range maxes {
		excess := excessOver(&limit)
		for id := range x.s.Charged(x.s.Account(x.Cluster.AccountOf(&limit))) {
			if a := x.s.Allocation(id); a.Born > r.Reservation.Born {
				excess -= x.s.AskOf(a).At(x.s.Names.Slot(limit.Key))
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
	seats := p.firstSeats(capacity)
	if !p.areEnough(seats) {
		return nil, false
	}
	for _, first := range seats {
		p.moveOn(first)
	}
	heap.Init(&seats)
	limits := p.Tally()
	var chosen []state.NodeID
	for len(seats) > 0 {
		next := seats[0]
		admitted := limits.Admit(next.node, 1) > 0
		if admitted {
			chosen = append(chosen, next.node.ID)
		}
		switch {
		case len(chosen) == p.Request.GangSize():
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
	s, leafReserver := p.x.s, p.x.s.Account(p.Request.Account).ReservedFor
	for id := range s.LiveNodes() {
		n := s.Node(id)
		if n.ReservedFor != 0 && n.ReservedFor != leafReserver || !p.LacksOnlyRoom(n) {
			continue
		}
		if most := min(capacity(n), p.Request.GangSize(), p.LeftOnHost(n)); most > 0 {
			seats = append(seats, &seat{node: n, most: most})
		}
	}
	return seats
}

// areEnough is false only if no arrangement on some nodes could seat the whole request.
func (p *Probe) areEnough(seats seatHeap) bool {
	if p.Request.GangSize() == 1 {
		return len(seats) > 0
	}
	c := rules.Pools{Requirements: p.Shape.Requirements}
	for _, s := range seats {
		c.Add(c.Of(s.node), s.most)
	}
	most, _ := c.Most(&p.Probe)
	return most >= p.Request.GangSize()
}

// moveOn makes a seat the next one on its node.
func (p *Probe) moveOn(s *seat) {
	p.x.s.Effort++
	s.nth++
	// A large gang of small members has millions of seats, so times are worked out only a little ahead.
	if s.nth > len(s.times) && s.at != never {
		s.times = p.x.seatTimes(s.times[:0], p.Shape, s.node, min(s.most, 2*s.nth-1))
	}
	s.at, s.shortfall = never, p.Shortfall(s.node, s.nth)
	if s.nth <= len(s.times) {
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

// spotCheck has all that [Index.SpotsStillFit] depends on.
type spotCheck struct {
	cacheKey
	reservation *state.Reservation
	described   int
	// These are set if the request spreads. Together they change whenever its app's work does.
	running, releases int32
}

// SpotsStillFit reports whether each node of a request's reservation could still take its share.
func (x *Index) SpotsStillFit(r *state.Request) bool {
	spots := r.Reservation.Spots
	if len(spots) == 0 {
		return true
	}
	p := x.Probe(r)
	passed := x.spotChecks.At(spots[0].Node)
	now := spotCheck{cacheKey: p.cacheKey(p.Home, ^rules.RoomChecks, 0), reservation: r.Reservation, described: x.descriptions.count}
	if p.Shape.Spreads {
		now.running, now.releases = p.App().Running, p.releases()
	}
	if (now != *passed || p.Checks&otherUsageChecks != 0) && slices.ContainsFunc(spots, p.cannotTake) {
		return false
	}
	if invariants.Enabled {
		verify(x, "whether the reserved nodes still fit", true, func(x *Index) bool { return x.SpotsStillFit(r) })
	}
	*passed = now
	return true
}

func (p *Probe) cannotTake(spot state.Spot) bool {
	n := p.x.s.Node(spot.Node)
	return !p.LacksOnlyRoom(n) || p.x.s.Seats(p.Shape, n, &state.Usage{}) < spot.Members
}
