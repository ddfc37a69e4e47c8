package text

import (
	"fmt"

	"github.com/allot/allot/events"
)

// writeContention describes the request's own reservation, the reservations that block it, and what preemption can do.
func (e explanation) writeContention(d *details, now events.Time) {
	if e.Verdict == events.VerdictNeverFits {
		return
	}
	if own := e.Reservation; own != nil {
		d.field("reserved", fmt.Sprintf("%s, for the last %s", reservedRoom(own.Nodes, own.NodeCount), span(own.Since, now)))
	}
	defer d.forecastFrom(len(d.rows))
	d.field("kept for", Mapped(e.ReservedBy, func(v events.ReservationView) string {
		return fmt.Sprintf("%s%s: %s; %s", v.Request, Pick(v.Turn, ", on its turn", ""), reservedRoom(v.Nodes, v.NodeCount), expectedStart(&v, now))
	})...)
	if e.showsPreemption() {
		d.add(FormSentence, "preemption", e.prospect(now))
		if later := e.Preemption.Later; later != nil {
			d.field("later", laterPreemption(later, now))
		}
		d.field("behind", Mapped(e.Preemption.Behind, func(t events.TurnView) string { return othersTurn(t, now) })...)
	}
	if e.Preemption != nil && e.Preemption.Turn != nil {
		d.field("turn", e.turn(now))
	}
}

func (e explanation) showsPreemption() bool {
	return e.Preemption != nil && e.Verdict != events.VerdictNeverFits && e.Verdict != events.VerdictDelayed
}

func laterPreemption(later *events.LaterPreemption, now events.Time) string {
	return fmt.Sprintf("preemption is expected to stop %s for it %s", Count(later.Victims, "allocation"), When(now, later.At))
}

// turn says how near the request is to a turn.
func (e explanation) turn(now events.Time) string {
	t := e.Preemption.Turn
	earned, needs := length(t.Earned), length(t.Needs)
	hasCome := e.Reservation != nil && e.Reservation.Turn
	switch {
	case hasCome && e.ExpectedStart != 0 && e.Forecast.ProtectedUntil == 0:
		return "has come, but it is expected to lose it before it starts"
	case hasCome:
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
	return Pick(count == 0, "headroom under a queue's max", "room on "+someOf(nodes, count))
}

func expectedStart(v *events.ReservationView, now events.Time) string {
	switch {
	case v.Held:
		return "it starts within " + until(now, v.ExpectedStart) + ", once the work in its way has stopped"
	case v.DroppedAt != 0:
		return "it is expected to reach its max_wait first, " + When(now, v.DroppedAt)
	case v.ExpectedStart != 0:
		return "it starts " + When(now, v.ExpectedStart) + ", if the work in its way ends as expected"
	}
	return "it starts once more of its queue's max is in service"
}

// prospect completes a sentence that starts with "preemption".
func (e explanation) prospect(now events.Time) string {
	preemption := e.Preemption
	yet := Pick(preemption.Later != nil, " yet", "")
	if queues := preemption.NotPreemptible; len(queues) > 0 {
		return "cannot help" + yet + ": it needs room from " + series(queues, "and") + Pick(len(queues) == 1, ", which has", ", which have") + " preemptible: false"
	}
	if e.isOwed() && (preemption.Prospect == events.ProspectOverGuarantee || preemption.Prospect == events.ProspectNothingToTake) {
		// The usual words would deny the lines about guarantees, which look only at what the nearest node lacks.
		return "cannot help" + yet + ": no work that it may stop would make room for it"
	}
	switch preemption.Prospect {
	case events.ProspectPlanned:
		return e.plannedPreemption(now)
	case events.ProspectWaitEndsFirst:
		return e.needlessPreemption(now)
	case events.ProspectOthersFirst:
		return "is not expected to help" + yet + ": " + goesFirst(preemption.Ahead)
	case events.ProspectAlreadyEnding:
		return "is not needed: work that is already stopping will make room"
	case events.ProspectBehindTurn:
		return "must wait: another request's turn is in its way"
	case events.ProspectWouldOwe:
		return "must wait: stopping work of lower priority would leave " + e.Queue + " over its guarantee, and another queue is waiting for its share"
	case events.ProspectNeverFits:
		return "cannot help" + yet + ": its own partition could not hold it even when empty"
	case events.ProspectLimit:
		if e.hasLimit(events.LimitMaxRunning) {
			return "cannot help" + yet + ": it does not lift max_running"
		}
		return "cannot help" + yet + ": it does not lift a user limit, an app limit or strict order"
	case events.ProspectOverGuarantee:
		return "cannot help" + yet + ": it would take " + e.Queue + " past its guarantee, and no work of lower priority in that queue is in its way"
	case events.ProspectNothingToTake:
		return "cannot help" + yet + ": the work in its way is within its guarantee, or is in the same queue with no lower priority"
	case events.ProspectNotEnough:
		return "cannot help" + yet + ": it would not fit even if all the work that it may preempt were stopped"
	}
	return "outlook: " + words(preemption.Prospect)
}

func goesFirst(ahead events.RequestID) string {
	if ahead == "" {
		return "other requests go first or other work ends, and that leaves too little that this one may take"
	}
	return string(ahead) + " goes first, and that leaves too little that this one may take"
}

// needlessPreemption is for a request that is expected to wait no longer when preemption may act.
func (e explanation) needlessPreemption(now events.Time) string {
	if e.Forecast != nil && e.Forecast.NoStart == events.NoStartDropped {
		return "would come too late: its max_wait ends first"
	}
	return "should not be needed: it is expected to start first. If it does not, preemption is tried " + When(now, e.Preemption.At)
}

// plannedPreemption says what preemption will do, and when.
func (e explanation) plannedPreemption(now events.Time) string {
	o, when := e.Preemption, When(now, e.Preemption.At)
	if f := e.Forecast; f != nil && (f.NoStart == events.NoStartBusy || f.NoStart == events.NoStartTooFar) {
		when += ", unless other requests go first"
	}
	switch {
	case o.Victims > 0:
		return fmt.Sprintf("will stop %s for it %s%s", Count(o.Victims, "allocation"), when, Pick(o.Within == 0, "", "; the room is then free within "+length(o.Within)))
	case o.Within > 0:
		return "need not stop anything, if the work that is about to end does so: that room will be kept for it"
	}
	return "need not stop anything: it may take room that is reserved for others " + when
}
