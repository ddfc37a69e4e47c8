// Package preempt works out which work to stop so that a request can start.
//
// A draft seats the request's allocations one at a time, each where that loses the least work. Since that can miss the best for
// all of them, the planner makes a few drafts by different approaches, and keeps the one that seats the most with the least loss.
//
// It looks at the cluster as it will be once stopping work has gone and every clearing is in use, and ignores reservations that
// are not on a turn. It decides nothing.
package preempt

import (
	"maps"
	"slices"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/index/fit"
	"github.com/allot/allot/allocator/index/order"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// mostMembers bounds the allocations of a request, other than a gang, that one plan clears room for.
const mostMembers = 1024

// warningWork is the work of telling one victim to stop.
const warningWork = 64

// Plan is a way to make room.
type Plan struct {
	Spots []state.Spot
	// Victims are in the order that they were chosen, with all the members of a gang. There are none if work
	// that ends anyway will make the room, or if only reservations are in the way.
	Victims []state.AllocationID
	// Deadline is when the room should be free. Trusts is true if that counts on work which has not been told to stop.
	Deadline events.Time
	Trusts   bool
}

// Planner plans while no allocation starts or ends. It must be told of each plan that is carried out.
type Planner struct {
	s     *state.State
	fit   *fit.Index
	order *order.Index
	// Work counts the steps that plans have taken. It depends on the state alone.
	Work int
	// improving counts the steps that were spent on requests which already had a plan.
	improving int
	// Next is when more work will be expected to end within the grace, or 0. A plan that failed may then succeed.
	Next events.Time
	// These are for explanations, which ask what a plan could do if it might stop work on a turn, or work that is not preemptible.
	IgnoresTurns, IgnoresExemptions bool
	// sparesOwnLeaf is set while priority gives no right. See priority.go.
	sparesOwnLeaf bool

	listings *Listings
	onNode   flat.Column[state.NodeID, [2]*nodeVictims]
	underMax flat.Column[state.AccountID, [2]*victimOrders]
	// warned has the victims of the plans that were carried out.
	warned   map[state.AllocationID]bool
	searches map[searchKey]*search
	// round rises whenever the planner turns to another leaf.
	round int
	// changed logs the nodes that plans have changed, and changedAt has the length of the log after each node's last entry.
	changed   []state.NodeID
	changedAt flat.Column[state.NodeID, int]

	debtors debtors
	// takeable is scratch space.
	takeable []*victim
}

// NewPlanner returns a planner for the present state.
func NewPlanner(s *state.State, nodes *fit.Index, waiting *order.Index) *Planner {
	return &Planner{s: s, fit: nodes, order: waiting, listings: &Listings{}, warned: map[state.AllocationID]bool{}, searches: map[searchKey]*search{}}
}

// Keep makes the planner use listings that outlast it. Only one planner may use them at a time.
func (p *Planner) Keep(listings *Listings) { p.listings = listings }

// Plan makes room for as many of a request's allocations as it can, and stops adding more once Work reaches the budget.
// The prospect says why it could make none.
func (p *Planner) Plan(r *state.Request, budget int) (Plan, events.Prospect) {
	p.Work += lookWork
	switch {
	case !p.fit.EverFitsOn(r, r.Account):
		return Plan{}, events.ProspectNeverFits
	case !p.limitsLetClear(r):
		return Plan{}, events.ProspectLimit
	case !p.mightTakeAnything(r):
		return Plan{}, p.whyNothingToTake(r)
	}
	switch c := p.chooseLasting(r, budget); {
	case c.best != nil:
		return p.inOrder(r, c.best.result()), events.ProspectPlanned
	case c.withheldPriority:
		return Plan{}, events.ProspectWouldOwe
	case c.metTurn:
		return Plan{}, events.ProspectBehindTurn
	case len(c.denied) > 0 && p.s.Account(p.s.PartitionOf(r).Root).Stopping.Overlaps(&c.blank.shape.Ask):
		return Plan{}, events.ProspectAlreadyEnding
	case len(c.denied) > 0 || !c.blank.search.sawVictim:
		return Plan{}, p.whyNothingToTake(r)
	}
	return Plan{}, events.ProspectNotEnough
}

func (p *Planner) limitsLetClear(r *state.Request) bool {
	if rules.InStrictLeaf(p.s, r) {
		p.Work += int(p.s.Account(r.Account).HeldCount) / 4
	}
	return p.fit.Cluster.MayClear(r)
}

// inOrder keeps the room of a request that is behind the head of a strict leaf until the head's is due.
func (p *Planner) inOrder(r *state.Request, plan Plan) Plan {
	if rules.InStrictLeaf(p.s, r) && !p.fit.Cluster.OnlyMaxesStop(r, r.Account) {
		plan.Deadline = max(plan.Deadline, p.s.Now.Add(*p.s.Policy.Preemption.Grace))
	}
	return plan
}

func (p *Planner) whyNothingToTake(r *state.Request) events.Prospect {
	g, amount := rules.Guarantees{State: p.s}, resource.Vector{}.Plus(&p.s.Shape(r.Shape).Ask, int64(r.GangSize()))
	for id := r.Account; p.s.Account(id).Parent != 0; id = p.s.Account(id).Parent {
		if g.StaysWithin(id, &rules.Want{Amount: amount, Lacking: amount}) {
			return events.ProspectNothingToTake
		}
	}
	return events.ProspectOverGuarantee
}

// CarriedOut notes that a plan's clearing has been made, and its victims told to stop.
func (p *Planner) CarriedOut(r *state.Request, plan *Plan) {
	p.Work += warningWork * len(plan.Victims)
	for _, spot := range plan.Spots {
		p.forget(spot.Node)
	}
	for _, id := range plan.Victims {
		p.forget(p.s.Allocation(id).Node)
		p.warned[id] = true
	}
	p.debtors.add(p.s, r.Account)
	// Victims inside the request's own branch may have brought that within its guarantee.
	top := rules.Guarantees{State: p.s}.Branch(r.Account, p.s.PartitionOf(r).Root)
	if slices.ContainsFunc(plan.Victims, func(id state.AllocationID) bool {
		return p.s.IsUnder(p.s.UserAccount(p.s.Allocation(id).UserAccount).Account, top)
	}) {
		maps.DeleteFunc(p.searches, func(_ searchKey, s *search) bool { return s.leftOutDebtor(p.s) })
		p.debtors.owed = true
	}
}

func (p *Planner) forget(node state.NodeID) {
	*p.onNode.At(node) = [2]*nodeVictims{}
	p.noteChange(node)
}

func (p *Planner) noteChange(node state.NodeID) {
	p.changed = append(p.changed, node)
	*p.changedAt.At(node) = len(p.changed)
}
