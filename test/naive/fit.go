package naive

import (
	"cmp"
	"math"
	"slices"

	"github.com/allot/allot/events"
)

// check is one thing that a request asks of a node.
type check struct {
	code  events.Check
	key   string
	fails func(*node) bool
}

func passes(n *node, checks []check) bool {
	return !slices.ContainsFunc(checks, func(c check) bool { return c.fails(n) })
}

// eligibility returns the checks that only a node's description decides.
func (a *Allocator) eligibility(r *request) []check {
	checks := []check{
		{events.CheckPartition, "", func(n *node) bool { return n.Partition != r.Partition && !a.borrows(r, n.Partition) }},
		{events.CheckDedicated, "", func(n *node) bool {
			owners := n.values(events.DedicatedAttribute)
			return len(owners) > 0 && !r.anyOn(events.DedicatedAttribute, func(c events.Constraint) bool { return overlap(owners, c.In) })
		}},
	}
	for _, attribute := range r.attributes() {
		checks = append(checks, check{events.CheckConstraint, attribute, func(n *node) bool {
			return r.anyOn(attribute, n.breaks)
		}})
	}
	return checks
}

func (n *node) breaks(c events.Constraint) bool {
	has := n.values(c.Attribute)
	return c.In != nil && !overlap(has, c.In) || overlap(has, c.NotIn) || (c.Limit > 0 || c.Same) && len(has) == 0 ||
		c.Exists != nil && *c.Exists != (len(has) > 0)
}

// standingChecks returns the hard checks that do not concern room.
func (a *Allocator) standingChecks(r *request) []check {
	avoided := a.avoided(r)
	checks := slices.Concat(a.eligibility(r), serviceChecks(r), []check{
		{events.CheckBooked, "", func(n *node) bool { return a.meetsBooking(r, n) }},
		{events.CheckWindow, "", func(n *node) bool { return a.meetsWindow(r, n) }},
		{events.CheckFailedHere, "", func(n *node) bool { return slices.Contains(avoided, n.Node) }},
	})
	for _, attribute := range r.attributes() {
		checks = append(checks, check{events.CheckSpread, attribute, func(n *node) bool {
			return r.anyOn(attribute, func(c events.Constraint) bool { return c.Limit > 0 && exceedsSpread(c, n, nodesUnder(a.ofApp(r))) })
		}})
	}
	for _, attribute := range r.sameAttributes() {
		checks = append(checks, check{events.CheckSame, attribute, func(n *node) bool {
			return len(n.values(attribute)) > 0 && len(joinable(n, attribute, a.ownNodes(r))) == 0
		}})
	}
	return checks
}

func (a *Allocator) roomChecks(r *request) (checks []check) {
	for _, name := range r.Resources.Names() {
		checks = append(checks, check{events.CheckInsufficient, name, func(n *node) bool { return a.blocksOn(n)(name) && r.Resources[name] > n.room(name) }})
	}
	return checks
}

// hardChecks returns all checks but the soft waits, in the order that reasons are given.
func (a *Allocator) hardChecks(r *request) []check {
	reserved := check{events.CheckReserved, "", func(n *node) bool { return a.delaysClaim(r, n, 1) }}
	return slices.Concat(a.standingChecks(r), a.roomChecks(r), []check{reserved})
}

func (a *Allocator) softChecks(r *request) []check {
	reach, remoteness := a.reach(r), a.remoteness(r)
	return []check{
		{events.CheckLocality, "", func(n *node) bool { return remoteness(n) > reach }},
		{events.CheckBorrowWait, "", func(n *node) bool { return a.borrows(r, n.Partition) && a.waitsToBorrow(r) }},
	}
}

func (a *Allocator) allChecks(r *request) []check { return append(a.hardChecks(r), a.softChecks(r)...) }

// attributes returns those that are constrained, each once.
func (r *request) attributes() (names []string) {
	for _, c := range r.Constraints {
		if !slices.Contains(names, c.Attribute) {
			names = append(names, c.Attribute)
		}
	}
	return names
}

func (r *request) anyOn(attribute string, holds func(events.Constraint) bool) bool {
	return slices.ContainsFunc(r.Constraints, func(c events.Constraint) bool { return c.Attribute == attribute && holds(c) })
}

// exceedsSpread reports whether one more allocation on a node would pass a limit, given the node of each that there is.
func exceedsSpread(c events.Constraint, n *node, taken []*node) bool {
	return c.Limit > 0 && slices.ContainsFunc(n.values(c.Attribute), func(value string) bool {
		return len(filter(taken, func(other *node) bool { return slices.Contains(other.values(c.Attribute), value) })) >= c.Limit
	})
}

func nodesUnder(allocations []*allocation) (nodes []*node) {
	for _, x := range allocations {
		nodes = append(nodes, x.node)
	}
	return nodes
}

