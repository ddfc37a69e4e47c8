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
	r     *state.Request
	shape *state.Shape
	probe *fit.Probe
	tally *rules.SpreadTally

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

	// metTurn and hadNoRight say why it could go no further.
	metTurn, hadNoRight bool
}

// taking is a victim, and what the request wanted when it took it.
type taking struct {
	*victim
	want *rules.Want
}

func (p *Planner) newDraft(r *state.Request) *draft {
	d := &draft{
		Planner: p, r: r, shape: p.s.Shape(r.Shape), probe: p.fit.Probe(r), trust: !r.Trusted,
		usage: map[state.NodeID]*state.Usage{}, change: map[state.AccountID]resource.Vector{},
		gone: map[state.AllocationID]bool{}, freed: map[state.AccountID]resource.Vector{}, seatedOn: map[state.NodeID]int{},
	}
	d.tally = d.probe.Tally()
	return d
}

// finish has the searches look again at the nodes that the draft's seats and victims changed, or ruled out.
func (d *draft) finish() {
	for _, node := range d.seats {
		d.noteChange(node)
	}
	for _, t := range d.taken {
		d.noteVictim(t.victim)
	}
	if len(d.seats) > 0 {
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
func (d *draft) seatEach(budget int) {
	for len(d.seats) == 0 || len(d.seats) < min(d.r.Pending(), mostMembers) && d.Work < budget && d.limitsAllowMore() {
		o := d.cheapest()
		if o == nil || !d.justifies(o.isRight()) {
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
	return d.fit.Cluster.OnlyMaxesStop(d.r, d.r.Account)
}

func (d *draft) justifies(isRight bool) bool {
	d.hadNoRight = !isRight && !d.hasRight()
	return !d.hadNoRight
}

// seatGang seats every member where it is cheapest, and reports whether it could.
func (d *draft) seatGang() bool {
	return d.seatAll(func(int) *offer { return d.cheapest() })
}

// seatGangAsArranged is for a gang whose constraints the cheapest nodes do not meet.
func (d *draft) seatGangAsArranged() {
	if nodes := d.arrange(true); nodes != nil {
		d.seatAll(func(member int) *offer {
			d.updatedSearch()
			o, _ := d.offerOn(nodes[member])
			return o
		})
	}
}

// orWithoutVictims returns another draft for a gang, if this finished one has victims and some arrangement needs none.
// The cheapest node for the first member may have led away from that.
func (d *draft) orWithoutVictims() *draft {
	if !d.r.Gang || !d.shape.NeedsArranging() || !slices.ContainsFunc(d.taken, func(t taking) bool { return !t.trusted }) {
		return d
	}
	other := d.newDraft(d.r)
	defer other.finish()
	for _, n := range other.arrange(false) {
		other.updatedSearch()
		o, _ := other.offerOn(n)
		if o == nil || o.loss > 0 {
			break
		}
		other.accept(o)
	}
	if len(other.seats) < d.r.GangSize() {
		return d
	}
	other.spare()
	return other
}

// arrange returns a node for each member of the gang that meets its constraints, or nil.
func (d *draft) arrange(withVictims bool) (nodes []*state.Node) {
	var offers []rules.Offer
	d.promising(func(b *bound) (keep, more bool) {
		if seats := d.mostSeatsOn(b.node, withVictims); seats > 0 {
			offers = append(offers, rules.Offer{Node: b.node, Seats: seats})
		}
		return true, withVictims || b.loss == 0
	})
	taken, result := d.probe.Seat(offers)
	if result != rules.Seated {
		return nil
	}
	for _, place := range taken {
		nodes = append(nodes, slices.Repeat([]*state.Node{place.Node}, place.Seats)...)
	}
	return nodes
}

// mostSeatsOn counts the members that a node would have room for, without the work that is trusted to end, and perhaps all that might be taken.
func (d *draft) mostSeatsOn(n *state.Node, withVictims bool) int {
	victims := d.victimsOn(n, d.trust)
	usage, takeable := victims.usage, map[*state.Request]bool{}
	for _, v := range victims.all {
		if goes := (withVictims || v.trusted) && d.mightTake(v); v.gang {
			takeable[v.request] = goes
		} else if goes {
			usage.Add(v.ask, d.s.Allocation(v.first).GPUs, -1)
		}
	}
	for id := range d.s.OnNode(n) {
		if a := d.s.Allocation(id); takeable[d.s.Request(a.Request)] {
			usage.Add(d.s.AskOf(a), a.GPUs, -1)
		}
	}
	d.Work += len(victims.all)
	return min(d.r.GangSize(), d.s.Seats(d.shape, n, &usage))
}

// seatAll seats a gang by some choice of offers. The gang needs a right for one of its members.
func (d *draft) seatAll(choose func(member int) *offer) bool {
	isRight := false
	for member := range d.r.GangSize() {
		o := choose(member)
		if o == nil {
			return false
		}
		isRight = isRight || o.isRight()
		if member == d.r.GangSize()-1 && !d.justifies(isRight) {
			return false
		}
		d.accept(o)
	}
	return true
}

func (d *draft) accept(o *offer) {
	for _, t := range o.takings {
		d.setGone(t.victim, true)
		d.noteVictim(t.victim)
	}
	d.usageOn(o.node).Place(o.node, &d.shape.Ask, 1)
	d.charge(d.r.Account, &d.shape.Ask, 1)
	d.tally.Admit(o.node, 1)
	d.taken, d.seats = append(d.taken, o.takings...), append(d.seats, o.node.ID)
	d.seatedOn[o.node.ID]++
	d.noteChange(o.node.ID)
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
		d.charge(d.s.UserAccount(a.UserAccount).Account, v.ask, times)
	}
	if !v.trusted {
		for id := d.meeting(v); d.s.Account(id).Parent != 0; id = d.s.Account(id).Parent {
			d.freed[id] = d.freed[id].Plus(v.ask, -times*v.members)
		}
	}
}

// meeting returns the lowest account that holds both the request and a victim.
func (d *draft) meeting(v *victim) state.AccountID {
	id := d.r.Account
	for d.s.Account(id).Parent != 0 && !d.s.IsUnder(v.leaf, id) {
		id = d.s.Account(id).Parent
	}
	return id
}

// nearness counts the queues below the root that hold both the request and a victim.
func (d *draft) nearness(v *victim) (queues int) {
	for id := d.meeting(v); d.s.Account(id).Parent != 0; id = d.s.Account(id).Parent {
		queues++
	}
	return queues
}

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
			plan.Deadline = max(plan.Deadline, d.s.Now.Add(*d.s.Policy.Preemption.Grace))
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
