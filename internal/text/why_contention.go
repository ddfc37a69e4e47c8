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
		p.field("starts", expectedStart(own, now))
	}
	p.field("kept for", Mapped(e.ReservedBy, func(v events.ReservationView) string {
		return fmt.Sprintf("%s: %s; it starts %s", v.Request, reservedRoom(v.Nodes, v.NodeCount), expectedStart(&v, now))
	})...)
	if e.Preemption != nil && e.Verdict != events.VerdictNeverFits && e.Verdict != events.VerdictDelayed {
		p.Linef("  preemption %s", e.prospect(now))
	}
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
		return "in " + until(now, v.ExpectedStart) + ", by the estimates of what runs"
	}
	return "at no known time" + Pick(v.Stalled, " (stalled)", "") + ": work in its way has no estimate, or is past it"
}

// prospect completes a sentence that starts with "preemption".
func (e explanation) prospect(now events.Time) string {
	preemption := e.Preemption
	act := Pick(preemption.Victims == 0, "take over a reservation", "stop "+Count(preemption.Victims, "allocation")) + " for it"
	switch preemption.Prospect {
	case events.ProspectPlanned:
		return "will " + act + Pick(preemption.At > now, " in "+until(now, preemption.At), " at the next tick")
	case events.ProspectFarBack:
		return "could " + act + ", once it is nearer the front of " + e.Queue
	case events.ProspectAlreadyEnding:
		return "is not needed: work that is already stopping will make room"
	case events.ProspectAfterAnother:
		return "must wait: a node that could take it is being cleared for another request first"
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
