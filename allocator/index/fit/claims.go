package fit

import (
	"slices"

	"github.com/allot/allot/allocator/claims"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// SeatsBesideClaims implements [rules.Index].
func (x *Index) SeatsBesideClaims(p *rules.Probe, n *state.Node, most int) int {
	return x.Claims.Seats(claims.Start{Request: p.Request, End: p.End(), Ranks: x}, n, most)
}

// KeptUnder implements [rules.Index].
func (x *Index) KeptUnder(r *state.Request, account state.AccountID, slot resource.Slot) int64 {
	return x.Claims.Kept(claims.Start{Request: r, End: x.Cluster.EndOf(r)}, account, slot)
}

// noteClaimsOn follows a change in what the claims on a node allow.
func (x *Index) noteClaimsOn(id state.NodeID) {
	x.nodes.touch(id)
	x.reclaimed.add(id)
}

// WakeForClaims tells the order of the nodes whose claims have changed. It must be called before a search.
func (x *Index) WakeForClaims() {
	x.Claims.Update()
	for _, id := range x.reclaimed.take() {
		x.order.NoteClaimsOn(id)
	}
}

// privilege says which claims may fail to bind a request.
type privilege struct {
	// Every claim that is senior to standing binds it, apart from a borrower's.
	standing state.Standing
	// overtakes is true if it may rank ahead of the owner of a reservation that is senior to its own.
	overtakes bool
	// fewCleared is true if it has a clearing on a few nodes. Its standing does not hold there, so searches look at those apart.
	fewCleared bool
}

// lastPrivilege caches the privilege of one request, in one state.
type lastPrivilege struct {
	request *state.Request
	version uint64
	privilege
}

func (x *Index) privilegeOf(r *state.Request) *privilege {
	if r == x.s.Passing {
		p := x.findPrivilege(r)
		p.standing, p.overtakes = min(p.standing, state.AboveReservations), true
		return &p
	}
	if last := &x.lastPrivilege; last.request != r || last.version != x.s.Version {
		*last = lastPrivilege{r, x.s.Version, x.findPrivilege(r)}
	}
	return &x.lastPrivilege.privilege
}

func (x *Index) findPrivilege(r *state.Request) privilege {
	p, claims := privilege{standing: state.NoStanding}, r.Claims
	if r.IsHeld() && len(x.s.Claim(claims[0]).Spots) <= shortList && !r.Gang && !x.s.Shape(r.Shape).NeedsArranging() {
		p.fewCleared, claims = true, claims[1:]
	}
	if len(claims) > 0 {
		p.standing = x.s.Claim(claims[0]).Standing()
	}
	behind := state.AboveReservations
	if !x.isPlain() && !x.ranksShift(r) {
		behind = x.order.SeniorBehind(r, p.standing)
	}
	p.standing, p.overtakes = min(p.standing, behind), behind < p.standing
	return p
}

// StandingOf implements [claims.Ranks].
func (x *Index) StandingOf(r *state.Request) state.Standing { return x.privilegeOf(r).standing }

// ranksShift reports whether any grant or release could change which reservations of its own leaf bind a request.
func (x *Index) ranksShift(r *state.Request) bool {
	hasClaims := func(id state.AccountID) bool { return x.s.Account(id).Claims > 0 }
	return x.s.Leaf(r).Policy.Ordering == events.OrderingFair && slices.ContainsFunc(x.s.AccountsOf(r), hasClaims)
}

// claimKey is what the answer of the check reserved depends on, besides the node.
type claimKey struct {
	run events.Time
	// These are set if the request has a privilege.
	request  uint64
	priority int32
	changes  uint64
	passing  bool
}

func (p *Probe) claimKey() claimKey {
	key := claimKey{run: state.Never}
	if p.End() < state.Never {
		key.run = p.End() - p.x.s.Now
	}
	if p.Request.IsHeld() || p.x.StandingOf(p.Request) != state.NoStanding {
		key.request, key.priority, key.changes = p.Request.Born, p.Request.Priority, p.x.claimChanges
		key.passing = p.Request == p.x.s.Passing
		if key.passing || p.x.ranksShift(p.Request) {
			key.changes = p.x.s.Version | 1<<63
		}
	}
	return key
}

// claimBound is an upper bound on what claims allow on some nodes, in cpu, memory and GPU. Work that is junior to standing either
// fits in the spare room, or ends by lentUntil for each resource that it uses.
type claimBound struct {
	spare     [resource.Disk]int64
	lentUntil [resource.Disk]events.Time
	standing  state.Standing
}

func (x *Index) claimBoundOn(n *state.Node) (b claimBound) {
	lending := x.Claims.LendingOn(n)
	for slot := range resource.Disk {
		b.spare[slot] = lending.Spare.At(slot)
		if n.Room.At(slot) > 0 {
			b.lentUntil[slot] = lending.Until
		}
		if n.Room.At(slot) > b.spare[slot] {
			b.standing = lending.Standing
		}
	}
	return b
}

func (b *claimBound) raise(other *claimBound) {
	b.standing = max(b.standing, other.standing)
	for slot := range resource.Disk {
		b.spare[slot], b.lentUntil[slot] = max(b.spare[slot], other.spare[slot]), max(b.lentUntil[slot], other.lentUntil[slot])
	}
}

// mightPass is false only if claims keep the request off all the nodes that a bound covers, apart from those of its clearing.
func (p *Probe) mightPass(b *claimBound) bool {
	ask := &p.Shape.Bound
	if ask[resource.CPU] <= b.spare[resource.CPU] && ask[resource.Memory] <= b.spare[resource.Memory] && ask[resource.GPU] <= b.spare[resource.GPU] {
		return true
	}
	for slot := range resource.Disk {
		if ask[slot] > 0 && p.End() > b.lentUntil[slot] && b.standing < p.x.StandingOf(p.Request) {
			p.metClaim = true
			return false
		}
	}
	return true
}

// seatsBesideClaims returns how many of some seats on a node a gang may take. A guess may be too high, now or later.
func (p *Probe) seatsBesideClaims(n *state.Node, seats int) (allowed int, guess bool) {
	if p.mayPutOffClaims() {
		return seats, true
	}
	allowed = p.x.SeatsBesideClaims(&p.Probe, n, seats)
	return allowed, allowed > 0 && p.x.Claims.Seats(claims.Start{Request: p.Request, End: state.Never}, n, allowed) < allowed
}

// mayPutOffClaims reports whether seating some members of a gang may change what claims allow the others. Those may delay a
// reservation that does not bind them. They are also expected to end once seated, even if their queue does not backfill.
func (p *Probe) mayPutOffClaims() bool {
	return p.Request.IsHeld() || p.End() == state.Never || p.x.privilegeOf(p.Request).overtakes
}

// ClaimsInTheWay returns the claims that keep a request from a node that it could use, or from headroom, the most senior first.
func (p *Probe) ClaimsInTheWay() []state.ClaimID {
	x, r := p.x, p.Request
	start := claims.Start{Request: r, End: p.End()}
	found := x.Claims.InTheWayUnderMaxes(start, r.Account, r.GangSize())
	for id := range x.s.LiveNodes() {
		if n := x.s.Node(id); len(n.Claims) > 0 && p.FitsIfEmpty(n) {
			found = append(found, x.Claims.InTheWay(start, n, 1)...)
		}
	}
	slices.SortFunc(found, func(a, b state.ClaimID) int { return x.s.Claim(a).Compare(x.s.Claim(b)) })
	return slices.Compact(found)
}

// orCleared returns a node of the request's clearing if that fits, and is better than the best that a pruned search found.
func (p *Probe) orCleared(partition state.PartitionID, best state.NodeID) state.NodeID {
	if !p.Request.IsHeld() || partition != p.Home || !p.x.privilegeOf(p.Request).fewCleared {
		return best
	}
	score := func(id state.NodeID) *rules.NodeScore { return new(p.scoreOf(id, p.ReachOf(p.x.s.Node(id)))) }
	for _, spot := range p.x.s.Claim(p.Request.Claims[0]).Spots {
		if n := p.x.s.Node(spot.Node); n.PartitionID == partition && p.Fits(n) && (best == 0 || score(spot.Node).Compare(score(best)) < 0) {
			best = spot.Node
		}
	}
	return best
}

// LendingOn implements part of [order.Nodes].
func (x *Index) LendingOn(n *state.Node) claims.Lending { return x.Claims.LendingOn(n) }
