package preempt

import (
	"slices"

	"github.com/allot/allot/allocator/index/fit"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
)

// mostCompared is how many nodes that would do are compared, for one allocation.
const mostCompared = 32

// draft is a plan that is being made. Its trial supposes that the victims have gone and the members have started.
type draft struct {
	*Planner
	id    state.RequestID
	r     *state.Request
	ask   *resource.Vector
	probe *fit.Probe
	trial *fit.Trial

	// leaves has those with work on the partition, the last to be served first.
	leaves   []state.AccountID
	leafRank map[state.AccountID]int
	// metHeldRoom is set once a node was passed over because it is being cleared for another request.
	metHeldRoom bool
	// firstOn has, for each node that has had a member, its index in nodes. A rewind may have made that stale.
	firstOn map[state.NodeID]int
	right   right

	progress
}

// progress is the part of a draft that goes back with its trial.
type progress struct {
	nodes []state.NodeID
	taken []victim
	// unseated counts the members that must yet be seated for the rest to be of use.
	unseated int
	// levels is how many queues, from the request's leaf upwards, must stay within their guarantees for the victims taken.
	levels int
}

// outcome is how an attempt on one node went.
type outcome int

const (
	seated outcome = iota
	noRoom
	// usedUpExcess is no room, because a queue was down to its guarantee before there was.
	usedUpExcess
	// overMax does not depend on the node, so no other need be tried.
	overMax
)

// mark returns a function that takes the draft back to where it is now.
func (d *draft) mark() (rewind func()) {
	before, length := d.progress, d.trial.Len()
	return func() {
		d.Work += d.trial.Len() - length
		d.trial.Rewind(length)
		d.progress = before
	}
}

// seatOne makes room for one more allocation, on the node whose most valued victim is the least so.
func (d *draft) seatOne() bool {
	if node := d.probe.BestUnreserved(); node != 0 {
		rewind := d.mark()
		if d.seatOn(node) == seated {
			return true
		}
		rewind()
	}
	best := d.cheapestNode()
	return best != 0 && d.seatOn(best) == seated
}

func (d *draft) cheapestNode() (best state.NodeID) {
	var dearest victim // of best's
	tried, compared := map[state.NodeID]bool{}, 0
	for v := range d.victims() {
		if best != 0 && (d.compare(v, dearest) >= 0 || compared == mostCompared) {
			break
		}
		for _, node := range d.nodesOf(v) {
			if tried[node] {
				continue
			}
			tried[node] = true
			switch cost, result := d.price(node, v); {
			case result == overMax:
				return best
			case result != seated:
			case best == 0 || d.compare(cost, dearest) < 0:
				best, dearest = node, cost
				fallthrough
			default:
				compared = min(compared+1, mostCompared)
			}
		}
	}
	return best
}

// price tries a node, and returns the most valued victim that it would cost, or least if it costs none.
func (d *draft) price(node state.NodeID, least victim) (victim, outcome) {
	defer d.mark()()
	from := len(d.taken)
	result := d.seatOn(node)
	if result != seated || len(d.taken) == from {
		return least, result
	}
	return slices.MaxFunc(d.taken[from:], d.compare), result
}

// seatOn makes room on a node and under the maxes, and seats a member. The caller rewinds a failure.
func (d *draft) seatOn(node state.NodeID) outcome {
	d.Work++
	n, from := d.s.Node(node), len(d.taken)
	if !d.probe.LacksOnlyRoom(n) {
		return noRoom
	}
	if n.ReservedFor != 0 && !d.takeIfAllowed(d.reservationOf(n.ReservedFor)) {
		d.metHeldRoom = d.metHeldRoom || d.s.Request(n.ReservedFor).IsHeld()
		return noRoom
	}
	rewind := d.mark()
	result := d.clear(n, false)
	if result == usedUpExcess {
		rewind()
		result = d.clear(n, true)
	}
	if result != seated {
		return result
	}
	d.trial.Grant(d.r, node)
	if !d.uses(node) {
		d.firstOn[node] = len(d.nodes)
	}
	d.nodes, d.unseated = append(d.nodes, node), d.unseated-1
	if !d.clearMaxes() {
		return overMax
	}
	d.spare(from)
	if !d.staysWithin(d.levels) {
		return noRoom
	}
	return seated
}

// uses reports whether a member is seated on a node.
func (d *draft) uses(node state.NodeID) bool {
	i, ever := d.firstOn[node]
	return ever && i < len(d.nodes) && d.nodes[i] == node
}

// clear takes victims on a node, in order, until there is room. Only a queue's
// last victim may take it below its guarantee; if that came too soon, a
// thrifty second attempt keeps each queue's last for one that finishes the job.
func (d *draft) clear(n *state.Node, thrifty bool) outcome {
	result := noRoom
	// A victim in a sibling queue can bring their parent within its guarantee, and so give it a right to others.
	for before := -1; before != len(d.taken); {
		before = len(d.taken)
		for _, v := range d.victimsOn(n) {
			if d.probe.Lacks(n, d.askOf(v)) && !d.isGone(v) && !d.takeFor(n, v, thrifty) {
				result = usedUpExcess
			}
		}
	}
	if d.probe.HasRoom(n) {
		return seated
	}
	return result
}

// takeFor takes a victim for room on a node, and reports whether it had the right to.
func (d *draft) takeFor(n *state.Node, v victim, thrifty bool) bool {
	rewind := d.mark()
	if !d.takeIfAllowed(v) {
		return false
	}
	if _, more := d.mayTakeFrom(v); thrifty && !more && !d.probe.HasRoom(n) {
		rewind()
	}
	return true
}

// clearMaxes takes victims anywhere, in order, until no queue is past its max.
func (d *draft) clearMaxes() bool {
	exceeded := d.fit.Cluster.ExceededMaxes(d.r)
	if len(exceeded) == 0 {
		return true
	}
	for v := range d.victims() {
		if d.fit.Cluster.CountsAgainst(exceeded, v.account, d.askOf(v)) && d.takeIfAllowed(v) {
			exceeded = d.fit.Cluster.ExceededMaxes(d.r)
			if len(exceeded) == 0 {
				return true
			}
		}
	}
	return false
}

func (d *draft) takeIfAllowed(v victim) bool {
	levels, allowed := d.mayTakeFrom(v)
	if allowed {
		d.setGone(v, true)
		d.taken, d.levels = append(d.taken, v), max(d.levels, levels)
	}
	return allowed
}

// spare gives back, the most valued first, each victim from an index on that the plan can do without.
func (d *draft) spare(from int) {
	for i := len(d.taken) - 1; i >= from; i-- {
		v, length := d.taken[i], d.trial.Len()
		if v.reservation != nil && slices.ContainsFunc(d.nodesOf(v), d.uses) {
			continue
		}
		d.setGone(v, false)
		overcommitted := slices.ContainsFunc(d.nodesOf(v), func(node state.NodeID) bool { return d.uses(node) && d.probe.Overcommitted(d.s.Node(node)) })
		if overcommitted || len(d.fit.Cluster.ExceededMaxes(d.r)) > 0 || !d.staysWithin(d.levels) {
			d.trial.Rewind(length)
		} else {
			d.taken = slices.Delete(d.taken, i, i+1)
		}
	}
}
