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
		return fmt.Sprintf("%s%s: %s; it starts %s", v.Request, Pick(v.Turn, ", on its turn", ""), reservedRoom(v.Nodes, v.NodeCount), expectedStart(&v, now))
	})...)
	if e.Preemption != nil && e.Verdict != events.VerdictNeverFits && e.Verdict != events.VerdictDelayed {
		p.Linef("  preemption %s", e.prospect(now))
		p.field("behind", Mapped(e.Preemption.Behind, func(t events.TurnView) string { return othersTurn(t, now) })...)
	}
	if e.Preemption != nil && e.Preemption.Turn != nil {
		p.field("turn", e.turn(now))
	}
}

// turn says how near the request is to a turn.
func (e explanation) turn(now events.Time) string {
	t := e.Preemption.Turn
	earned, needs := length(t.Earned), length(t.Needs)
	switch {
	case e.Reservation != nil && e.Reservation.Turn:
		return "has come: once it starts, no other queue can preempt it for at least " + earned
	case t.EarnedAt == 0:
		return "will not come: it is expected to run for " + needs + ", which is longer than max_turn"
	case t.EarnedAt > now:
		return fmt.Sprintf("in %s at the earliest: its wait has earned %s of the %s of running time that it needs", until(now, t.EarnedAt), earned, needs)
	}
	return "comes when it is expected to start within the " + earned + " that its wait has earned, and its queue has no other turn"
}

func othersTurn(t events.TurnView, now events.Time) string {
	switch {
	case t.Running:
		return fmt.Sprintf("%s runs on its turn, which ends %s, or when it finishes", t.Request, When(now, t.Until))
	case t.Until != 0:
		return fmt.Sprintf("%s waits to start on its turn, which should end %s, or when it finishes", t.Request, When(now, t.Until))
	}
	return fmt.Sprintf("%s waits to start on its turn", t.Request)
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
		return "within " + until(now, v.ExpectedStart) + ", once the work in its way has stopped"
	case v.ExpectedStart != 0:
		return When(now, v.ExpectedStart) + ", if the work in its way ends as expected"
	}
	return "once more of its queue's max is in service"
}

// prospect completes a sentence that starts with "preemption".
func (e explanation) prospect(now events.Time) string {
	preemption := e.Preemption
	if queues := preemption.NotPreemptible; len(queues) > 0 {
		return "cannot help: it needs room from " + series(queues, "and") + Pick(len(queues) == 1, ", which has", ", which have") + " preemptible: false"
	}
	switch preemption.Prospect {
	case events.ProspectPlanned:
		return e.plannedPreemption(now)
	case events.ProspectAlreadyEnding:
		return "is not needed: work that is already stopping will make room"
	case events.ProspectBehindTurn:
		return "must wait: another request's turn is in its way"
	case events.ProspectNeverFits:
		return "cannot help: its own partition could not hold it even when empty"
	case events.ProspectLimit:
		return "cannot help: it does not lift a user limit, an app limit or strict order"
	case events.ProspectOverGuarantee:
		return "cannot help: it would take " + e.Queue + " past its guarantee, and no work of lower priority in that queue is in its way"
	case events.ProspectNothingToTake:
		return "cannot help: the work in its way is within its guarantee, or is in the same queue with no lower priority"
	case events.ProspectNotEnough:
		return "cannot help: it would not fit even if all the work that it may preempt were stopped"
	}
	return "outlook: " + words(preemption.Prospect)
}

// plannedPreemption says what preemption will do, and when.
func (e explanation) plannedPreemption(now events.Time) string {
	o, when := e.Preemption, When(now, e.Preemption.At)
	if e.Forecast != nil {
		if waitEnds := max(e.ExpectedStart, e.Forecast.DroppedAt); waitEnds != 0 && waitEnds < o.At {
			when += ", if it still waits"
		}
	}
	switch {
	case o.Victims > 0:
		return fmt.Sprintf("will stop %s for it %s%s", Count(o.Victims, "allocation"), when, Pick(o.Within == 0, "", "; the room is then free within "+length(o.Within)))
	case o.Within > 0:
		return "need not stop anything: work that is about to end will make room, and that will be kept for it"
	}
	return "need not stop anything: it may take room that is reserved for others " + when
}
