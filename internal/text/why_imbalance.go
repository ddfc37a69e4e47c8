package text

import (
	"fmt"

	"github.com/allot/allot/events"
)

// isOwed reports whether the answer names a queue that has the request's share.
func (e explanation) isOwed() bool {
	return e.Imbalance != nil && e.Imbalance.Owed && len(e.Imbalance.Over) > 0
}

// blame ends the first line of an explanation, if another queue has room that the request is owed.
func (e explanation) blame() string {
	if !e.isOwed() {
		return ""
	}
	return "; " + e.Imbalance.Over[0].Queue + " is over its guarantee"
}

func (e explanation) writeImbalance(d *details) {
	i := e.Imbalance
	if i == nil {
		return
	}
	d.field("over", firstFew(Mapped(i.Over, queueUse), i.OverCount)...)
	d.field("under", queueUse(i.Under)+Pick(i.Owed, "", pastGuarantee(i.Under)))
	if i.PreemptionOff {
		d.add(FormNote, "", preemptionOff(i))
	}
}

func pastGuarantee(u events.QueueUse) string {
	return ", but " + Pick(len(u.Clearing) == 0, "", "with the "+Resources(u.Clearing)+" being cleared for it, ") + "this would take it past that"
}

func queueUse(u events.QueueUse) string {
	amounts := func(r events.Resources) string {
		return series(Mapped(ResourceNames(u.Used, u.Guarantee), func(name string) string { return amountOf(name, r[name].Number(name)) }), "and")
	}
	return fmt.Sprintf("%s uses %s, and its guarantee is %s%s",
		u.Queue, amounts(u.Used), amounts(u.Guarantee), Pick(u.NotPreemptible, "; its work is not preemptible", ""))
}

// Contention says briefly what a veto does not: who has the request's share, and what preemption does about it.
func Contention(why *events.Why, now events.Time) (lines []string) {
	e := explanation{*why}
	if i := why.Imbalance; e.isOwed() {
		others := Pick(i.OverCount > 1, " and "+Count(i.OverCount-1, "other queue")+" are over their guarantees", " is over its guarantee")
		lines = append(lines, i.Over[0].Queue+others+", and "+i.Under.Queue+" is under its own")
		if i.PreemptionOff {
			lines = append(lines, preemptionOff(i))
		}
	}
	if e.showsPreemption() {
		lines = append(lines, "preemption "+e.prospect(now))
		if later := why.Preemption.Later; later != nil {
			lines = append(lines, laterPreemption(later, now))
		}
	}
	return Mapped(lines, Safe)
}

func preemptionOff(i *events.Imbalance) string {
	return "preemption is off, so " + i.Under.Queue + " gets its share back only as other work ends"
}
