package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/preempt"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// explainPreemption says what preemption would do for a request, or why it cannot help.
func (a *Allocator) explainPreemption(r *state.Request, inTheWay []state.ClaimID) *events.PreemptionOutlook {
	plan, prospect := preempt.NewPlanner(a.s, a.fit, a.order).Plan(r, 2*planningBudget)
	outlook := &events.PreemptionOutlook{Prospect: prospect, Turn: a.turnOutlook(r)}
	switch prospect {
	case events.ProspectPlanned:
		outlook.At, outlook.Victims, outlook.Within = a.mayPreemptAt(r), len(plan.Victims), state.Span(max(0, plan.Deadline-a.s.Now))
	case events.ProspectBehindTurn:
		a.blameTurns(outlook, r, inTheWay)
	}
	if lacksVictims(outlook.Prospect) && a.runsExemptWork(a.s.PartitionOf(r).Root) {
		a.blameExemptions(outlook, r)
	}
	outlook.Behind = outlook.Behind[:min(len(outlook.Behind), mostInTheWay)]
	return outlook
}

func (a *Allocator) turnOutlook(r *state.Request) *events.TurnOutlook {
	credit := rules.CreditOf(a.s, r)
	if credit.Most() == 0 || !a.fit.EverFitsOn(r, r.Account) {
		return nil
	}
	turn := &events.TurnOutlook{Earned: state.Span(credit.Earned(a.s.Now)), Needs: state.Span(rules.LeastTurn(a.s, r))}
	if at := credit.TurnComesAt(a.s, r, a.s.Now); at < state.Never {
		turn.EarnedAt = at
	}
	return turn
}

func lacksVictims(p events.Prospect) bool {
	return p == events.ProspectOverGuarantee || p == events.ProspectNothingToTake || p == events.ProspectNotEnough
}

// runsExemptWork reports whether work that is not preemptible runs in or under an account.
func (a *Allocator) runsExemptWork(id state.AccountID) bool {
	account := a.s.Account(id)
	if account.Running == 0 {
		return false
	}
	for child := range a.s.Children(account) {
		if a.runsExemptWork(child) {
			return true
		}
	}
	policy := a.s.Queue(account.Queue).Policy
	return policy.IsLeaf() && !*policy.Preemptible
}

// blameTurns names the turns in a request's way. The planner blames any turn that it meets, so
// if the request could not preempt without them either, the prospect becomes the reason for that.
func (a *Allocator) blameTurns(outlook *events.PreemptionOutlook, r *state.Request, inTheWay []state.ClaimID) {
	planner := preempt.NewPlanner(a.s, a.fit, a.order)
	planner.IgnoresTurns = true
	plan, prospect := planner.Plan(r, 0)
	outlook.Behind = append(a.runningTurns(r, plan.Victims), a.reservedTurns(inTheWay)...)
	if len(outlook.Behind) == 0 && lacksVictims(prospect) {
		outlook.Prospect = prospect
	}
}

// blameExemptions names the leaves whose work a plan would stop, if they were preemptible.
func (a *Allocator) blameExemptions(outlook *events.PreemptionOutlook, r *state.Request) {
	planner := preempt.NewPlanner(a.s, a.fit, a.order)
	planner.IgnoresTurns, planner.IgnoresExemptions = true, true
	plan, prospect := planner.Plan(r, 0)
	if lacksVictims(prospect) {
		outlook.Prospect = prospect
	}
	var leaves []string
	for _, id := range plan.Victims {
		if leaf := a.s.Leaf(a.s.Request(a.s.Allocation(id).Request)); !*leaf.Policy.Preemptible {
			leaves = append(leaves, leaf.Path)
		}
	}
	slices.Sort(leaves)
	leaves = slices.Compact(leaves)
	outlook.NotPreemptible, outlook.Behind = leaves[:min(len(leaves), mostListed)], a.runningTurns(r, plan.Victims)
}

// runningTurns returns the turns that protect any of some victims from a request.
func (a *Allocator) runningTurns(r *state.Request, victims []state.AllocationID) (turns []events.TurnView) {
	for _, id := range victims {
		victim := a.s.Allocation(id)
		owner := a.s.Request(victim.Request)
		turn := events.TurnView{Request: owner.ID, Running: true, Until: owner.Protection.Until}
		if a.s.IsProtected(victim) && owner.Account != r.Account && !slices.Contains(turns, turn) {
			turns = append(turns, turn)
		}
	}
	return turns
}

// reservedTurns returns the turns among some claims.
func (a *Allocator) reservedTurns(claims []state.ClaimID) (turns []events.TurnView) {
	for _, id := range claims {
		if c := a.s.Claim(id); c.Kind == state.Turn {
			owner := a.s.Request(c.Owner)
			turn := events.TurnView{Request: owner.ID}
			if begin := a.fit.Claims.Begin(id); begin < state.Never {
				turn.Until = begin + rules.CreditOf(a.s, owner).Earned(begin)
			}
			turns = append(turns, turn)
		}
	}
	return turns
}
