package preempt

import (
	"slices"

	"github.com/allot/allot/allocator/index/fit"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// draft is a plan that is being made. It keeps its own account of what it has taken and seated, and leaves the state alone.
type draft struct {
	*Planner
	approach
	r     *state.Request
	shape *state.Shape
	probe *fit.Probe
	tally *rules.SpreadTally
	// budget is the Work at which it settles for the seats that it can find quickly.
	budget int

	// trust is true if work that should soon end is counted on to. Dropped has the nodes that it has left out of its search.
	search  *search
	trust   bool
	dropped []state.NodeID

	usage  map[state.NodeID]*state.Usage
	change map[state.AccountID]resource.Vector
	gone   map[state.AllocationID]bool
	// freed has what the victims that will be told to stop hold, in each of the request's own queues.
	freed map[state.AccountID]resource.Vector
	// seats has the node of each member, and seatedOn counts them by node.
	seats    []state.NodeID
	seatedOn map[state.NodeID]int
	taken    []taking

	// last is the victim of the opening that counts as taken after the others.
	last *taking

	// losses has the loss of each seat's offer. Cost has the highest rank and time among the offers, and the loss of the finished plan.
	losses []int64
	cost   cost

	// metTurn and hadNoRight say why it could go no further. Overdrawn is true if the whole gang exceeds its right.
	metTurn, hadNoRight, overdrawn bool
}

// taking is a victim, and what the request wanted when it took it.
type taking struct {
	*victim
	want *rules.Want
}

func (p *Planner) newDraft(r *state.Request, a approach) *draft {
	d := &draft{
		Planner: p, approach: a, cost: cost{rank: passesNone}, r: r, shape: p.s.Shape(r.Shape), probe: p.fit.Probe(r), trust: !r.Trusted,
		usage: map[state.NodeID]*state.Usage{}, change: map[state.AccountID]resource.Vector{},
		gone: map[state.AllocationID]bool{}, freed: map[state.AccountID]resource.Vector{}, seatedOn: map[state.NodeID]int{},
	}
	d.tally = d.probe.Tally()
	if d.shape.Spreads {
		d.countClearings()
	}
	return d
}

// countClearings holds the room that is being cleared for the request's app against its limit constraints.
// Otherwise replicas would all clear the cheapest node, where only one can start.
func (d *draft) countClearings() {
	leaf := d.s.Account(d.r.Account)
	if leaf.HeldCount == 0 {
		return
	}
	d.Work += int(leaf.Claims) / 4
	for _, id := range d.s.ClaimsUnder(nil, leaf) {
		if c := d.s.Claim(id); c.Kind == state.Clearing && d.s.Request(c.Owner).App == d.r.App {
			for _, spot := range c.Spots {
				d.tally.CountOthers(d.s.Node(spot.Node), spot.Members)
			}
		}
	}
}

// make seats what it can, spares the victims that it can do without, and finishes.
func (d *draft) make(budget int) {
	d.budget = budget
	d.updatedSearch()
	d.open()
	if d.r.Gang {
		d.seatGang()
	} else {
		d.seatEach()
	}
	if d.isPlan() {
		d.spare()
	}
	for _, t := range d.taken {
		d.cost.loss = resource.Sum(d.cost.loss, t.loss)
	}
	d.finish()
}

func (d *draft) isPlan() bool { return len(d.seats) >= d.r.GangSize() && !d.overdrawn }

// stopped returns the victims that would be told to stop, in the order that they were taken.
func (d *draft) stopped() (victims []*victim) {
	for _, t := range d.taken {
		if !t.trusted {
			victims = append(victims, t.victim)
		}
	}
	return victims
}

// finish has the searches look again at the nodes that the draft's seats and victims changed, or ruled out.
func (d *draft) finish() {
	for _, node := range d.seats {
		d.noteChange(node)
	}
	for _, t := range d.taken {
		d.noteVictim(t.victim)
	}
	if len(d.seats)+len(d.avoided)+len(d.opening) > 0 {
		for _, node := range d.dropped {
			d.noteChange(node)
		}
	}
}

func (d *draft) noteVictim(v *victim) {
	for id := range d.allocationsOf(v) {
		d.noteChange(d.s.Allocation(id).Node)
	}
}

// seatEach seats the allocations of a request that is not a gang. Each needs a right of its own.
func (d *draft) seatEach() {
	for len(d.seats) == 0 || len(d.seats) < min(d.r.Wanted(), mostMembers) && d.Work < d.budget && d.limitsAllowMore() {
		o := d.cheapest()
		if o == nil || !d.justifies(o.isRight() || d.lastRightExtends()) {
			return
		}
		d.accept(o)
	}
}

// limitsAllowMore reports whether the user limit would let one more allocation start after those that are seated.
func (d *draft) limitsAllowMore() bool {
	if !d.s.Leaf(d.r).Policy.LimitsUsers() {
		return true
	}
	defer d.s.SupposeCharged(d.r, len(d.seats))()
	return d.fit.Cluster.MayClear(d.r)
}

func (d *draft) justifies(isRight bool) bool {
	d.hadNoRight = !isRight && len(d.seats) >= d.entitled && !d.hasRight()
	return !d.hadNoRight
}

func (d *draft) accept(o *offer) {
	for _, t := range o.takings {
		d.take(t)
	}
	d.usageOn(o.node).Place(o.node, &d.shape.Ask, 1)
	d.charge(d.r.Account, &d.shape.Ask, 1)
	d.tally.Admit(o.node, 1)
	d.seats, d.losses = append(d.seats, o.node.ID), append(d.losses, o.loss)
	d.cost.rank, d.cost.free = max(d.cost.rank, o.rank), max(d.cost.free, o.free)
	d.seatedOn[o.node.ID]++
	d.noteChange(o.node.ID)
}

// take keeps the victims in an order in which each owes its room.
func (d *draft) take(t taking) {
	beforeLast := d.last != nil && d.needsDebt(t.victim) && !d.owes(t.victim, t.want)
	d.setGone(t.victim, true)
	d.noteVictim(t.victim)
	d.taken = append(d.taken, t)
	if beforeLast {
		d.taken = append(slices.DeleteFunc(d.taken, func(other taking) bool { return other == *d.last }), *d.last)
	}
}

// peekUsage returns a node's usage in the draft, which must not be changed.
func (d *draft) peekUsage(n *state.Node) *state.Usage {
	if usage := d.usage[n.ID]; usage != nil {
		return usage
	}
	return &d.victimsOn(n, d.trust).usage
}

func (d *draft) usageOn(n *state.Node) *state.Usage {
	if d.usage[n.ID] == nil {
		d.usage[n.ID] = new(d.victimsOn(n, d.trust).usage)
	}
	return d.usage[n.ID]
}

func (d *draft) charge(leaf state.AccountID, ask *resource.Vector, times int64) {
	for id := leaf; d.s.Account(id).Parent != 0; id = d.s.Account(id).Parent {
		d.change[id] = d.change[id].Plus(ask, times)
	}
}

// setGone takes a victim or, if gone is false, gives it back.
func (d *draft) setGone(v *victim, gone bool) {
	times := int64(+1)
	if gone {
		times = -1
	}
	delete(d.gone, v.first)
	if gone {
		d.gone[v.first] = true
	}
	d.Work += int(v.members)
	for id := range d.allocationsOf(v) {
		a := d.s.Allocation(id)
		d.usageOn(d.s.Node(a.Node)).Add(v.ask, a.GPUs, times)
	}
	d.chargeVictim(v, times)
}

// chargeVictim counts a victim in its queues again or, if times is -1, takes it out.
func (d *draft) chargeVictim(v *victim, times int64) {
	d.charge(v.leaf, v.ask, times*v.members)
	if !v.trusted {
		for id := meeting(d.s, d.r.Account, v.leaf); d.s.Account(id).Parent != 0; id = d.s.Account(id).Parent {
			d.freed[id] = d.freed[id].Plus(v.ask, -times*v.members)
		}
	}
}

// meeting returns the lowest account that holds two leaves.
func meeting(s *state.State, leaf, other state.AccountID) state.AccountID {
	for s.Account(leaf).Parent != 0 && !s.IsUnder(other, leaf) {
		leaf = s.Account(leaf).Parent
	}
	return leaf
}

// nearness counts the queues below the root that hold both the request and a victim.
func (d *draft) nearness(v *victim) int { return int(d.search.relationTo(d.s, v.leaf).nearness) }

func (d *draft) guarantees() rules.Guarantees {
	return rules.Guarantees{State: d.s, Change: d.change, Freed: d.freed}
}

func (d *draft) result() Plan {
	plan := Plan{Spots: fit.SpotsOf(d.seats), Deadline: d.s.Now}
	for _, t := range d.taken {
		if t.trusted {
			plan.Trusts, plan.Deadline = true, max(plan.Deadline, t.trustedUntil())
		} else {
			plan.Victims = slices.AppendSeq(plan.Victims, d.allocationsOf(t.victim))
			plan.Deadline = max(plan.Deadline, d.s.Now.Add(d.s.GraceOf(d.s.Request(t.request))))
		}
	}
	for _, spot := range plan.Spots {
		plan.Deadline = max(plan.Deadline, d.victimsOn(d.s.Node(spot.Node), d.trust).stoppedBy)
	}
	for account := range d.fit.Cluster.ContestedMaxes(d.r, d.r.Account, len(d.seats)) {
		for id := range d.s.Stopping() {
			if a := d.s.Allocation(id); d.s.IsUnder(d.s.UserAccount(a.UserAccount).Account, account) {
				plan.Deadline = max(plan.Deadline, a.Deadline)
			}
		}
	}
	return plan
}
