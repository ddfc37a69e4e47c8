package allocator

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// explainContention adds a waiting request's most senior claim, the claims in its way, and what preemption can do for it.
func (a *Allocator) explainContention(why *events.Why, r *state.Request) {
	if len(r.Claims) > 0 {
		why.Reservation = new(a.claimView(r.Claims[0]))
	}
	var inTheWay []state.ClaimID
	if a.s.ClaimCount() > 0 {
		inTheWay = a.fit.Probe(r).ClaimsInTheWay()
	}
	for _, id := range inTheWay[:min(len(inTheWay), mostInTheWay)] {
		why.ReservedBy = append(why.ReservedBy, a.claimView(id))
	}
	if a.s.Policy.Preemption.Enabled && !r.IsHeld() {
		why.Preemption = a.explainPreemption(r, inTheWay)
	}
}

func (a *Allocator) claimView(id state.ClaimID) events.ReservationView {
	shown := *a.s.Claim(id)
	view := events.ReservationView{NodeCount: len(shown.Spots), Since: shown.Since, ExpectedStart: shown.Deadline}
	for _, spot := range shown.Spots {
		view.MemberCount += spot.Members
	}
	shown.Spots = shown.Spots[:min(len(shown.Spots), mostListed)]
	view.Reservation = a.s.DescribeClaim(&shown).Reservation
	if begin := max(a.fit.Claims.Begin(id), a.fit.Claims.HeadroomAt(a.s.Request(shown.Owner), shown.Account, nil)); shown.Kind != state.Clearing && begin < state.Never {
		view.ExpectedStart = begin
	}
	return view
}