// seats counts the allocations of a request that a node has room for.
func (a *Allocator) seats(r *request, n *node) int {
	seats := math.MaxInt
	for _, name := range filter(r.Resources.Names(), a.blocksOn(n)) {
		seats = min(seats, n.seats(name, r.Resources[name]))
	}
	return seats
}

// seats counts the asks of one resource that there is room for.
func (n *node) seats(name string, ask amount) int {
	seats := max(0, n.Resources[name]-usedOf(n.running, name)) / ask
	if name == events.GPU {
		each, usable := min(ask, events.Unit), amount(0)
		for _, free := range n.freeOnDevices() {
			usable += roundDown(max(0, free), each)
		}
		seats = min(seats, usable/ask)
	}
	return int(seats)
}

// lackOnlyRoom returns the nodes of a partition that would take a request once other work had gone.
func (a *Allocator) lackOnlyRoom(r *request, partition string) []*node {
	checks := append(a.standingChecks(r), a.softChecks(r)...)
	return filter(a.nodesOf(partition), func(n *node) bool { return !a.tooSmall(r, n) && passes(n, checks) })
}

// shortfall sums, in fixed point, what a node lacks of each need, over that need.
func (a *Allocator) shortfall(r *request, n *node) (sum amount) {
	for _, name := range filter(r.Resources.Names(), a.blocksOn(n)) {
		need := r.Resources[name]
		sum += floor(1<<56, max(0, need-n.room(name)), need)
	}
	return sum
}

func (a *Allocator) tooSmall(r *request, n *node) bool {
	for name, ask := range r.Resources {
		if a.blocksOn(n)(name) && ask > n.Resources[name] {
			return true
		}
	}
	return false
}

// couldHold returns those of some nodes that could take a request if they were empty.
func (a *Allocator) couldHold(r *request, nodes []*node) []*node {
	eligibility := a.eligibility(r)
	return filter(nodes, func(n *node) bool { return passes(n, eligibility) && !a.tooSmall(r, n) })
}

// How far a node is from the places that a request prefers.
const (
	onHost = iota
	inRack
	elsewhere
)

func (a *Allocator) remoteness(r *request) func(*node) int {
	prefer := cmp.Or(r.Prefer, &events.Preference{})
	racks := slices.Clone(prefer.Racks)
	for _, host := range prefer.Hosts {
		if n := a.findNode(host); n != nil && n.live {
			racks = append(racks, n.values(events.RackAttribute)...)
		}
	}
	return func(n *node) int {
		switch {
		case slices.Contains(prefer.Hosts, n.Node):
			return onHost
		case overlap(racks, n.values(events.RackAttribute)):
			return inRack
		}
		return elsewhere
	}
}

// reachByTime returns how far a request will go, for how long it has waited.
func (a *Allocator) reachByTime(r *request) int {
	if r.Prefer == nil {
		return elsewhere
	}
	wait := *a.config.LocalityWait
	waitsOver := one(a.now >= r.waitingSince.Add(wait)) + one(a.now >= r.waitingSince.Add(2*wait))
	return min(one(len(r.Prefer.Hosts) == 0)+waitsOver, elsewhere)
}

// reach is at least as far as it takes to find nodes that could hold the request, and all of a gang.
func (a *Allocator) reach(r *request) int {
	reach, remoteness := a.reachByTime(r), a.remoteness(r)
	for ; reach < elsewhere; reach++ {
		seats := 0
		for _, n := range a.couldHold(r, a.liveNodes()) {
			seats += one(remoteness(n) <= reach) * min(r.unit(), a.seats(r, n.asNew()))
		}
		if seats >= r.unit() {
			break
		}
	}
	return reach
}

func (a *Allocator) borrows(r *request, partition string) bool {
	return r.Partition == events.DefaultPartition && a.isShared(partition)
}

func (a *Allocator) waitsToBorrow(r *request) bool {
	return len(a.partitionsFor(r)) > 1 && a.now < r.waitingSince.Add(*a.config.BorrowWait)
}

// partitionsFor returns a request's own partition, then those that it may borrow.
func (a *Allocator) partitionsFor(r *request) []string {
	if r.Partition != events.DefaultPartition {
		return []string{r.Partition}
	}
	return append([]string{r.Partition}, distinct(a.config.SharedPartitions)...)
}

func (a *Allocator) everFits(r *request) bool {
	return slices.ContainsFunc(a.partitionsFor(r), func(partition string) bool { return a.everFitsOn(r, partition) })
}

func (a *Allocator) everFitsOn(r *request, partition string) bool {
	for _, q := range a.queue(r.Queue).lineage() {
		for name, ask := range r.Resources {
			if ask*amount(r.unit()) > max(a.limitOf(q, partition, name), a.limitAt(q, partition, name, capacity(a.nodesOf(partition))[name])) {
				return false
			}
		}
	}
	return a.seatsIfEmpty(r, partition) == r.unit()
}
