package state

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sort"

	"github.com/allot/allot/events"
)

// ClaimKind is the first thing that claims are ordered by.
type ClaimKind int8

// The kinds, the most senior first.
const (
	// Clearing is room that is held while the work in its way stops.
	Clearing ClaimKind = iota
	// Turn is a reservation that preemption leaves alone.
	Turn
	Reservation
	// Borrowing is a reservation on a partition that its owner would borrow.
	Borrowing
)

// Claim keeps resources for a waiting request, on some nodes and under every max above an account. Package claims works out from when.
type Claim struct {
	Owner   RequestID
	Account AccountID
	Kind    ClaimKind
	// Spots is empty if it keeps only headroom. It is replaced, never changed.
	Spots []Spot
	// Members counts the allocations that it keeps resources for.
	Members int

	// These are as in [events.Reserved].
	Seniority            uint64
	ExpectedRun          events.Duration
	Deadline, FirstStart events.Time
	// Born and Since are the n and the time at which it was made, or last moved.
	Born  uint64
	Since events.Time

	// Stalled is set only by rules version 1, whose checkpoints record it.
	Stalled bool
}

// Spot is a node, and how many of a request's allocations it is to take.
type Spot struct {
	Node    NodeID
	Members int
}

// NodeClaim is one spot of a claim, as its node lists it.
type NodeClaim struct {
	Claim ClaimID
	// Spot is its index among the claim's, unless that is a clearing which has shrunk.
	Spot    int32
	Members int
}

// Standing is a claim's kind and seniority as one number. The lower is the senior.
type Standing uint64

// NoStanding is junior to every claim, and AboveReservations only to clearings.
const (
	NoStanding        Standing = math.MaxUint64
	AboveReservations          = Standing(Turn) << 56
)

// Standing returns the claim's.
func (c *Claim) Standing() Standing { return Standing(c.Kind)<<56 | Standing(c.Seniority) }

// Compare is negative if c is senior to other.
func (c *Claim) Compare(other *Claim) int { return cmp.Compare(c.Standing(), other.Standing()) }

// Claim returns a record. For handle 0 it is all zeros.
func (s *State) Claim(id ClaimID) *Claim { return s.claims.At(id) }

// Claims yields the claims in the order that they were made, or last moved.
func (s *State) Claims() iter.Seq[ClaimID] { return s.claimLinks.All(s.allClaims) }

// ClaimCount counts the claims.
func (s *State) ClaimCount() int { return int(s.allClaims.Len) }

// ClaimsUnder appends the claims in and under an account, in no fixed order.
func (s *State) ClaimsUnder(found []ClaimID, a *Account) []ClaimID {
	if a.Claims == 0 {
		return found
	}
	found = slices.AppendSeq(found, s.leafClaimLinks.All(a.claims))
	for child := range s.Children(a) {
		found = s.ClaimsUnder(found, s.Account(child))
	}
	return found
}

// IsHeld reports whether the request has a clearing. That is then its first claim.
func (r *Request) IsHeld() bool { return r.held }

// Claimed counts the allocations of a request that have claims on an account.
func (s *State) Claimed(r *Request, account AccountID) (members int) {
	if account == r.Account {
		return int(r.claimed)
	}
	for _, id := range slices.Backward(r.Claims) {
		if c := s.Claim(id); c.Kind != Borrowing {
			break
		} else if c.Account == account {
			members += c.Members
		}
	}
	return members
}

// DescribeClaim returns a claim in the form that decisions give it.
func (s *State) DescribeClaim(c *Claim) events.Reserved {
	described := events.Reservation{Request: s.Request(c.Owner).ID, Nodes: []string{}, Members: []int{}, Held: c.Kind == Clearing, Turn: c.Kind == Turn}
	for _, spot := range c.Spots {
		described.Nodes = append(described.Nodes, s.Node(spot.Node).Node)
		described.Members = append(described.Members, spot.Members)
	}
	return events.Reserved{Reservation: described, Seniority: c.Seniority, Deadline: c.Deadline, ExpectedRun: c.ExpectedRun, FirstStart: c.FirstStart}
}

func (s *State) reserve(fact *events.Reserved, born uint64, since events.Time) ClaimID {
	c := s.claimOf(fact)
	c.Born, c.Since = born, since
	r, id := s.Request(c.Owner), s.claims.Add(c)
	r.Trusted = r.Trusted || fact.Trusts
	r.Claims = inserted(r.Claims, id, func(other ClaimID) bool { return c.Compare(s.Claim(other)) < 0 })
	for i, spot := range c.Spots {
		n := s.Node(spot.Node)
		n.Claims = inserted(n.Claims, NodeClaim{id, int32(i), spot.Members}, func(other NodeClaim) bool { return c.Compare(s.Claim(other.Claim)) < 0 })
	}
	s.claimLinks.Append(&s.allClaims, id)
	s.leafClaimLinks.Append(&s.Account(c.Account).claims, id)
	s.Account(c.Account).refs++
	s.countClaim(s.Claim(id), +1)
	if c.Kind == Turn {
		s.Account(c.Account).ReservedTurn = id
	}
	s.changes.Claim = id
	return id
}

// inserted returns a copy of a sorted list, with a member added before the first that is after it.
func inserted[T any](list []T, member T, isAfter func(T) bool) []T {
	at := sort.Search(len(list), func(i int) bool { return isAfter(list[i]) })
	return slices.Concat(list[:at], []T{member}, list[at:])
}

