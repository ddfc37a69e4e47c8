package fit

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/claims"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

const (
	// mostReservationsOnNode bounds the work of timing the claims on one node.
	mostReservationsOnNode = 32
	// mostCompared is how many nodes are compared for one allocation: those that first have room for it, however briefly.
	mostCompared = 32
	// mostTakenOver is how many of its leaf's reserved nodes are compared too: those of the last requests behind it.
	// With no such bound, each displaced request would displace the next.
	mostTakenOver = 8
)

// Places is what a reservation would take. Spots is nil if there is nothing to take.
type Places struct {
	Spots []state.Spot
	Start events.Time
	// Displaced are the reservations of its own leaf that it would take nodes over from.
	Displaced []state.ClaimID
}

// placeSearch looks for the places with the earliest expected start, after all other claims.
type placeSearch struct {
	*Probe
	leaf      state.AccountID
	partition state.PartitionID
	need      claims.Need
	// moving is the reservation that is to be replaced, or 0.
	moving state.ClaimID
	cutoff events.Time
	// indexed is the index that the openings came from, or nil.
	indexed *openingIndex
}

// SoonestPlaces returns what the request would reserve through a leaf's account, if that starts by a cutoff.
// Moving is the reservation that it would replace, or 0.
func (p *Probe) SoonestPlaces(leaf state.AccountID, moving state.ClaimID, cutoff events.Time) Places {
	s, r := p.x.s, p.Request
	run, _ := s.ExpectedRun(r)
	w := placeSearch{p, leaf, s.Account(leaf).Partition, claims.Need{Shape: p.Shape, Members: r.GangSize(), Run: p.x.Claims.Window(r, state.Millis(run))}, moving, cutoff, nil}
	switch {
	case r.GangSize() > 1:
		return w.forGang()
	case moving == 0 && p.Shape.NeedsArranging() && s.Claimed(r, leaf) > 0:
		return Places{} // where its next allocation may go depends on where this one does
	}
	return w.forOne()
}

// leafClaimOn returns the leaf's reservation on a node, or 0, and counts the other reservations there.
// Those of its borrowers and those of its other requests count apart.
func (w *placeSearch) leafClaimOn(n *state.Node) (own state.ClaimID, others int) {
	for _, k := range n.Claims {
		switch c := w.x.s.Claim(k.Claim); {
		case c.Kind == state.Clearing:
		case c.Account == w.leaf && (c.Kind == state.Borrowing) == w.borrows():
			own = k.Claim
		default:
			others++
		}
	}
	return own, others
}

func (w *placeSearch) borrows() bool { return w.leaf != w.Request.Account }

// isOpen reports whether the request could reserve a node without taking it over.
func (w *placeSearch) isOpen(n *state.Node) bool {
	own, others := w.leafClaimOn(n)
	return own == 0 && others < mostReservationsOnNode && w.LacksOnlyRoom(n, w.partition)
}

func without(claims []state.NodeClaim, id state.ClaimID) []state.NodeClaim {
	if id == 0 {
		return claims
	}
	return slices.DeleteFunc(slices.Clone(claims), func(k state.NodeClaim) bool { return k.Claim == id })
}

func (w *placeSearch) forOne() (places Places) {
	best := opening{at: w.cutoff}
	compare := func(n *state.Node, displaced state.ClaimID) {
		at := w.x.Claims.Soonest(w.need, n, without(n.Claims, displaced), best.at)
		// A tie goes to a node that need not be taken over.
		if at < state.Never && (best.node == nil || at < best.at || at == best.at && displaced == 0 && rules.BreakTie(n, best.node) < 0) {
			best, places = opening{at, n}, Places{Spots: []state.Spot{{Node: n.ID, Members: 1}}, Start: at}
			if displaced != 0 {
				places.Displaced = []state.ClaimID{displaced}
			}
		}
	}
	openings := w.firstOpenings()
	if nearest, byLuck := w.nearestFit(openings); byLuck {
		return nearest
	}
	for _, first := range openings {
		if best.node != nil && first.compare(&best) > 0 {
			break
		}
		compare(first.node, 0)
	}
	for _, n := range w.nodesToTakeOver() {
		displaced, _ := w.leafClaimOn(n)
		compare(n, displaced)
	}
	return places
}

// nodesToTakeOver returns some nodes that requests behind this one have reserved, the last request's first.
func (w *placeSearch) nodesToTakeOver() (nodes []*state.Node) {
	s := w.x.s
	for _, id := range slices.Backward(w.x.ownersBehind(w.Request)) {
		for _, claim := range slices.Backward(s.Request(id).Claims) {
			c := s.Claim(claim)
			for i := 0; i < len(c.Spots) && c.Kind != state.Clearing && c.Account == w.leaf; i++ {
				if len(nodes) == mostTakenOver {
					return nodes
				}
				if n := s.Node(c.Spots[i].Node); w.LacksOnlyRoom(n, w.partition) {
					nodes = append(nodes, n)
				}
			}
		}
	}
	return nodes
}

