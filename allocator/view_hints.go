package allocator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/allot/allot/allocator/index/fit"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// mostSmallerAsks is how many ways to ask for less are worth trying.
const mostSmallerAsks = 3

// FixHints has hints about what could be changed to help a waiting request. Only trying one shows whether it does.
type FixHints struct {
	// Request is the request as it is scheduled now.
	Request events.Accepted
	// SmallerAsks would fit now. The first gives up the least.
	SmallerAsks []events.Resources
	// Closed has the nodes that it could fit on, and that are wholly or partly closed to it. Those that lack the least come first.
	Closed []ClosedNode
	// Down has the nodes that are down and that it would fit with, as they were when they were up.
	Down []*events.NodeDescription
	// Grace is how long its work has to stop.
	Grace events.Duration
	// SmallestNode is the smallest node that it would fit on if that were empty, or nil.
	SmallestNode *events.NodeDescription
	// Queues are the other leaves that would admit it. Partitions are the others that have nodes, and that its leaf may name.
	Queues, Partitions []string
}

// ClosedNode is a node, with what closes it to a request.
type ClosedNode struct {
	*events.NodeDescription
	Closures []events.Closure
	// WindowsInTheWay and BookingsInTheWay have all that the request would run into, the earliest first.
	WindowsInTheWay  []events.Window
	BookingsInTheWay []events.BookingView
}

// FixHints returns the hints for a live request.
func (a *Allocator) FixHints(id events.RequestID) FixHints {
	r := a.s.Request(a.s.FindRequest(id))
	hints := FixHints{
		Request: a.s.Accepted(r), SmallerAsks: a.smallerAsks(r, mostSmallerAsks),
		Closed: a.closedNodes(r), Grace: a.s.GraceOf(r), SmallestNode: a.smallestNode(r),
	}
	if !a.fit.EverFits(r) {
		for _, down := range a.fit.AwaitedNodes(r) {
			hints.Down = append(hints.Down, down.AsUp.NodeDescription)
		}
	}
	hints.Queues = slices.DeleteFunc(slices.Clone(a.s.Policy.Leaves()), func(path string) bool { return !a.wouldAccept(path, &hints.Request) })
	hints.Partitions = slices.DeleteFunc(a.s.PartitionNames(), func(name string) bool {
		return name == hints.Request.Partition || !a.s.Leaf(r).Policy.MayName(name) || a.s.Partition(a.s.FindPartition(name)).Nodes == 0
	})
	return hints
}

// wouldAccept reports whether another leaf would take a request, and has the headroom for it.
func (a *Allocator) wouldAccept(path string, r *events.Accepted) bool {
	leaf := a.s.Policy.Lookup(path)
	if path == r.Queue || a.checkQueue(path, leaf, r.Request.User(), r) != nil {
		return false
	}
	partition := a.s.FindPartition(r.Partition)
	allowance := a.s.AllowanceIf(leaf, r.Partition, a.s.Partition(partition).Total)
	return hasHeadroom(a.s, &allowance, a.s.Account(a.s.FindAccount(a.s.FindQueue(path), partition)), r.Resources)
}

func hasHeadroom(s *state.State, allowance *state.Allowance, account *state.Account, ask events.Resources) bool {
	return !slices.ContainsFunc(ask.Names(), func(name string) bool {
		slot := s.Names.Slot(name)
		return s.Blocks(slot) && int64(ask[name]) > allowance.Max.At(slot)-account.Used.At(slot)
	})
}

// smallerAsks returns up to most reduced asks that fit now, on some node and under every max. Those
// that give up the least come first.
func (a *Allocator) smallerAsks(r *state.Request, most int) []events.Resources {
	type option struct {
		ask  resource.Vector
		loss int64
		node string
	}
	p, limit := a.fit.Probe(r), a.largestUnderMaxes(r)
	isAnothers := func(k state.NodeClaim) bool { return a.s.Request(a.s.Claim(k.Claim).Owner) != r }
	var options []option
	for id := range a.s.LiveNodes() {
		n := a.s.Node(id)
		if !p.Passes(^rules.RoomChecks, n) || n.PartitionID != p.Home || slices.ContainsFunc(n.Claims, isAnothers) {
			continue
		}
		if ask, loss := cutTo(p, &n.Room, &limit); loss > 0 {
			options = append(options, option{ask, loss, n.Node})
		}
	}
	slices.SortFunc(options, func(x, y option) int { return cmp.Or(cmp.Compare(x.loss, y.loss), strings.Compare(x.node, y.node)) })
	options = slices.CompactFunc(options, func(x, y option) bool { return x.loss == y.loss && x.ask.Bound() == y.ask.Bound() })
	var asks []events.Resources
	for _, o := range options[:min(len(options), most)] {
		ask := a.s.Names.Resources(&o.ask, &resource.Vector{})
		if !slices.ContainsFunc(asks, func(earlier events.Resources) bool { return maps.Equal(earlier, ask) }) {
			asks = append(asks, ask)
		}
	}
	return asks
}