func (s *State) claimOf(fact *events.Reserved) Claim {
	c := Claim{
		Owner: s.FindRequest(fact.Request), Kind: Reservation,
		Seniority: fact.Seniority, ExpectedRun: fact.ExpectedRun, Deadline: fact.Deadline, FirstStart: fact.FirstStart,
	}
	r := s.Request(c.Owner)
	c.Account = r.Account
	for i, name := range fact.Nodes {
		c.Spots, c.Members = append(c.Spots, Spot{s.FindNode(name), fact.Members[i]}), c.Members+fact.Members[i]
	}
	switch {
	case fact.Held:
		c.Kind = Clearing
	case fact.Turn:
		c.Kind = Turn
	case len(c.Spots) > 0 && s.Borrowed(r, s.Node(c.Spots[0].Node)):
		c.Kind, c.Account = Borrowing, s.FindAccount(s.Account(r.Account).Queue, s.Node(c.Spots[0].Node).PartitionID)
	}
	if len(c.Spots) == 0 && !fact.Held {
		c.Members = r.GangSize()
	}
	return c
}

func (s *State) unreserve(fact *events.Unreserved) {
	r := s.Request(s.FindRequest(fact.Request))
	at := max(0, slices.IndexFunc(r.Claims, func(id ClaimID) bool { return s.Claim(id).Seniority == fact.Seniority }))
	id := r.Claims[at]
	c := *s.Claim(id)
	r.Claims, r.FirstStart = slices.Concat(r.Claims[:at], r.Claims[at+1:]), Earliest(r.FirstStart, c.FirstStart)
	for _, spot := range c.Spots {
		s.setSpot(id, Spot{spot.Node, 0})
	}
	s.countClaim(&c, -1)
	if c.Kind == Turn {
		s.Account(c.Account).ReservedTurn = 0
	}
	s.claimLinks.Remove(&s.allClaims, id)
	s.leafClaimLinks.Remove(&s.Account(c.Account).claims, id)
	s.claims.Remove(id)
	s.dropAccount(c.Account)
	s.changes.Unclaimed = &c.Spots
}

// setSpot changes what a node lists of a claim.
func (s *State) setSpot(id ClaimID, spot Spot) {
	n := s.Node(spot.Node)
	at := slices.IndexFunc(n.Claims, func(k NodeClaim) bool { return k.Claim == id })
	n.Claims = slices.Clone(n.Claims)
	n.Claims[at].Members = spot.Members
	if spot.Members == 0 {
		n.Claims = slices.Delete(n.Claims, at, at+1)
	}
}

// shrinkClearing follows a change in a request's counts. An allocation that has started on one of the
// clearing's nodes uses up its place there. Room is then held for no more allocations than still wait.
func (s *State) shrinkClearing(r *Request, startedOn NodeID) {
	id := r.Claims[0]
	c, shrunk := s.Claim(id), []Spot(nil)
	used := slices.IndexFunc(c.Spots, func(spot Spot) bool { return spot.Node == startedOn })
	if used < 0 && c.Members <= r.Wanted() {
		return
	}
	s.countClaim(c, -1)
	c.Spots = slices.Clone(c.Spots)
	for ; used >= 0 || c.Members > r.Wanted(); used = -1 {
		at := (used + len(c.Spots)) % len(c.Spots) // the last, unless one was used
		c.Members--
		c.Spots[at].Members--
		s.setSpot(id, c.Spots[at])
		shrunk = append(shrunk, c.Spots[at])
		if c.Spots[at].Members == 0 {
			c.Spots = slices.Delete(c.Spots, at, at+1)
		}
	}
	s.countClaim(c, +1)
	s.changes.Unclaimed = &shrunk
}

// countClaim adds a claim to every total or, if times is -1, takes it out.
func (s *State) countClaim(c *Claim, times int32) {
	r, leaf, members := s.Request(c.Owner), s.Account(c.Account), int64(times)*int64(c.Members)
	ask, onlyHeadroom := &s.Shape(r.Shape).Ask, c.Kind != Clearing && len(c.Spots) == 0
	for a := leaf; a.Queue != 0; a = s.Account(a.Parent) {
		a.Reserved.Add(ask, members)
		a.Claims += times
		if c.Kind == Clearing {
			a.Held.Add(ask, members)
			a.HeldCount += times
		} else if onlyHeadroom {
			a.HeadroomClaims += times
		}
	}
	if c.Kind != Borrowing {
		r.claimed += int32(members)
	}
	switch app := s.App(r.App); c.Kind {
	case Clearing:
		r.held = times > 0
		s.countInApp(app, &app.heldCount, times)
	case Borrowing:
		leaf.BorrowersNodes += times * int32(len(c.Spots))
	case Turn:
		leaf.Turns += times
		fallthrough
	default:
		leaf.ReservedNodes += times * int32(len(c.Spots))
	}
	s.Version++
	s.changes.Request, s.changes.App, s.changes.ClaimsChanged = c.Owner, r.App, true
}

// NewestClaims returns the last few claims that were made or moved in a leaf's account, the newest first.
func (s *State) NewestClaims(a *Account, most int) (newest []ClaimID) {
	for id := a.claims.Last; id != 0 && len(newest) < most; id = s.leafClaimLinks.Previous(id) {
		newest = append(newest, id)
	}
	return newest
}