// ownersBehind returns, in order, the requests with claims that rank behind one in its leaf.
func (x *Index) ownersBehind(r *state.Request) []state.RequestID {
	if x.isPlain() {
		return slices.DeleteFunc(x.allWaiting(r.Account, false), func(id state.RequestID) bool {
			return len(x.s.Request(id).Claims) == 0 || !rules.Ahead(x.s, r, x.s.Request(id))
		})
	}
	return slices.Collect(x.order.OwnersBehind(r))
}

// seatOffer is an offer of seats from a time on.
type seatOffer struct {
	rules.Offer
	at events.Time
}

func (w *placeSearch) forGang() Places {
	offers := w.offers()
	if offers == nil {
		return Places{}
	}
	plain := make([]rules.Offer, len(offers))
	for i := range offers {
		plain[i] = offers[i].Offer
	}
	taken, result := w.Seat(plain)
	if result != rules.Seated {
		return Places{}
	}
	return w.placesOf(taken, offers)
}

// offers returns when each node that the gang could reserve has room for more members, the earliest first. It is nil if those are too few.
func (w *placeSearch) offers() (offers []seatOffer) {
	s := w.x.s
	var nodes []*state.Node
	seats := 0
	for _, n := range w.x.liveByName() {
		own, others := w.leafClaimOn(n)
		mayTake := own == 0 || own == w.moving || rules.Ahead(s, w.Request, s.Request(s.Claim(own).Owner))
		if mayTake && others < mostReservationsOnNode && w.LacksOnlyRoom(n, w.partition) {
			nodes, seats = append(nodes, n), seats+w.SeatsOnEmptyNode(n)
		}
	}
	if seats < w.need.Members {
		return nil
	}
	var openings []claims.Opening
	for _, n := range nodes {
		own, _ := w.leafClaimOn(n)
		need := w.need
		need.Members = w.SeatsOnEmptyNode(n)
		openings = w.x.Claims.AppendOpenings(openings[:0], need, n, without(n.Claims, own))
		for _, o := range openings {
			if o.At <= w.cutoff {
				offers = append(offers, seatOffer{rules.Offer{Node: n, Seats: o.Seats}, o.At})
			}
		}
	}
	slices.SortStableFunc(offers, func(a, b seatOffer) int {
		if a.at != b.at {
			return cmp.Compare(a.at, b.at)
		}
		return rules.BreakTie(a.Node, b.Node)
	})
	return offers
}

// placesOf gathers what a gang has taken by node. It starts when the last of those seats is offered.
func (w *placeSearch) placesOf(taken []rules.Offer, offers []seatOffer) (places Places) {
	var members []state.NodeID
	left := map[state.NodeID]int{}
	for _, place := range taken {
		members = append(members, slices.Repeat([]state.NodeID{place.Node.ID}, place.Seats)...)
		left[place.Node.ID] += place.Seats
	}
	for _, offer := range offers {
		if left[offer.Node.ID] > 0 {
			left[offer.Node.ID] -= offer.Seats
			places.Start = offer.at
		}
	}
	places.Spots = SpotsOf(members)
	displaced := map[state.ClaimID]bool{0: true, w.moving: true}
	for _, spot := range places.Spots {
		if own, _ := w.leafClaimOn(w.x.s.Node(spot.Node)); !displaced[own] {
			displaced[own], places.Displaced = true, append(places.Displaced, own)
		}
	}
	return places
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

// CouldTake reports whether a spot's node would take its members, for an account, once other work had gone.
func (p *Probe) CouldTake(spot state.Spot, account state.AccountID) bool {
	n := p.x.s.Node(spot.Node)
	return p.LacksOnlyRoom(n, p.x.s.Account(account).Partition) && p.x.s.Seats(p.Shape, n, n.Emptied()) >= spot.Members
}

// LeafHasEveryNode reports whether a leaf has reserved every node of a partition, and none for a request behind a given one.
func (x *Index) LeafHasEveryNode(r *state.Request, leaf state.AccountID) bool {
	a := x.s.Account(leaf)
	reserved := a.ReservedNodes
	if leaf != r.Account {
		reserved = a.BorrowersNodes
	}
	if reserved < x.s.Partition(a.Partition).Nodes {
		return false
	}
	for range x.order.OwnersBehind(r) {
		return false
	}
	return true
}

// OnlyNodesMatter reports whether a request that has found no places can reserve nothing until a node is described, a claim ends,
// or its lane or a rank changes. No max may come to stop it, and no other check to be lifted.
func (x *Index) OnlyNodesMatter(r *state.Request) bool {
	shape := x.s.Shape(r.Shape)
	for a := x.s.Account(r.Account); a.Parent != 0; a = x.s.Account(a.Parent) {
		if slices.ContainsFunc(shape.Needs, func(need state.Need) bool { return x.Cluster.MaxOf(a, need) != resource.Unlimited }) {
			return false
		}
	}
	return rules.AllChecks.ThatApply(x.s, r)&(usageChecks|closingChecks) == 0 && !x.ranksShift(r) && x.order.IsFirstOfLane(r)
}
