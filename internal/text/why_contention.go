package text

import (
	"fmt"
	"strings"

	"github.com/allot/allot/events"
)

// writeContention describes the request's own reservation, the reservations that block it, and what preemption can do.
func (e explanation) writeContention(p *Page, now events.Time) {
	if own := e.Reservation; own != nil {
		p.field("reserved", fmt.Sprintf("%s, for the last %s", reservedRoom(own.Nodes, own.NodeCount), span(own.Since, now)))
	}
	p.field("kept for", Mapped(e.ReservedBy, func(v events.ReservationView) string {
		return fmt.Sprintf("%s: %s; it starts %s", v.Request, reservedRoom(v.Nodes, v.NodeCount), expectedStart(&v, now))
	})...)
	if e.Preemption != nil && e.Verdict != events.VerdictNeverFits && e.Verdict != events.VerdictDelayed {
		p.Linef("  preemption %s", e.prospect(now))
	}
	if e.Preemption != nil && e.Preemption.Turn != nil {
		p.field("turn", e.turn(now))
	}
}

// turn says how near the request is to a turn.
func (e explanation) turn(now events.Time) string {
	t := e.Preemption.Turn
	earned, needs := span(0, events.Time(0).Add(t.Earned)), span(0, events.Time(0).Add(t.Needs))
	switch {
	case e.Reservation != nil && e.Reservation.Turn:
		return "has come: once it starts, no other queue can preempt it for at least " + earned
	case t.EarnedAt == 0:
		return "will not come: it is expected to run for " + needs + ", which is longer than max_turn"
	case t.EarnedAt > now:
		return fmt.Sprintf("in %s at the earliest: its wait has earned %s of the %s that it is expected to run", until(now, t.EarnedAt), earned, needs)
	}
	return "comes when it is expected to start within the " + earned + " that its wait has earned, and its queue has no other turn"
}

// reservedRoom names the first few of a reservation's nodes, and counts the rest.
func reservedRoom(nodes []string, count int) string {
	switch {
	case count == 0:
		return "headroom under a queue's max"
	case count > maxListed+1:
		nodes = nodes[:min(len(nodes), maxListed)]
		return fmt.Sprintf("room on %s and %s more", strings.Join(nodes, ", "), Number(count-len(nodes)))
	}
	return "room on " + series(nodes, "and")
}

func expectedStart(v *events.ReservationView, now events.Time) string {
	switch {
	case v.Held:
		return "within " + until(now, v.ExpectedStart) + ", once the preempted work has stopped"
	case v.ExpectedStart != 0:
		return "in " + until(now, v.ExpectedStart) + ", if the work in its way ends as expected"
	}
	return "once more of its queue's max is in service"
}

// prospect completes a sentence that starts with "preemption".
func (e explanation) prospect(now events.Time) string {
	preemption := e.Preemption
	act := Pick(preemption.Victims == 0, "hold room that needs no victims", "stop "+Count(preemption.Victims, "allocation")) + " for it"
	switch preemption.Prospect {
	case events.ProspectPlanned:
		return "will " + act + Pick(preemption.At > now, " in "+until(now, preemption.At), " at the next tick")
	case events.ProspectAlreadyEnding:
		return "is not needed: work that is already stopping will make room"
	case events.ProspectBehindTurn:
		return "must wait: another request's turn is in its way"
	case events.ProspectNeverFits:
		return "cannot help: its own partition could not hold it even when empty"
	case events.ProspectLimit:
		return "cannot help: it does not lift a user limit, an app limit or strict order"
	case events.ProspectOverGuarantee:
		return "cannot help: it would take " + e.Queue + " past its guarantee, and it outranks no work there that may be stopped"
	case events.ProspectNothingToTake:
		return "cannot help: other work is within its guarantee, or is not preemptible"
	case events.ProspectNotEnough:
		return "cannot help: it would not fit even if all that it may take were stopped"
	}
	return "outlook: " + words(preemption.Prospect)
}
