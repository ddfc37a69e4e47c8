package checker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/allot/allot/events"
)

// claim is a reservation or, if it is held, a clearing.
type claim struct {
	events.Reservation // a clearing shrinks as its members start
	owner              *request
	account            account
	seniority          uint64
	// size counts the allocations that it keeps resources for.
	size    int
	stalled bool
}

func (r *request) isHeld() bool { return r.clearing != nil }

func (r *request) account() account { return account{r.Queue, r.Partition} }

func (v *claim) isBorrowers() bool { return v.account.partition != v.owner.Partition }

// newClaim checks that a claim is well formed, and that its nodes are live and in one partition.
func (c *Checker) newClaim(r *request, f *events.Reserved) (*claim, error) {
	if len(f.Nodes) != len(f.Members) || slices.ContainsFunc(f.Members, func(members int) bool { return members < 1 }) {
		return nil, fmt.Errorf("it has the nodes %v, and for them the members %v", f.Nodes, f.Members)
	}
	v := &claim{Reservation: f.Reservation, owner: r, account: r.account(), seniority: f.Seniority}
	v.Nodes, v.Members = slices.Clone(f.Nodes), slices.Clone(f.Members)
	listed := map[string]bool{}
	for i, name := range v.Nodes {
		switch n := c.nodes[name]; {
		case n == nil:
			return nil, fmt.Errorf("the node %s is not live", name)
		case listed[name]:
			return nil, fmt.Errorf("it names %s twice", name)
		case i > 0 && n.Partition != v.account.partition:
			return nil, fmt.Errorf("%s and %s are in different partitions", v.Nodes[0], name)
		default:
			listed[name], v.account.partition, v.size = true, n.Partition, v.size+v.Members[i]
		}
	}
	if len(v.Nodes) == 0 && !v.Held {
		v.size = r.unit()
	}
	return v, nil
}

func (c *Checker) reserve(r *request, f *events.Reserved) error {
	v, err := c.newClaim(r, f)
	switch {
	case err != nil:
		return err
	case r.pending() == 0 || v.size > r.pending() || !v.Held && v.size > r.unit():
		return fmt.Errorf("it keeps room for %d of %s, of which %d wait", v.size, r.Request, r.pending())
	case v.size > r.wanted() || r.wanted() == 0:
		return fmt.Errorf("it keeps room for more of %s than its block or its max_running lets start", r.Request)
	case v.Held && !c.config.Preemption.Enabled:
		return fmt.Errorf("room is held for %s, and preemption is off", r.Request)
	case c.firstRules:
		err = c.checkSoleClaim(v)
	default:
		err = cmp.Or(c.checkClaim(v), c.checkExpectedRun(r, f.ExpectedRun))
	}
	for _, name := range v.Nodes {
		err = cmp.Or(err, c.checkClaimOn(v, c.nodes[name]), c.checkGoneInTime(r, c.nodes[name], f.ExpectedRun))
	}
	c.addClaim(v)
	return err
}

// checkSoleClaim is for rules 1, under which a request had one claim, and a leaf one reservation.
func (c *Checker) checkSoleClaim(v *claim) error {
	switch {
	case len(v.owner.claims) > 0:
		return fmt.Errorf("%s has a reservation already", v.Request)
	case !v.Held && c.reservations[v.account] > 0:
		return fmt.Errorf("%s has a reservation already", v.account.queue)
	case v.Turn || v.isBorrowers():
		return fmt.Errorf("%s takes a turn or reserves in another partition, which rules version 1 does not allow", v.Request)
	}
	return nil
}

func (c *Checker) checkClaim(v *claim) error {
	switch r := v.owner; {
	case v.seniority == 0 || v.seniority > c.previous.N || c.claims[v.seniority] != nil:
		return fmt.Errorf("the seniority %d is another claim's, or is not that of a decision so far", v.seniority)
	case v.Held && r.isHeld():
		return fmt.Errorf("%s has a clearing already", r.Request)
	case v.Held && (v.Turn || v.size == 0):
		return fmt.Errorf("the clearing of %s is on a turn, or has no nodes", r.Request)
	case v.Held && c.now() < r.waitingSince.Add(*c.config.Preemption.After):
		return fmt.Errorf("%s has not waited long enough to preempt", r.Request)
	case v.isBorrowers() && (v.Held || v.Turn || !c.mayBorrow(r, v.account.partition)):
		return fmt.Errorf("%s is for the partition %s, and may not have this claim on %s", r.Request, r.Partition, v.account.partition)
	case !v.Held && r.claimed[v.account.partition]+v.size > r.pending():
		return fmt.Errorf("%s has claims for all %d that wait", r.Request, r.pending())
	case len(v.Nodes) == 0 && c.headroomClaims[v.account] > 0:
		return fmt.Errorf("%s has a reservation of headroom already", r.Queue)
	case v.Turn && c.turns[v.account] > 0:
		return fmt.Errorf("%s has a turn already", r.Queue)
	}
	return nil
}