// largestUnderMaxes returns the most of each need that the maxes leave for each allocation that starts at once.
func (a *Allocator) largestUnderMaxes(r *state.Request) resource.Vector {
	largest := a.s.Shape(r.Shape).Ask
	for _, limit := range a.fit.Cluster.Maxes(r) {
		if slot := a.s.Names.Slot(limit.Key); slot != resource.NoSlot {
			left := max(0, int64(limit.Limit.Quantity(limit.Key)-limit.Used.Quantity(limit.Key))) / int64(r.GangSize())
			largest.Set(slot, min(left, largest.At(slot)))
		}
	}
	return largest
}

// cutTo reduces the request's ask to fit two bounds, in amounts that a request may have. Loss is the sum of the fractions of each
// need that are given up, in fixed point. It is 0 if nothing is given up, or if all of some need would be.
func cutTo(p *fit.Probe, room, limit *resource.Vector) (ask resource.Vector, loss int64) {
	for _, need := range p.Shape.Needs {
		amount := min(need.Amount, room.At(need.Slot), limit.At(need.Slot))
		if amount < need.Amount {
			amount = resource.RoundDown(amount, int64(p.Cluster.Policy.MinAllocation[need.Name]))
			if events.CountsBytes(need.Name) {
				amount = resource.RoundDown(amount, int64(events.MiB))
			} else if need.Slot == resource.GPU && amount > resource.WholeDevice {
				amount = resource.RoundDown(amount, resource.WholeDevice)
			}
		}
		if amount == 0 {
			return resource.Vector{}, 0
		}
		ask, loss = ask.With(need.Slot, amount), loss+resource.Ratio{Num: need.Amount - amount, Den: need.Amount}.Ceil(1<<56)
	}
	return ask, loss
}

var closingChecks = rules.ChecksNamed(
	events.CheckMaintenance, events.CheckUnhealthy, events.CheckSetAside, events.CheckWindow, events.CheckBooked, events.CheckFailedHere)

func (a *Allocator) closedNodes(r *state.Request) (closed []ClosedNode) {
	p, shortfalls := a.fit.Probe(r), map[string]int64{}
	for id := range a.s.LiveNodes() {
		n := a.s.Node(id)
		c := ClosedNode{NodeDescription: n.NodeDescription, Closures: closuresOf(p, n)}
		if len(c.Closures) == 0 || !p.FitsIfEmpty(n) || !p.Passes(rules.BlockingChecks&^closingChecks, n) {
			continue
		}
		for _, w := range n.Windows {
			if p.RunsInto(&w) {
				c.WindowsInTheWay = append(c.WindowsInTheWay, w)
			}
		}
		for _, b := range a.s.BookingsOn(n.Node) {
			if p.IsKeptOutBy(b) {
				c.BookingsInTheWay = append(c.BookingsInTheWay, b.BookingView)
			}
		}
		closed, shortfalls[n.Node] = append(closed, c), p.Shortfall(n, 1)
	}
	slices.SortFunc(closed, func(x, y ClosedNode) int {
		return cmp.Or(cmp.Compare(shortfalls[x.Node], shortfalls[y.Node]), strings.Compare(x.Node, y.Node))
	})
	return closed
}

// smallestNode returns the smallest node of a request's own partition that it would fit on if that were empty, or nil.
// If the request has a same constraint, the node is in the group with the most room, where the fewest more would do.
func (a *Allocator) smallestNode(r *state.Request) *events.NodeDescription {
	p, same := a.fit.Probe(r), rules.ChecksNamed(events.CheckSame)
	var nodes []*state.Node
	groups, seats := map[*state.Node]string{}, map[string]int{}
	for id := range a.s.NodesFrom("") {
		if n := a.s.Node(id); n.PartitionID == p.Home && p.FitsIfEmpty(n) && p.Passes(same, n) {
			nodes, groups[n] = append(nodes, n), groupOf(n, p.Shape.Constraints)
			if !n.OutOfService {
				seats[groups[n]] += min(r.Pending(), a.s.Seats(p.Shape, n, &n.Usage))
			}
		}
	}
	if len(nodes) == 0 {
		return nil
	}
	size := func(n *state.Node) resource.Ratio { return resource.Largest(&n.Capacity, &a.s.Total) }
	return slices.MinFunc(nodes, func(x, y *state.Node) int {
		return cmp.Or(cmp.Compare(seats[groups[y]], seats[groups[x]]), size(x).Compare(size(y)))
	}).NodeDescription
}

// groupOf is equal for nodes that have the same values of the attributes of all same constraints.
func groupOf(n *state.Node, constraints []events.Constraint) (group string) {
	for _, c := range constraints {
		if c.Same {
			group += fmt.Sprintf("%q", n.Attributes[c.Attribute])
		}
	}
	return group
}
