package allocator

import (
	"github.com/allot/allot/allocator/preempt"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// explainContention adds a waiting request's most senior claim, the claims in its way, and what preemption can do for it.
func (a *Allocator) explainContention(why *events.Why, r *state.Request) {
	if len(r.Claims) > 0 {
		why.Reservation = new(a.claimView(r.Claims[0]))
	}
	if a.s.ClaimCount() > 0 {
		inTheWay := a.fit.Probe(r).ClaimsInTheWay()
		for _, id := range inTheWay[:min(len(inTheWay), mostInTheWay)] {
			why.ReservedBy = append(why.ReservedBy, a.claimView(id))
		}
	}
	if a.s.Policy.Preemption.Enabled && !r.IsHeld() {
		why.Preemption = a.explainPreemption(r)
	}
}

func (a *Allocator) claimView(id state.ClaimID) events.ReservationView {
	shown := *a.s.Claim(id)
	view := events.ReservationView{NodeCount: len(shown.Spots), Since: shown.Since, ExpectedStart: shown.Deadline}
	shown.Spots = shown.Spots[:min(len(shown.Spots), mostListed)]
	view.Reservation = a.s.DescribeClaim(&shown).Reservation
	if begin := a.fit.Claims.Begin(id); shown.Kind != state.Clearing && begin < state.Never {
		view.ExpectedStart = begin
	}
	return view
}

// explainPreemption says what preemption would do for a request, or why it cannot help.
func (a *Allocator) explainPreemption(r *state.Request) *events.PreemptionOutlook {
	plan, prospect := preempt.NewPlanner(a.s, a.fit).Plan(r, 2*planningBudget)
	outlook := &events.PreemptionOutlook{Prospect: prospect}
	if prospect == events.ProspectPlanned {
		outlook.At, outlook.Victims = a.mayPreemptAt(r), len(plan.Victims)
	}
	if credit := rules.CreditOf(a.s, r); credit.Most() > 0 && a.fit.EverFitsOn(r, r.Account) {
		outlook.Turn = &events.TurnOutlook{Earned: state.Span(credit.Earned(a.s.Now)), Needs: state.Span(rules.LeastTurn(a.s, r))}
		if at := credit.TurnComesAt(a.s, r, a.s.Now); at < state.Never {
			outlook.Turn.EarnedAt = at
		}
	}
	return outlook
}
