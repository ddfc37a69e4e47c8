package naive

import (
	"cmp"
	"slices"

	"github.com/allot/allot/events"
)

// claimKind has the most senior first.
type claimKind int

const (
	clearing claimKind = iota
	turn
	reservation
	borrowing
)

type claim struct {
	owner     *request
	kind      claimKind
	seniority uint64
	partition string
	nodes     []*node // one for each allocation, those on one node together; none if it keeps only headroom

	since, run, deadline, firstStart events.Time
}

func bySeniority(x, y *claim) int {
	return cmp.Or(cmp.Compare(x.kind, y.kind), cmp.Compare(x.seniority, y.seniority))
}

func (c *claim) isSeniorTo(other *claim) bool { return bySeniority(c, other) < 0 }

func (c *claim) isClearing() bool { return c.kind == clearing }

// members counts the allocations that it keeps resources for.
func (c *claim) members() int { return cmp.Or(len(c.nodes), c.owner.unit()) }

func keptBy(claims []*claim) events.Resources {
	sum := events.Resources{}
	for _, c := range claims {
		sum = plus(sum, c.owner.Resources, c.members())
	}
	return sum
}

// claimsThat returns the wanted claims, the most senior first.
func (a *Allocator) claimsThat(wanted func(*claim) bool) []*claim {
	return sorted(filter(a.claims, wanted), bySeniority)
}

func (a *Allocator) claimsOf(r *request) []*claim {
	return a.claimsThat(func(c *claim) bool { return c.owner == r })
}

func (a *Allocator) claimsOn(n *node) []*claim {
	return a.claimsThat(func(c *claim) bool { return slices.Contains(c.nodes, n) })
}

func (a *Allocator) claimsUnder(q *queue, partition string) []*claim {
	return a.claimsThat(func(c *claim) bool { return c.partition == partition && q.holds(c.owner) })
}

func (a *Allocator) ownClaims(r *request, partition string) []*claim {
	return a.claimsThat(func(c *claim) bool { return c.owner == r && c.partition == partition })
}

// claimedMembers counts the allocations of a request that have claims on a partition.
func (a *Allocator) claimedMembers(r *request, partition string) (members int) {
	for _, c := range a.ownClaims(r, partition) {
		members += c.members()
	}
	return members
}

func (a *Allocator) clearingOf(r *request) *claim {
	return first(filter(a.claimsOf(r), (*claim).isClearing))
}

func (a *Allocator) isHeld(r *request) bool { return a.clearingOf(r) != nil }

// usedUpOn returns the claim that a request would use up by starting on a node, or nil.
func (a *Allocator) usedUpOn(r *request, n *node) *claim {
	own := a.ownClaims(r, n.Partition)
	here := filter(own, func(c *claim) bool { return slices.Contains(c.nodes, n) })
	return cmp.Or(first(here), first(slices.DeleteFunc(own, (*claim).isClearing)))
}

// binds reports whether a claim can stand in a request's way at all. Own is the claim that gives the request its seniority, or nil.
func (a *Allocator) binds(c *claim, r *request, own *claim) bool {
	switch {
	case c.owner == r || own != nil && own.isSeniorTo(c):
		return false
	case c.kind == borrowing && c.partition == r.Partition:
		return false
	}
	return c.isClearing() || !sameLine(c.owner, r) || a.isAhead(c.owner, r)
}

func sameLine(x, y *request) bool { return x.Queue == y.Queue && x.Partition == y.Partition }

// claimed is what runs and all that is reserved.
func (a *Allocator) claimed(q *queue, partition string) events.Resources {
	return plus(used(a.charged(q, partition)), keptBy(a.claimsUnder(q, partition)), 1)
}