func (c *Checker) checkClaimOn(v *claim, n *node) error {
	for other := range n.claims {
		if c.firstRules || !v.Held && !other.Held && other.account == v.account && other.isBorrowers() == v.isBorrowers() {
			return fmt.Errorf("%s is reserved already, for %s", n.Node, other.Request)
		}
	}
	return cmp.Or(n.checkInService(), checkConstraints(v.owner, n))
}

func (c *Checker) addClaim(v *claim) {
	r := v.owner
	if r.claims == nil {
		r.claims, r.claimed = map[*claim]bool{}, map[string]int{}
	}
	r.claims[v], c.claims[v.seniority] = true, v
	for i, name := range v.Nodes {
		c.nodes[name].claims[v] = v.Members[i]
	}
	if v.Held {
		r.clearing = v
	}
	c.book(v, +1)
}

// book adds a claim to the totals of its request, app and queues, or takes it out if times is -1.
func (c *Checker) book(v *claim, times int) {
	r := v.owner
	count(r.claimed, v.account.partition, times*v.size)
	if v.Held {
		c.countInApp(r.app, &r.app.holds, times)
		c.cleared.addAlong(v.account, r.Resources, times*v.size)
		return
	}
	count(c.reservations, v.account, times)
	if len(v.Nodes) == 0 {
		count(c.headroomClaims, v.account, times)
	}
	if v.Turn {
		count(c.turns, v.account, times)
	}
}

// soleClaim returns the claim of a request under rules 1, or nil.
func (r *request) soleClaim() *claim {
	for v := range r.claims {
		return v
	}
	return nil
}

func (c *Checker) unreserve(r *request, f *events.Unreserved) error {
	v := c.claims[f.Seniority]
	if c.firstRules {
		v = r.soleClaim()
	}
	switch {
	case v == nil || v.owner != r:
		return fmt.Errorf("%s has no such reservation", r.Request)
	case v.Held != f.Held || v.Turn != f.Turn || !slices.Equal(v.Nodes, f.Nodes) || !slices.Equal(v.Members, f.Members):
		return fmt.Errorf("the books have the reservation as %+v", v.Reservation)
	case v.Held:
		r.clearing, r.heldIn, r.heldAs = nil, c.previous.Cause, v.seniority
	}
	for _, name := range v.Nodes {
		delete(c.nodes[name].claims, v)
	}
	delete(r.claims, v)
	delete(c.claims, v.seniority)
	c.book(v, -1)
	return nil
}

func (c *Checker) stall(r *request, stalled bool) error {
	v := r.soleClaim()
	if !c.firstRules || v == nil || v.Held || v.stalled == stalled {
		return fmt.Errorf("%s has no reservation of rules version 1 of which stalled can become %t", r.Request, stalled)
	}
	v.stalled = stalled
	return nil
}

// shrink gives up the room that a clearing has for one allocation, on its i-th node.
func (c *Checker) shrink(v *claim, i int) {
	c.book(v, -1)
	v.size, v.Members[i] = v.size-1, v.Members[i]-1
	count(c.nodes[v.Nodes[i]].claims, v, -1)
	if v.Members[i] == 0 {
		v.Nodes, v.Members = slices.Delete(v.Nodes, i, i+1), slices.Delete(v.Members, i, i+1)
	}
	c.book(v, +1)
}

// trimClearing shrinks a clearing to the number of allocations that could still start.
func (c *Checker) trimClearing(r *request) {
	for r.isHeld() && r.wanted() > 0 && r.clearing.size > r.wanted() {
		c.shrink(r.clearing, len(r.clearing.Nodes)-1)
	}
}

// checkClaimed fails if a request has claims for more allocations than could start, on any one partition.
func (r *request) checkClaimed() error {
	for _, partition := range slices.Sorted(maps.Keys(r.claimed)) {
		if r.claimed[partition] > r.wanted() {
			return fmt.Errorf("%s keeps its reservations for %d on %s, and %d could start", r.Request, r.claimed[partition], partition, r.wanted())
		}
	}
	return nil
}

// checkClearings fails if a grant takes room that a clearing needs. Only senior ones bind a request that had a clearing itself.
func (c *Checker) checkClearings(r *request, n *node) error {
	if c.firstRules || len(n.claims) == 0 {
		return nil
	}
	own, needed := c.previous.N, events.Resources{}
	if r.isHeld() {
		own = r.clearing.seniority
	} else if r.heldIn == c.previous.Cause {
		own = r.heldAs
	}
	for v, members := range n.claims {
		if v.Held && v.seniority < own {
			add(needed, v.owner.Resources, events.Quantity(members))
		}
	}
	for _, name := range needed.Names() {
		if ask := r.Resources[name]; ask > 0 && c.blocks(name) && ask > n.Resources[name]-n.used[name]+n.stopping[name]-needed[name] {
			return fmt.Errorf("it takes %s that a clearing on %s needs", name, n.Node)
		}
	}
	return nil
}