// stake gives a request a claim on some nodes, of the kind and seniority of another. Start is when it is expected to start there.
func (a *Allocator) stake(r *request, nodes []*node, like claim, start events.Time) *events.Reserved {
	c := &claim{owner: r, kind: like.kind, seniority: cmp.Or(like.seniority, a.n+1), partition: r.Partition, since: a.now, run: a.expectedRun(r)}
	c.nodes = sorted(nodes, func(x, y *node) int { return slices.Index(nodes, x) - slices.Index(nodes, y) })
	if len(nodes) > 0 && nodes[0].Partition != r.Partition {
		c.kind, c.partition = borrowing, nodes[0].Partition
	}
	if c.isClearing() {
		c.deadline = start
	} else {
		c.firstStart = min(start, a.now+century, cmp.Or(r.firstStart, never))
	}
	a.claims = append(a.claims, c)
	fact := &events.Reserved{Reservation: c.describe(), Seniority: c.seniority, Deadline: c.deadline, ExpectedRun: duration(c.run), FirstStart: c.firstStart}
	a.emit(fact)
	return fact
}

func (c *claim) describe() events.Reservation {
	described := events.Reservation{Request: c.owner.Request, Nodes: []string{}, Members: []int{}, Held: c.isClearing(), Turn: c.kind == turn}
	for _, n := range unique(c.nodes) {
		described.Nodes, described.Members = append(described.Nodes, n.Node), append(described.Members, count(c.nodes, n))
	}
	return described
}

func (a *Allocator) stands(c *claim) bool { return slices.Contains(a.claims, c) }

func (a *Allocator) unreserve(claims ...*claim) {
	for _, c := range claims {
		if r := c.owner; !c.isClearing() {
			r.firstStart = min(c.firstStart, cmp.Or(r.firstStart, never))
		}
		a.claims = without(a.claims, c)
		a.emit(&events.Unreserved{Reservation: c.describe(), Seniority: c.seniority})
	}
}

func (a *Allocator) dropClaims(r *request) { a.unreserve(reversed(a.claimsOf(r))...) }

// dropSurplusClaims leaves a request claims for no more than waits, on each partition. The most junior go first.
func (a *Allocator) dropSurplusClaims(r *request) {
	a.shrinkClearing(r)
	for _, partition := range a.partitionsFor(r) {
		for _, c := range reversed(a.ownClaims(r, partition)) {
			if a.claimedMembers(r, partition) > r.wanted() {
				a.unreserve(c)
			}
		}
	}
}

func (a *Allocator) shrinkClearing(r *request) {
	if c := a.clearingOf(r); c != nil && r.wanted() > 0 {
		c.nodes = c.nodes[:min(len(c.nodes), r.wanted())]
	}
}

// couldServe reports whether a node would take its part of a claim, once other work had gone.
func (a *Allocator) couldServe(n *node, c *claim) bool {
	return slices.Contains(a.lackOnlyRoom(c.owner, c.partition), n) && a.seats(c.owner, n.emptied()) >= count(c.nodes, n)
}

// checkClaimsOn follows a change in a node's description.
func (a *Allocator) checkClaimsOn(n *node) {
	a.unreserve(filter(a.claimsOn(n), func(c *claim) bool { return !a.couldServe(n, c) })...)
}

// checkClaims ends those whose owners lack more than room and headroom.
func (a *Allocator) checkClaims() {
	for _, c := range a.claims {
		r := c.owner
		if !slices.Contains(a.partitionsFor(r), c.partition) || !a.everFitsOn(r, c.partition) || !c.isClearing() && len(a.otherLimits(r, c.partition)) > 0 ||
			slices.ContainsFunc(c.nodes, func(n *node) bool { return !a.couldServe(n, c) }) {
			a.unreserve(c)
		}
	}
}

// lapseClearings ends those that are past their deadlines, and reports whether there were any.
func (a *Allocator) lapseClearings() bool {
	lapsed := filter(a.claims, func(c *claim) bool { return c.isClearing() && c.deadline <= a.now })
	a.unreserve(sorted(lapsed, func(x, y *claim) int {
		return cmp.Or(cmp.Compare(x.deadline, y.deadline), cmp.Compare(x.owner.born, y.owner.born))
	})...)
	return len(lapsed) > 0
}
